"""A CSV with a row for each image: its path, its class and, if it likes, its split."""

from dataclasses import dataclass
from pathlib import Path

from fewshot.data.class_split import tell_of_near_labels
from fewshot.data.datasets.own.base import Listed, OwnImages
from fewshot.data.own_files import SPLIT_NAMES, class_name
from fewshot.data.table import read_columns
from fewshot.data.table.base import Row
from fewshot.data.table.labels import one_label_each
from fewshot.errors import UsageError, first_few

_USUAL_SPLIT_COLUMN = "split"


@dataclass(kw_only=True)
class Manifest(OwnImages):
    image_dir: Path | None = None  # where relative paths start; null: the CSV's folder
    path_column: str = "path"
    label_column: str = "label"
    split_column: str = _USUAL_SPLIT_COLUMN  # optional
    encoding: str | None = None  # of a table that is not UTF-8; null: it is detected

    layout = "manifest"
    accepted = "a CSV file with a path and a label for each image"

    def listed(self, root: Path) -> list[Listed]:
        if root.is_dir():
            raise UsageError(f"{root} is a folder. dataset=manifest reads a CSV, and dataset=folder a folder.")
        columns = [self.path_column, self.label_column, self.split_column]
        required = 2 if self.split_column == _USUAL_SPLIT_COLUMN else 3
        hint = "dataset.path_column, dataset.label_column and dataset.split_column name other columns."
        rows = read_columns(root, columns[:required], columns[required:], hint, self.encoding)
        labels = one_label_each({line: cells[1] for line, cells in rows}, root, self.label_column)
        has_splits = not self.resplit and any(row.cells[2] for row in rows)

        seen: dict[Path, tuple[int, Listed]] = {}
        for row in rows:
            image = self._image(root, row, labels[row.line], has_splits)
            line, first = seen.setdefault(image.path, (row.line, image))
            if first != image:
                raise UsageError(f"{root}, lines {line} and {row.line}: {row.cells[0]} has two labels or two splits.")
        if absent := [f"{path} (line {line})" for path, (line, _) in seen.items() if not path.is_file()]:
            raise UsageError(
                f"{root} lists {len(absent)} files that are not there: {first_few(absent, 3)}.\n"
                "Paths start from the CSV's folder, or from dataset.image_dir."
            )
        listed = [image for _, image in seen.values()]
        tell_of_near_labels(image.label for image in listed)
        return listed

    def _image(self, root: Path, row: Row, label: str, has_splits: bool) -> Listed:
        path, _, split = row.cells
        if not path:
            raise UsageError(
                f"{root}, line {row.line}: the column '{self.path_column}' is empty. Fill it in, or remove the row."
            )
        if has_splits and split.lower() not in SPLIT_NAMES:
            raise UsageError(
                f"{root}, line {row.line}: the split must be train, val or test, not '{split}'. "
                "dataset.resplit=true ignores that column."
            )
        file = (self.image_dir or root.parent) / path.replace("\\", "/")  # as Windows writes it
        return Listed(file, class_name(label), SPLIT_NAMES[split.lower()] if has_splits else None)
