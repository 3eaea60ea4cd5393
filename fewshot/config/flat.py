"""Settings as dotted keys."""

from collections.abc import Mapping
from typing import Any

DATA_PLACES = ("root", "image_dir", "corpus", "tables")  # the options of data sets that are paths
# These say where and how the work is done, and may change between two starts of one run. The data's own
# fingerprint stands for the keys that locate it.
WHERE_AND_HOW = {
    *("choices.method", "choices.dataset", "choices.backbone"),
    *("device", "data_dir", "cache_dir", "run_dir", "restart", "train.checkpoint_seconds", "eval.tasks_per_chunk"),
    *(f"dataset.{key}" for key in DATA_PLACES),
    *("dataset.layout", "dataset.download", "dataset.mirror", "dataset.allow_incomplete"),
}


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= {f"{key}.{inner}": v for inner, v in value.items()} if isinstance(value, dict) else {key: value}
    return flat
