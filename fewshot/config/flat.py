"""Settings as dotted keys."""

from collections.abc import Mapping
from typing import Any


def of_both_datasets(*options: str) -> tuple[str, ...]:
    return tuple(f"{group}.{option}" for group in ("dataset", "source") for option in options)


# The keys that locate data. Its own fingerprint stands for them.
DATA_PLACES = (
    *of_both_datasets("root", "image_dir", "corpus", "tables", "backgrounds"),
    *("class_vectors.attributes", "class_vectors.words", "class_vectors.names"),
)
# These say where and how the work is done, and may change between two starts of one run.
WHERE_AND_HOW = {
    *("choices.method", "choices.dataset", "choices.backbone", "choices.source"),
    *("device", "data_dir", "cache_dir", "run_dir", "restart", "overwrite"),
    *("train.checkpoint_seconds", "train.cuda_graph", "eval.tasks_per_chunk", "eval.export", "tracker"),
    *("eval.episodes_from", "backbone.weights", "weights", "first_stage"),  # hashes of contents stand for them
    *("recipe.budget", "recipe.kind", "recipe.source", "recipe.changed"),
    *DATA_PLACES,
    *of_both_datasets("layout", "download", "mirror", "allow_incomplete"),
}


def leaves(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """At every depth, where `flattened` stops at a section's keys."""
    found: dict[str, Any] = {}
    for key, value in values.items():
        found |= leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict) and key != "first_stage"
        flat |= {f"{key}.{inner}": v for inner, v in value.items()} if is_section else {key: value}
    return flat
