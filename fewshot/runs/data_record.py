"""`data.json`: what a training run's weights expect as input, and which classes they have met."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from fewshot.config.options import checked_options
from fewshot.data.preprocessing import Preprocessing
from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.formats import FORMAT, require_known_format
from fewshot.runs.layout import DATA

Classes = dict[str, str]  # name -> the fingerprint of its images


@dataclass(frozen=True, kw_only=True)
class DataRecord:
    preprocessing: Preprocessing
    train_classes: int  # rotations included
    splits: dict[str, Classes]
    pretrained: str | None
    met_earlier: Classes  # in the runs behind `backbone.init_from`

    @property
    def met(self) -> Classes:
        """The classes that the weights were trained or selected on."""
        return self.met_earlier | self.splits.get("train", {}) | self.splits.get("val", {})

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1, ensure_ascii=False)
        # The escape of a name that is not valid UTF-8 is also JSON's.
        write_atomically(folder / DATA, f"{text}\n".encode(errors="backslashreplace"))


def read_data_record(folder: Path) -> DataRecord:
    path = folder / DATA
    try:
        values = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged ({error}).") from error
    require_known_format(values, path)
    del values["format"]
    try:
        return DataRecord(**checked_options(DataRecord, values))
    except UsageError as error:
        raise UsageError(f"{path} is damaged. {error}") from error
