"""Upper limits, far above real use. A slip of a few zeros is then refused at once, and not hours into a run.

Within them, a job may still be too large for the machine.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

from fewshot.config.flat import flattened
from fewshot.config.schema import Settings
from fewshot.errors import RunError, UsageError, is_out_of_memory

MOST_JOBS = 10_000  # of one sweep
_LAYERS = ("hidden", "units", "filters", "size", "rows", "row_size", "key_sizes", "value_sizes")
LIMITS = {
    ("train.steps", "schedule.length"): 10**10,
    ("train.epochs",): 10**6,
    ("eval.episodes", "train.val_episodes"): 10**7,
    ("train.batch_size", "train.tasks_per_step", "method.*inner_steps", "method.*_epochs", "method.fce_steps"): 10**6,
    ("method.iterations", "method.rounds", "episode.unlabelled", "episode.distractors"): 10**6,
    ("method.samples",): 10**4,
    ("backbone.widen",): 2**7,
    ("*.train_classes", "*.val_classes", "*.test_classes", "*.drawings"): 10**6,
    (*(f"method.{name}" for name in _LAYERS), "backbone.registers"): 2**16,
    ("backbone.width", "backbone.widths"): 2**13,
    ("augment.crop",): 2**10,
}


def require_within_limits(values: Mapping[str, Any]) -> None:
    for key, value in flattened(values).items():
        largest = max((each for each in (value if type(value) is list else [value]) if type(each) is int), default=0)
        for patterns, limit in LIMITS.items():
            if largest > limit and any(fnmatchcase(str(key), pattern) for pattern in patterns):
                raise UsageError(f"'{key}' must be at most {limit:,}, not {largest:,}.")


def keys_that_take_memory(settings: Settings, verb: str) -> list[str]:
    sizes = ("image_size", "max_tokens", "width", "widths", *_LAYERS)
    groups = {"dataset": settings.dataset, "backbone": settings.backbone, "method": settings.method}
    keys = [f"{group}.{name}" for group, own in groups.items() for name in sizes if type(own.get(name)) in (int, list)]
    if verb == "train":
        keys += ["train.tasks_per_chunk", "train.batch_size", "episode.train_way", "episode.train_query"]
    return keys + ["eval.tasks_per_chunk", "eval.query"] * (verb != "prepare")


@contextmanager
def explaining_lack_of_memory(to_lower: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise RunError(f"Out of memory ({cause}).\nLower one of these: {', '.join(to_lower)}.") from error
