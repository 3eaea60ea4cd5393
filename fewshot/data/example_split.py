"""A split by example, for the protocols in which every class is both learned and tested."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fewshot.data.base import Data
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few

_TEST_SHARE, _VAL_SHARE = 0.3, 0.2  # as in CoOp


def by_example(data: Data) -> Data:
    """With the splits `support`, `val` and `test`: the data's own, and else those of a fixed rule."""
    whole = data.pooled()
    if not data.homes:
        is_test, is_held = (among_the_first(data, whole, share) for share in (_TEST_SHARE, _TEST_SHARE + _VAL_SHARE))
        note = "The data brings no split by example, so each class is divided by its contents' hashes: 50 / 20 / 30%."
        return divided(data, whole, {"support": ~is_held, "val": is_held & ~is_test, "test": is_test}, note)
    homes = np.array([data.homes[origin] for origin in data.origins(whole)])
    parts = {"support": homes == "train", "val": homes == "val", "test": homes == "test"}
    if not parts["test"].any():  # as with ImageNet
        parts["test"], parts["val"] = parts["val"], parts["test"]
    if parts["val"].any():
        return divided(data, whole, parts)
    parts["val"][parts["support"]] = among_the_first(data, whole.part("", parts["support"]), _VAL_SHARE)
    parts["support"] &= ~parts["val"]
    return divided(data, whole, parts, "The validation examples are a fifth of the data's training examples.")


def among_the_first(data: Data, split: Split, share: float) -> np.ndarray:
    """Of each class, whose order is random. An example's copies go where the first of them does."""
    _, firsts, copies = np.unique(data.ids(split), return_index=True, return_inverse=True)
    return (places_in_class(split) < np.ceil(share * split.sizes - 1e-9)[split.labels])[firsts[copies]]


def places_in_class(split: Split) -> np.ndarray:
    return np.arange(len(split)) - split.starts[split.labels]


def divided(data: Data, whole: Split, parts: Mapping[str, np.ndarray], *notes: str) -> Data:
    splits = {name: whole.part(name, kept) for name, kept in parts.items() if kept.any()}
    if untested := sorted(set(whole.classes) - set(splits["test"].classes if "test" in splits else ())):
        raise UsageError(f"These classes have no test example: {first_few(untested)}.")
    others = [data.ids(split) for name, split in splits.items() if name != "test"]
    repeated = int(np.isin(data.ids(splits["test"]), np.concatenate([np.empty(0, np.uint64), *others])).sum())
    copies = [f"{repeated} test examples have a copy in another split."] * bool(repeated)
    return replace(data, splits=splits, caveats=[*data.caveats, *notes, *copies])


def with_fewer_tested(data: Data, most: int | None) -> Data:
    """`most` is of each class."""
    if not most or (kept := places_in_class(test := data.splits["test"]) < most).all():
        return data
    note = f"A subset: at most {most} test examples of each class are used."
    return replace(data, splits=data.splits | {"test": test.part("test", kept)}, caveats=[*data.caveats, note])
