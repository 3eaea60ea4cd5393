"""Episodes in which half of the queries are of no class: does a low best score give them away?"""

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec
from fewshot.data.split import Split
from fewshot.metrics import AUROC
from fewshot.protocols.on_features import OnFeatures
from fewshot.stats import auroc


class OpenSet(OnFeatures):
    name = "open_set"
    measures: ClassVar = {AUROC.name: AUROC}

    def drawn_spec(self, spec: EpisodeSpec) -> EpisodeSpec:
        return replace(spec, way=2 * spec.way)

    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        is_kept, way = episode.support_labels < episode.way // 2, episode.way // 2
        support, own = (
            each[is_kept].unflatten(0, (episode.tasks, -1)) for each in (episode.support, episode.support_labels)
        )
        best = self.embedding_method.classify(replace(episode, support=support, support_labels=own, way=way)).amax(-1)
        tasks = zip(best.cpu().numpy(), (labels < way).cpu().numpy(), strict=True)
        return torch.tensor([[auroc(scores[is_known], scores[~is_known])] for scores, is_known in tasks])
