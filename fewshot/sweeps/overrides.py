"""What a sweep's overrides need before Hydra reads them."""

from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser

from fewshot.config.overrides import key_of, swept_paths, value_of

_OUTPUTS = Path("outputs")


def parent_folder(overrides: Sequence[str]) -> tuple[Path, list[str]]:
    """One `run_dir` for many jobs can only be the folder that holds theirs. Returns it, and the other overrides."""
    typed = value_of("run_dir", overrides)
    if typed in (None, "null") or "${" in str(typed) or swept_paths("run_dir", overrides):
        return _OUTPUTS.absolute(), list(overrides)
    return Path(str(typed)).expanduser().absolute(), [word for word in overrides if key_of(word) != "run_dir"]


def is_swept(override: str) -> bool:
    return OverridesParser.create().parse_override(override).is_sweep_override()


def is_for_the_jobs_alone(override: str) -> bool:
    """Hydra would first try such a key on the default method, data set or backbone, which may lack it."""
    return key_of(override).startswith(("method.", "dataset.", "backbone.")) and not is_swept(override)
