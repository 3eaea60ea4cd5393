"""What a class is called is evidence of what belongs to it, where the encoder can read that as it does an example."""

import re
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.inference.encoder import Encoder
from fewshot.inference.support import SupportSet

# Chosen on Banking77's training sentences.
_MOST_WEIGHT, _FULL_AGREEMENT = 1.25, 0.42
_BY_CHANCE = 0.24  # two standard deviations of the agreement of one class with a name that means nothing


@dataclass(frozen=True)
class NameEvidence:
    features: Tensor  # [classes, features], at unit length. Those of a code are 0
    weight: float  # of a name, in examples

    @staticmethod
    def of(encoder: Encoder, support: SupportSet) -> "NameEvidence | None":
        """None where the names are codes, or agree with their examples no more than any would."""
        names = encoder.reader.names_as_inputs(support.classes) if encoder.is_backbone_alone else None
        are_words = torch.tensor(which_are_words(support.classes), device=support.encoded.device)
        if not names or are_words.sum() < max(2, len(names) / 2):
            return None
        features = F.normalize(encoder.of_decoded(names), dim=-1)
        examples, labels = F.normalize(support.encoded, dim=-1), torch.tensor(support.labels, device=features.device)
        shares = are_words[labels] / (labels.bincount()[labels] * are_words.sum())
        # Centred, as all texts of one field are somewhat alike.
        cosines = F.cosine_similarity(examples - shares @ examples, (features - features[are_words].mean(0))[labels])
        agreement = float(shares @ cosines) - _BY_CHANCE / int(are_words.sum()) ** 0.5
        weight = _MOST_WEIGHT * min(agreement / _FULL_AGREEMENT, 1) ** 2
        return NameEvidence(features * are_words[:, None], weight) if agreement > 0 else None

    def moved(self, support: Tensor, labels: Tensor) -> Tensor:
        """Each example goes towards its name, by so much that the class's mean gains `weight` examples there."""
        shares = self.weight / labels.bincount()[labels]
        directions = F.normalize(support, dim=-1) + shares[:, None] * self.features[labels]
        return F.normalize(directions, dim=-1) * support.norm(dim=-1, keepdim=True)


def which_are_words(names: list[str]) -> list[bool]:
    """Not 7, A, B12 or 'class 3': without its numbers a name must still be a word, and unlike the other names."""
    words = [" ".join(word for word in re.split(r"[\W_]+", name.casefold()) if word.isalpha()) for name in names]
    first, last = ({own: place for place, own in order(list(enumerate(words)))} for order in (reversed, iter))
    return [len(own.encode()) >= 3 and first[own] == last[own] for own in words]
