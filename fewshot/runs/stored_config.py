"""`config.yaml`: a run's resolved settings, and the fingerprint of the data that it saw."""

import json
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path

import yaml

from fewshot.config.catalog import Catalog
from fewshot.config.component import object_name
from fewshot.config.job import plain_values
from fewshot.config.options import checked_options
from fewshot.config.schema import Settings
from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.layout import CONFIG, FORMAT, read_stored, require_known_format
from fewshot.runs.lineage import Behaviour, Lineage
from fewshot.runs.upgrades import upgraded_config

_USUAL_BYTES = 2**13
_HEADER = ("data_fingerprint", "verb", "checkpoint_fingerprint", "code", "lineage", "behaviour")


@dataclass(frozen=True, kw_only=True)
class StoredConfig:
    settings: Settings
    data_fingerprint: str
    verb: str
    lineage: Lineage
    checkpoint_fingerprint: str | None = None  # of the weights that the job read, from a run or from elsewhere
    code: dict[str, str] | None = None  # a fingerprint of each part from outside the package, by its key
    behaviour: Behaviour | None = None  # of a training run, before its first step

    @property
    def training_code(self) -> dict[str, str]:
        return {key: digest for key, digest in (self.code or {}).items() if not key.startswith("eval.")}

    def write(self, folder: Path) -> None:
        own = {key: asdict(value) if is_dataclass(value) else value for key, value in vars(self).items()}  # type: ignore[arg-type]
        # Through JSON, as YAML's safe form has no tuples.
        header = json.loads(json.dumps({"format": FORMAT} | {key: own[key] for key in _HEADER}))
        text = yaml.safe_dump(header | plain_values(self.settings), sort_keys=False, allow_unicode=True)
        write_atomically(folder / CONFIG, text.encode())


def holds_a_run(folder: Path) -> bool:
    """Even a damaged one, as opposed to someone else's files under the same names."""
    return (folder / CONFIG).is_file() and b"\ndata_fingerprint: " in (folder / CONFIG).read_bytes()


def read_config(folder: Path) -> StoredConfig:
    path = folder / CONFIG
    try:
        content = read_stored(path)
        # The fast parser overflows the stack on a long file of nested brackets.
        values = yaml.load(content, yaml.CSafeLoader if len(content) < _USUAL_BYTES else yaml.SafeLoader)
        values = json.loads(json.dumps(values))  # YAML also has dates, sets, cycles, and keys that are not text
    except OSError as error:
        raise UsageError(f"{folder} is not a run folder: cannot read {CONFIG} in it ({error.strerror}).") from error
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}") from error
    require_known_format(values, path)
    values = upgraded_config(values, folder)
    del values["format"]
    header = {key: values.pop(key) for key in _HEADER if key in values}
    try:
        return StoredConfig(**checked_options(StoredConfig, header | {"settings": values}))
    except UsageError as error:
        raise UsageError(f"{path} is damaged. {error}") from error


def require_known_targets(settings: Settings, catalog: Catalog, file: Path) -> None:
    """Importing runs code, and a stored file may come from anyone: it may name only classes that a config offers."""
    named = [(group, getattr(settings, group)) for group in ("method", "dataset", "backbone")]
    for group, options in named + ([("dataset", settings.source)] if settings.source else []):
        target = options.get("_target_")
        if str(target) not in catalog.targets(group) and not object_name(options):  # an object is never imported
            raise UsageError(
                f"{file} names the {group} class {target}, which none of the config folders has. "
                f"If you trust it, add --config-dir with a folder whose {group}/ holds a YAML with that _target_."
            )
