"""Leakage: what a job's weights have seen besides its own training classes. Every result says so."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewshot.config.component import backbone_use
from fewshot.data.base import IMAGENET_CLASS, Data
from fewshot.data.split import Split
from fewshot.errors import first_few
from fewshot.model import Model
from fewshot.notes import Note
from fewshot.runs.data_record import DataRecord, Seen


@dataclass(frozen=True)
class Leakage:
    model: Model
    data: Data
    is_transfer: bool  # see `Protocol`
    knows_its_classes: bool

    def notes(self) -> list[Note]:
        """What a reader of the results should know about the data, and about what the weights have seen."""
        tested = self.data.splits[self.model.settings.eval.split]
        return [
            *(Note("data", caveat) for caveat in self.data.caveats),
            *self.model.modality.notes_on(self.data),
            *self._notes_on_weights(tested),
            *self._notes_on_transfer(),
            *self._notes_on_overlap(tested),
        ]

    @cached_property
    def is_other_domain(self) -> bool:
        """Whether the earlier run's data has no example in common with this job's."""
        if (earlier := self.model.earlier) is None:
            return False
        record, ids = earlier.record, np.concatenate([self.data.ids(split) for split in self.data.splits.values()])
        return not any(np.isin(ids, seen.image_ids).any() for seen in (record.train, record.val, record.test) if seen)

    @property
    def outside_weights(self) -> str | None:
        """Their name, if the weights have learned from other data than this. Reports rank such runs apart."""
        if (earlier := self.model.earlier) is None:
            return self.model.method.backbone.pretrained
        names = [earlier.record.pretrained, f"a run on {earlier.dataset}" if self.is_other_domain else None]
        return ", then ".join(filter(None, names)) or None

    @property
    def seen_in_other_data(self) -> Seen | None:
        """The splits of this very data share no class, and its repeated images have a note of their own."""
        if (earlier := self.model.earlier) is None:
            return None
        return earlier.record.met_earlier if earlier.data_fingerprint == self.data.fingerprint else earlier.record.seen

    @property
    def held_out(self) -> int:
        """How many of each base class's first examples no weights have trained on."""
        model, train = self.model, self.data.splits.get("train")
        counts = [int(train.sizes.min()) // 2 if train else 0]
        if not model.checkpoint and model.settings.train.steps and model.method.traits.trains_on != "nothing":
            counts.append(model.settings.train.held_out)
        if model.earlier and not self.is_other_domain:
            counts.append(model.earlier.held_out * (model.earlier.data_fingerprint == self.data.fingerprint))
        return min(counts)

    def data_record(self) -> DataRecord:
        """For a training run to store, so that later jobs can tell what its weights have seen."""
        data = self.data
        seen = {name: Seen.of(own.upright_classes, data.ids(own)) for name, own in data.splits.items() if own.classes}
        return DataRecord(
            **self.model.modality.record_fields,
            **data.setup_fields,
            vector_space=data.vector_space,
            pretrained=self.outside_weights,
            revision=self.model.method.backbone.revision,
            train=seen.get("train", Seen()) | seen.get("target", Seen()),
            val=seen.get("val"),
            test=seen.get("test"),
            held_out=self.held_out,
            met_earlier=self.seen_in_other_data,
        )

    def _notes_on_weights(self, tested: Split) -> Iterator[Note]:
        backbone, earlier, noun = self.model.method.backbone, self.model.earlier, self.model.modality.noun
        if backbone.pretrained and backbone.saw_imagenet and any(map(IMAGENET_CLASS.match, tested.classes)):
            yield Note(
                "leaked",
                f"Warning: the pretrained weights {backbone.pretrained} were trained on ImageNet, and so have seen the "
                "test classes. This is not a score on unseen classes.",
            )
        elif backbone.pretrained:
            yield Note(
                "pretrained",
                f"Pretrained weights: {backbone.pretrained}. They may have seen {noun}s of the test classes.",
            )
        if backbone_use(self.model.settings.backbone).init_from:
            yield Note("first_stage", "The backbone started from that of another run (backbone.init_from).")
        if pretrain := self.model.settings.pretrain:
            yield Note("first_stage", f"The backbone was pretrained in a first stage (pretrain={pretrain}).")
        if earlier and self.is_other_domain:
            yield Note("cross_domain", f"Cross-domain: the weights come from a run on other data ({earlier.dataset}).")

    def _notes_on_transfer(self) -> Iterator[Note]:
        settings, method, earlier = self.model.settings, self.model.method, self.model.earlier
        if source := settings.source_name or (earlier and earlier.source):
            yield Note("transfer", f"Transfer from {source}.")
        elif (self.is_transfer or method.traits.from_target) and not self.is_other_domain:
            yield Note("transfer", "With no source=, the weights were trained on labelled images of the target alone.")
        if method.traits.from_target == "unlabelled" and method.backbone.is_frozen and not method.traits.base_examples:
            yield Note("not_adapted", "Warning: the backbone is frozen, so nothing has adapted to the target.")
        original = self.data.dataset.made_from
        trained_on = {earlier.dataset, earlier.source} - {None} if earlier else set()
        if original in trained_on and settings.data_name not in trained_on:
            yield Note(
                "leaked",
                f"Warning: the test images are made from those of {original}, which the weights were trained on.",
            )

    def _notes_on_overlap(self, tested: Split) -> Iterator[Note]:
        seen, source = self.seen_in_other_data or Seen(), self.data.splits.get("train")
        if self.knows_its_classes:  # but not the images
            seen = Seen(images=seen.images)
        elif self.model.settings.source and tested.name != "train" and source:
            seen |= Seen.of(source.upright_classes, self.data.ids(source))
        if not seen.images:
            return
        by_example = set(tested.labels[np.isin(self.data.ids(tested), seen.image_ids)].tolist())
        names, turns = set(seen.classes), len(tested.classes) // len(tested.upright_classes)
        if known := [
            name
            for label, name in enumerate(tested.classes)
            if label in by_example or tested.upright_classes[label // turns] in names
        ]:
            yield Note(
                "leaked",
                (
                    f"Warning: {len(known)} of the {len(tested.classes)} {tested.name} classes share their name, or "
                    f"{self.model.modality.an_example}, with what the weights were trained or selected on: "
                    f"{first_few(known)}."
                ),
            )
