"""Zero-shot learning: episodes without support, then the whole-set tests of Xian et al. 2017.

In those, an interval or a paired gap counts each class in place of each episode.
"""

import numpy as np
import torch
from torch import Tensor

from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.split import Split
from fewshot.engine.scores import Score
from fewshot.engine.whole_set import Embedded, embed_split
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.methods.base import Method
from fewshot.modalities.base import Modality
from fewshot.model import Model
from fewshot.protocols.base import without_support
from fewshot.protocols.class_descriptions import given_class_names
from fewshot.protocols.described_episodes import DescribedEpisodes
from fewshot.stats import harmonic_mean_by_member

_SEEN_SHARE = 0.2  # of each training class, held out for the generalised test


class ZeroShot(DescribedEpisodes):
    name = "zero_shot"
    has_support = False

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return method.traits.classes_from in ("vectors", "attributes")

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        """With vectors on its splits, and the split `seen`."""
        data = super().load_data(settings, method, modality, dataset, source)
        if "train" not in data.splits:
            return data
        return data.with_splits(data.splits | _with_seen_held_out(data.splits["train"]), of_source=("train", "seen"))

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        return without_support(settings)

    @classmethod
    def classes_without_support(cls, model: Model, dataset: Dataset, given: object) -> tuple[list[str], Tensor]:
        names = given_class_names(given, model.settings.choices.method)
        return names, cls.class_vectors(model, dataset, names)

    def scores(self, split: str, count: int) -> list[Score]:
        return [*super().scores(split, count), *([] if split == "train" else self._whole_set_scores(split))]

    def _whole_set_scores(self, name: str) -> list[Score]:
        unseen = self.split(name)
        embedded = embed_split(self.method, self.loader, unseen)
        among_unseen = embedded.score(name, "unseen", unseen.classes, unseen.class_vectors)
        if not self._has_generalised_test(unseen):
            return [among_unseen]
        seen = embed_split(self.method, self.loader, self.split("seen"))
        return [among_unseen, *self._generalised(name, seen, embedded)]

    def _generalised(self, name: str, seen: Embedded, unseen: Embedded) -> list[Score]:
        return self._harmonic("generalised", name, seen, unseen, 0)

    def _harmonic(self, kind: str, name: str, seen: Embedded, unseen: Embedded, handicap: float) -> list[Score]:
        """`handicap` is subtracted from the seen classes' scores."""
        train = self.split("train")
        names, vectors = [*train.classes, *unseen.split.classes], self._vectors_beside(unseen.split)
        offsets = -handicap * (torch.arange(len(names)) < len(train.classes))
        of_seen = seen.score(name, f"{kind} seen", names, vectors, offsets)
        of_unseen = unseen.score(name, f"{kind} unseen", names, vectors, offsets)
        harmonic_mean = Score(
            split_name=name,
            condition={
                **of_seen.condition,
                "task": f"{kind} harmonic mean",
                "query": len(seen.split) + len(unseen.split),
            },
            metric=of_seen.metric,
            values=harmonic_mean_by_member(of_seen.values, of_unseen.values),
            episodes_id=fingerprint([of_seen.episodes_id, of_unseen.episodes_id]),
        )
        return [of_seen, of_unseen, harmonic_mean]

    def _vectors_beside(self, unseen: Split) -> np.ndarray:
        seen = self.split("train").class_vectors
        assert seen is not None and unseen.class_vectors is not None
        return np.vstack([seen, unseen.class_vectors])

    def _has_generalised_test(self, unseen: Split) -> bool:
        """Only where the held-out images of the seen classes really are new to the weights."""
        seen, earlier = self.data.splits.get("seen"), self.model.earlier
        if not seen or len(seen.classes) < 2 or set(self.split("train").classes) & set(unseen.classes):
            return False
        # A data set may repeat an image, as CIFAR-100 does. Any run on it meets those.
        repeated = [self.data.ids(split) for split in self.data.splits.values() if split is not seen]
        only_held_out = np.setdiff1d(self.data.ids(seen), np.concatenate(repeated))
        if earlier and np.isin(only_held_out, earlier.record.seen.image_ids).any():
            return False
        if self.model.checkpoint and earlier:
            return tuple(self.split("train").classes) == earlier.record.train.classes
        return True


class CalibratedStacking(ZeroShot):
    """Seen classes nearly always win, so a constant is taken off their scores (Chao et al. 2016, arXiv 1605.04253).

    It is chosen on the validation classes and a quarter of the seen classes' held-out images. The rest are tested.
    """

    name, is_default = "calibrated_stacking", False

    def check(self, split: str) -> None:
        self.split("val")
        super().check(split)

    def _generalised(self, name: str, seen: Embedded, unseen: Embedded) -> list[Score]:
        split = seen.split
        is_for_choosing = (np.arange(len(split)) - split.starts[split.labels]) % 4 == 1
        for_choosing, for_testing = (
            Embedded(seen.method, split.part(split.name, kept), seen.features[kept])
            for kept in (is_for_choosing, ~is_for_choosing)
        )
        if not for_choosing.split:
            raise UsageError("eval.protocol=calibrated_stacking needs base classes of 10 or more examples.")
        handicap = self._best_handicap(for_choosing, embed_split(self.method, self.loader, self.split("val")))
        return [
            *super()._generalised(name, seen, unseen),
            *self._harmonic("calibrated", name, for_testing, unseen, handicap),
        ]

    def _best_handicap(self, seen: Embedded, unseen: Embedded) -> float:
        """An example is named rightly if it is within its own side, and that side wins."""
        sides, seen_classes = [], self.split("train").classes
        for side, (embedded, names) in enumerate([(seen, seen_classes), (unseen, unseen.split.classes)]):
            best = [
                part.max(1)
                for part in embedded.logits(self._vectors_beside(unseen.split)).tensor_split([len(seen_classes)], 1)
            ]
            split = embedded.split
            is_right = np.array(names)[best[side].indices] == np.array(split.classes)[split.labels]
            sides.append(
                ((best[0].values - best[1].values).numpy(), is_right / split.sizes[split.labels] / len(split.classes))
            )
        (seen_leads, seen_shares), (unseen_leads, unseen_shares) = sides
        candidates = np.quantile(np.concatenate([seen_leads, unseen_leads]), np.linspace(0, 1, 201))[:, None]
        one, other = (seen_leads >= candidates) @ seen_shares, (unseen_leads < candidates) @ unseen_shares
        return float(candidates[np.argmax(one * other / (one + other + 1e-12)), 0])


def _with_seen_held_out(train: Split) -> dict[str, Split]:
    place_in_class = np.arange(len(train)) - train.starts[train.labels]
    held_out = place_in_class < (_SEEN_SHARE * train.sizes).astype(int)[train.labels]
    return {"train": train.part("train", ~held_out)} | (
        {"seen": train.part("seen", held_out)} if held_out.any() else {}
    )
