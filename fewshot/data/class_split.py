"""A split by class: the data's own, or a drawn one."""

import unicodedata
from collections.abc import Iterable

from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint
from fewshot.logs import log

_USUAL_WAY = 5
_TEST_SHARE, _VAL_SHARE = 0.2, 0.16  # as in Mini-ImageNet


def drawn_splits(names: Iterable[str], test: int | None, val: int | None, seed: int) -> dict[str, list[str]]:
    """Ordered by a hash of each name, so that one more class moves few others."""
    order = sorted(names, key=lambda name: fingerprint(["class split", seed, name]))
    if test is None:
        has_two_splits = len(order) - (val or 0) >= 2 * _USUAL_WAY or val is not None
        test = max(_USUAL_WAY, round(_TEST_SHARE * len(order))) if has_two_splits else len(order)
        test = min(test, len(order))
    if val is None:
        val = max(_USUAL_WAY, round(_VAL_SHARE * len(order)))
        val *= len(order) - test - val >= _USUAL_WAY
    if test + val > len(order):
        raise UsageError(
            f"There are {len(order)} classes, too few for {test} to test and {val} to validate on. "
            "Lower dataset.test_classes or dataset.val_classes."
        )
    return {"train": order[test + val :], "val": order[test : test + val], "test": order[:test]}


def given_splits(examples: Iterable[tuple[str, str | None]], kept: Iterable[str]) -> dict[str, list[str]]:
    """Of the `kept` classes, from each example's class and split."""
    homes: dict[str, set[str | None]] = {}
    for name, split in examples:
        homes.setdefault(name, set()).add(split)
    if shared := sorted(name for name, splits in homes.items() if len(splits) > 1):
        raise UsageError(
            f"These classes are in more than one split: {first_few(shared)}. Few-shot learning tests on classes "
            "that training never saw.\ndataset.resplit=true pools the examples, and splits them by class."
        )
    return {split: sorted(name for name in kept if split in homes[name]) for split in ("train", "val", "test")}


def tell_of_near_labels(labels: Iterable[str]) -> None:
    """'a' and 'A' may be two letters, and 'cat' and 'Cat.' a slip."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".,;:"), []).append(label)
    if near := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        log.info("Labels that differ only in case, width or a last stop are different classes: %s", first_few(near))
