from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.freezing import freeze
from fewshot.config.options import Count, Fraction, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head, HeadKind
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.logistic import logistic_regression


class RFS(Pretrained):
    """Rethinking Few-Shot (Tian, Wang, Krishnan, Tenenbaum and Isola 2020, arXiv 2003.11539).

    Pretrain a classifier, then fit a logistic regression to each support set's features at unit length.

    With `distillation`, the run that this one starts from is a teacher, and that share of the loss is the divergence
    from its predictions, both at `temperature`. The paper has 0.5, and a `student` that is drawn anew.

    Departure: the support set gains no augmented copies.
    """

    traits = Traits(
        test_options=("inverse_penalty", "iterations"), training_options=("distillation", "student", "temperature")
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inverse_penalty: Positive = 1.0,  # C
        iterations: Count = 30,
        classifier: HeadKind = "linear",  # of the pretraining, as for finetune
        scale: Positive = 10.0,
        # the share of the loss that follows the run named by pretrain= or backbone.init_from
        distillation: Fraction = 0.0,
        temperature: Positive = 4.0,
        student: Literal["fresh", "teacher"] = "fresh",  # its first weights: fresh, or those of the teacher
    ) -> None:
        super().__init__(backbone, setup, Head(classifier, scale))
        self.inverse_penalty, self.iterations = inverse_penalty, iterations
        self.distillation, self.temperature, self.student = distillation, temperature, student
        if distillation:
            if not setup.has_parent or backbone.is_frozen:
                raise UsageError(
                    "method.distillation needs a teacher, named by pretrain= or backbone.init_from, and a backbone "
                    "that is not frozen."
                )
            self.teacher, self.teachers_head = deepcopy(backbone), deepcopy(self.pretraining).requires_grad_(False)
            freeze(self.teacher)

    def idle_options(self) -> dict[str, str]:
        idle = {"scale": "method.classifier is linear"} if self.head.kind == "linear" else {}
        return idle | (
            {} if self.distillation else dict.fromkeys(("temperature", "student"), "method.distillation is 0")
        )

    def take_over(self, weights: Mapping[str, Tensor]) -> None:
        if not self.distillation:
            return
        theirs = {
            name.removeprefix("pretraining."): w for name, w in weights.items() if name.startswith("pretraining.")
        }
        if {name: w.shape for name, w in theirs.items()} != {name: w.shape for name, w in self.pretraining.items()}:
            raise UsageError("The teacher must be a run with this method.classifier, on these base classes.")
        self.teachers_head.load_state_dict(theirs)
        if self.student == "teacher":
            self.pretraining.load_state_dict(theirs)
        else:
            self.backbone.apply(_reset)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        if not self.distillation:
            return super().loss(episode, query_labels)
        inputs = episode.query.flatten(0, 1)
        logits = self.head(dict(self.pretraining), self.backbone(inputs))
        with torch.no_grad():
            self.teacher.precision = self.backbone.precision
            taught = self.head(dict(self.teachers_head), self.teacher(inputs))
        own, taught = ((each / self.temperature).log_softmax(-1) for each in (logits, taught))
        divergence = self.temperature**2 * F.kl_div(own, taught, reduction="batchmean", log_target=True)
        return F.cross_entropy(logits, query_labels.flatten()).lerp(divergence, self.distillation)

    def classify(self, episode: Episode) -> Tensor:
        return logistic_regression(
            episode.embedded(partial(F.normalize, dim=-1)), self.inverse_penalty, self.iterations
        )


def _reset(module: nn.Module) -> None:
    getattr(module, "reset_parameters", lambda: None)()
