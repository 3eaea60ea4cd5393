"""How a source and a target are divided into the splits of one run."""

from dataclasses import replace

import numpy as np

from fewshot.data.base import DecodedData
from fewshot.data.split import Listing, Split
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint

UNLABELLED = "(unlabelled)"  # the one class of images that have none
_PERCENT_UP_TO = {"test": 25, "val": 35, "train": 100}


def by_class(source: DecodedData, target: DecodedData, trains_on_target: bool) -> DecodedData:
    """The source's training classes, or all that it has, and the target's classes to validate and test on."""
    train = source.splits.get("train") or source.pooled()
    train.name = "train"
    splits = {"train": train} | {name: split for name, split in target.splits.items() if name != "train"}
    if trains_on_target:
        if not target.splits.get("train"):
            raise UsageError(
                "The method trains on the target's training classes too, and dataset= has none."
                + target.dataset.hint_for_few_classes()
            )
        splits["target"] = target.splits["train"]
    return _joined(replace(source, splits={"train": train}), target, splits)


def by_image(source: DecodedData | None, target: DecodedData, with_unlabelled: bool) -> DecodedData:
    """Both have the same classes, and each is split by image. Without a source, the target is its own."""
    own = _parts(target)
    splits = {"target": _without_labels(target, own)} if with_unlabelled else {}
    if UNLABELLED in (labelled := _parts(source) if source else own)["train"].classes:
        raise UsageError("The method needs labelled images to train on. Name them by source=.")
    if source is None:
        return replace(target, splits=own | splits)
    if UNLABELLED in own["train"].classes:  # only the source can be scored
        return _joined(replace(source, splits=labelled), target, labelled | splits)
    if unknown := sorted({name for split in own.values() for name in split.classes} - set(labelled["train"].classes)):
        raise UsageError(
            f"The method names the source's classes, and the target has others: {first_few(unknown)}. "
            "Give both the same class names, or use a few-shot or zero-shot method."
        )
    splits |= {"train": labelled["train"], "val": own["val"], "test": own["test"]}
    splits |= {f"source_{name}": labelled[name] for name in ("val", "test")}
    return _joined(replace(source, splits=labelled), target, splits)


def _joined(source: DecodedData, target: DecodedData, splits: dict[str, Split]) -> DecodedData:
    caveats = [*target.caveats, *(f"The source: {caveat}" for caveat in source.caveats if caveat not in target.caveats)]
    return replace(target, splits=splits, source=source, caveats=caveats)


def _parts(data: DecodedData) -> dict[str, Split]:
    """An image's part follows from its pixels alone: not from its label, and the same in every data set."""
    whole = data.pooled()
    places = np.searchsorted(list(_PERCENT_UP_TO.values()), data.ids(whole) % 100, "right")
    parts = {name: whole.part(name, places == place) for place, name in enumerate(_PERCENT_UP_TO)}
    if min(map(len, parts.values())) < 2:
        raise UsageError(f"{len(whole)} images are too few to set some aside for validation and test.")
    return dict(reversed(parts.items()))


def _without_labels(data: DecodedData, parts: dict[str, Split]) -> Split:
    """All but the test images, in the order of their hashes, so that nothing about them depends on a label."""
    rows = np.concatenate([parts["train"].rows, parts["val"].rows])
    ids = np.concatenate([data.ids(parts["train"]), data.ids(parts["val"])])
    listing = Listing({UNLABELLED: rows[ids.argsort()]}, {UNLABELLED: fingerprint(np.sort(ids).tolist())})
    return Split("target", listing, [UNLABELLED])
