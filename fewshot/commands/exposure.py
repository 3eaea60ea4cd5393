"""What a job's weights have seen besides its own training classes. Every result says so."""

import re

from fewshot.commands.experiment import Experiment
from fewshot.config.component import backbone_use
from fewshot.errors import first_few
from fewshot.runs.data_record import DataRecord

_IMAGENET_CLASS = re.compile(r"n\d{8}")


def data_record(experiment: Experiment) -> DataRecord:
    splits, earlier = experiment.data.splits, experiment.origin.earlier
    return DataRecord(
        preprocessing=experiment.origin.preprocessing,
        train_classes=len(splits["train"].classes),
        splits={name: split.digests for name, split in splits.items()},
        pretrained=outside_weights(experiment),
        met_earlier=earlier.record.met if earlier else {},
    )


def outside_weights(experiment: Experiment) -> str | None:
    """Their name, if the weights have learned from other data than this. Reports rank such runs apart."""
    earlier = experiment.origin.earlier
    if earlier is None:
        return experiment.method.backbone.pretrained
    names = [earlier.record.pretrained, f"a run on {earlier.dataset}" if is_other_domain(experiment) else None]
    return ", then ".join(filter(None, names)) or None


def is_other_domain(experiment: Experiment) -> bool:
    """Whether the earlier run's data has no class in common with this job's."""
    if (earlier := experiment.origin.earlier) is None:
        return False
    theirs = {digest for classes in earlier.record.splits.values() for digest in classes.values()}
    return all(theirs.isdisjoint(split.digests.values()) for split in experiment.data.splits.values())


def exposure_notes(experiment: Experiment) -> list[str]:
    backbone, earlier = experiment.method.backbone, experiment.origin.earlier
    tested = experiment.data.splits["test"].digests if "test" in experiment.data.splits else {}
    notes = []
    if backbone.pretrained and backbone.saw_imagenet and any(map(_IMAGENET_CLASS.match, tested)):
        notes.append(
            f"Warning: the pretrained weights {backbone.pretrained} were trained on ImageNet, and so have seen the "
            "test classes. This is not a score on unseen classes."
        )
    elif backbone.pretrained:
        notes.append(f"Pretrained weights: {backbone.pretrained}. They may have seen images of the test classes.")
    if backbone_use(experiment.settings.backbone).init_from:
        notes.append("The backbone started from that of another run (backbone.init_from).")
    if earlier and is_other_domain(experiment):
        notes.append(f"Cross-domain: the weights come from a run on other data ({earlier.dataset}).")
    met = earlier.record.met if earlier else {}
    digests = set(met.values())
    if known := [name for name, digest in tested.items() if name in met or digest in digests]:
        notes.append(
            f"Warning: {len(known)} of the {len(tested)} test classes have the name or the images of a class that "
            f"the weights were trained or selected on: {first_few(known)}."
        )
    return notes
