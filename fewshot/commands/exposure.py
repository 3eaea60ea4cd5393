"""What a job's weights have seen besides its own training classes. Every result says so."""

from collections.abc import Collection, Iterator

import numpy as np

from fewshot.backbones.base import TextBackbone
from fewshot.commands.experiment import Experiment
from fewshot.config.component import backbone_use
from fewshot.data.base import IMAGENET_CLASS
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few
from fewshot.runs.data_record import DataRecord, Seen


def data_record(experiment: Experiment) -> DataRecord:
    data, backbone = experiment.data, experiment.origin.backbone
    seen = {
        name: Seen.of(split.upright_classes, data.ids(split)) for name, split in data.splits.items() if split.classes
    }
    return DataRecord(
        preprocessing=experiment.origin.preprocessing,
        encoder=backbone.record if isinstance(backbone, TextBackbone) else None,
        **vars(data.sizes),
        vector_space=data.vector_space,
        pretrained=outside_weights(experiment),
        train=seen.get("train", Seen()) | seen.get("target", Seen()),
        val=seen.get("val"),
        test=seen.get("test"),
        met_earlier=_met_in_other_data(experiment),
    )


def outside_weights(experiment: Experiment) -> str | None:
    """Their name, if the weights have learned from other data than this. Reports rank such runs apart."""
    earlier = experiment.origin.earlier
    if earlier is None:
        return experiment.method.backbone.pretrained
    names = [earlier.record.pretrained, f"a run on {earlier.dataset}" if is_other_domain(experiment) else None]
    return ", then ".join(filter(None, names)) or None


def is_other_domain(experiment: Experiment) -> bool:
    """Whether the earlier run's data has no example in common with this job's."""
    if (earlier := experiment.origin.earlier) is None:
        return False
    record, data = earlier.record, experiment.data
    ids = np.concatenate([data.ids(split) for split in data.splits.values()])
    return not any(np.isin(ids, seen.image_ids).any() for seen in (record.train, record.val, record.test) if seen)


def exposure_notes(experiment: Experiment) -> list[str]:
    backbone, earlier = experiment.method.backbone, experiment.origin.earlier
    tested = experiment.data.splits[experiment.settings.eval.split]
    notes, noun = [], experiment.data.noun
    if backbone.pretrained and backbone.saw_imagenet and any(map(IMAGENET_CLASS.match, tested.classes)):
        notes.append(
            f"Warning: the pretrained weights {backbone.pretrained} were trained on ImageNet, and so have seen the "
            "test classes. This is not a score on unseen classes."
        )
    elif backbone.pretrained:
        notes.append(f"Pretrained weights: {backbone.pretrained}. They may have seen {noun}s of the test classes.")
    if backbone_use(experiment.settings.backbone).init_from:
        notes.append("The backbone started from that of another run (backbone.init_from).")
    if earlier and is_other_domain(experiment):
        notes.append(f"Cross-domain: the weights come from a run on other data ({earlier.dataset}).")
    notes += _transfer_notes(experiment)
    if known := _classes_met(experiment, tested):
        notes.append(
            f"Warning: {len(known)} of the {len(tested.classes)} {tested.name} classes share their name, or "
            f"{'an' if noun == 'image' else 'a'} {noun}, with what the weights were trained or selected on: "
            f"{first_few(known)}."
        )
    return notes


def require_unmet_tasks(experiment: Experiment, tasks: Collection[str]) -> None:
    """A class of a benchmark's task is named task/label."""
    met = _met_in_other_data(experiment) or Seen()
    if known := sorted({name.partition("/")[0] for name in met.classes} & set(tasks)):
        others = ",".join(sorted(set(tasks) - set(known)))
        raise UsageError(
            f"The weights were trained or selected on {first_few(known)}, so they are no test. "
            + (f"Test on the others: 'dataset.tasks=[{others}]'" if others else "Name other dataset.tasks.")
        )


def _transfer_notes(experiment: Experiment) -> Iterator[str]:
    settings, method, earlier = experiment.settings, experiment.method, experiment.origin.earlier
    if source := settings.source_name or (earlier and earlier.source):
        yield f"Transfer from {source}."
    elif (method.classes_from == "training" or method.from_target) and not is_other_domain(experiment):
        yield "With no source=, the weights were trained on labelled images of the target alone."
    if method.from_target == "unlabelled" and method.backbone.is_frozen:
        yield "Warning: the backbone is frozen, so nothing has adapted to the target."
    original = experiment.data.dataset.made_from
    met = {earlier.dataset, earlier.source} - {None} if earlier else set()
    if original in met and settings.data_name not in met:
        yield f"Warning: the test images are made from those of {original}, which the weights were trained on."


def _met_in_other_data(experiment: Experiment) -> Seen | None:
    """The splits of this very data share no class, and its repeated images have a note of their own."""
    if (earlier := experiment.origin.earlier) is None:
        return None
    return earlier.record.met_earlier if earlier.fingerprint == experiment.data.fingerprint else earlier.record.met


def _classes_met(experiment: Experiment, split: Split) -> list[str]:
    data, met = experiment.data, _met_in_other_data(experiment) or Seen()
    if experiment.method.classes_from == "training":  # it is meant to know the classes, but not the images
        met = Seen(images=met.images)
    elif experiment.settings.source and split.name != "train" and (source := data.splits.get("train")):
        met |= Seen.of(source.upright_classes, data.ids(source))
    if not met.images:
        return []
    by_image = set(split.labels[np.isin(data.ids(split), met.image_ids)].tolist())
    names, turns = set(met.classes), len(split.classes) // len(split.upright_classes)
    return [
        name
        for label, name in enumerate(split.classes)
        if label in by_image or split.upright_classes[label // turns] in names
    ]
