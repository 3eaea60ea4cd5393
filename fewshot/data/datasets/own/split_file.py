"""CoOp's split files, such as split_zhou_EuroSAT.json: `train`, `val` and `test`, as lists of [path, label, name]."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from fewshot.data.datasets.own.base import Listed, OwnImages
from fewshot.data.own_files import class_name
from fewshot.data.source import Source
from fewshot.data.table.base import content_of
from fewshot.data.table.text_files import lines_of
from fewshot.errors import UsageError, first_few

Entries = dict[Literal["train", "val", "test"], list[tuple[str, int, str]]]


@dataclass(kw_only=True)
class SplitFile(OwnImages):
    image_dir: Path | None = None  # where the paths start; null: the file's folder, or the one in it that has them
    class_order: list[str] = field(default_factory=list, init=False, repr=False)

    layout = "split_file"
    accepted = "a JSON file that maps train, val and test to lists of [path, label, class name]"

    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        return replace(super().source(data_dir, cache_dir), class_order=self.class_order)

    def listed(self, root: Path) -> list[Listed]:
        try:
            entries = TypeAdapter(Entries).validate_json("".join(lines_of(root, content_of(root))))
        except ValidationError as error:
            fault = error.errors()[0]
            raise UsageError(f"{root} must be {self.accepted}. At {list(fault['loc'])}: {fault['msg']}.") from error
        rows = [(path.replace("\\", "/"), label, split) for split, own in entries.items() for path, label, _ in own]
        folder, names = self.image_dir or _image_dir(root, [row[0] for row in rows[:20]]), _names(root, entries)
        self.class_order, seen = list(names.values()), dict[Path, Listed]()
        for path, label, split in rows:
            image = Listed(folder / path, names[label], split)
            if (first := seen.setdefault(image.path, image)) != image:
                where = f"both {first.split} and {split}" if first.split != split else "two classes"
                raise UsageError(f"{root} puts {path} in {where}.")
        if absent := [str(path) for path in seen if not path.is_file()]:
            raise UsageError(
                f"{root} lists {len(absent)} files that are not there: {first_few(absent, 3)}.\n"
                "dataset.image_dir says where its paths start."
            )
        return list(seen.values())


def _image_dir(file: Path, paths: list[str]) -> Path:
    folders = [file.parent, *sorted(each for each in file.parent.iterdir() if each.is_dir())]
    return max(folders, key=lambda folder: sum((folder / path).is_file() for path in paths))


def _names(file: Path, entries: Entries) -> dict[int, str]:
    """By label, in order. Two labels may share a name, and stay two classes."""
    names: dict[int, str] = {}
    for label, name in sorted({(label, class_name(name)) for own in entries.values() for _, label, name in own}):
        if label in names or not name:
            raise UsageError(f"{file} must give the label {label} one name.")
        names[label] = f"{name} ({label})" if name in names.values() else name
    return names
