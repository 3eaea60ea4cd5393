import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.functional import run_with
from fewshot.methods.inner_loop import SGD, Parameters, adapt
from fewshot.methods.once import solved_once


class MTL(EmbeddingMethod):
    """Meta-transfer learning (Sun, Liu, Chua and Schiele 2019, arXiv 1812.02391).

    A pretrained backbone stays as it is. Each of its kernels gets a learned multiplier, and each bias a learned shift.
    The inner loop fits a linear head, and the query loss trains the multipliers and shifts through it.

    Hard tasks: a training episode of more than `episode.way` classes is cut into tasks of that many. The classes on
    which those tasks did worst then form one more.

    The paper has a `learned_head`, whose start is meta-learned. Otherwise it starts at zero, and any way works.

    Departures: a hard task takes the examples of the tasks before it, and counts in the same step, so it cannot go
    with a learned head. The worst classes are those of the highest loss.
    """

    traits = Traits(
        freezes_parent=True,
        needs_inputs=True,
        test_options=("inner_steps", "inner_lr"),
        training_options=("hard_tasks",),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Count = 50,
        inner_lr: Positive = 0.01,
        hard_tasks: bool = True,  # where episode.train_way is at least twice episode.way
        learned_head: bool = False,  # true, as in the paper: the head's start is meta-learned, which fixes the way
    ) -> None:
        super().__init__(backbone, setup)
        self.test_steps: int = inner_steps
        self.rule, self.way, self.hard_tasks = SGD(inner_lr), setup.way, hard_tasks
        own = dict(backbone.named_parameters())
        kernels = [
            f"{path}.weight" for path, layer in backbone.named_modules() if isinstance(layer, nn.Conv2d | nn.Linear)
        ]
        self.scaled = [name for name in kernels if name in own]
        self.shifted = [name for name in own if name.endswith(".bias")]
        self.scales = nn.ParameterList(
            torch.ones(*own[name].shape[:2], *[1] * (own[name].ndim - 2)) for name in self.scaled
        )
        self.shifts = nn.ParameterList(torch.zeros_like(own[name]) for name in self.shifted)
        self.head: Tensor | None = None
        if learned_head:
            self.fixed_way = setup.way
            weights = torch.randn(setup.features, setup.way) * (2 / setup.features) ** 0.5
            self.head = nn.Parameter(F.pad(weights, (0, 0, 0, 1)))  # the last row is the bias

    def idle_options(self) -> dict[str, str]:
        return {"hard_tasks": "method.learned_head fixes the way"} if self.fixed_way else {}

    def embed(self, inputs: Tensor) -> Tensor:
        own = dict(self.backbone.named_parameters())
        weights = {name: own[name] * scale for name, scale in zip(self.scaled, self.scales, strict=True)}
        weights |= {name: own[name] + shift for name, shift in zip(self.shifted, self.shifts, strict=True)}
        return run_with(self.backbone, weights, inputs)

    def classify(self, episode: Episode) -> Tensor:
        return self.logits_among(episode.membership().any(1, keepdim=True), episode)[:, 0]

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features, present = episode.embedded(self.embed), episode.membership().any(1, keepdim=True)
        labels, count = torch.arange(episode.way, device=present.device), max(1, episode.way // self.way)
        asked = (query_labels[..., None] == labels).to(features.query.dtype)

        def losses_among(classes: Tensor) -> Tensor:
            """[tasks, queries]. A query counts in the smaller task that has its class, and is 0 if none has."""
            log_p = self.logits_among(classes, features).log_softmax(-1).where(classes[:, :, None], 0)
            return -(log_p.sum(1) * asked).sum(-1)

        losses = losses_among(present & (labels % count == labels[:count, None]))
        if not self.hard_tasks or count == 1:
            return losses.mean()
        by_class = (losses.detach()[:, None] @ asked) / asked.sum(1, keepdim=True).clamp_min(1)
        hard = present & torch.zeros_like(present).scatter(2, by_class.topk(self.way).indices, True)
        return (losses.sum() + losses_among(hard).sum()) / (losses.numel() + (asked * hard).sum())

    def logits_among(self, classes: Tensor, episode: Episode) -> Tensor:
        """[tasks, parts, queries, way], from a head for each part of the classes, which are [tasks, parts, way]."""
        support, query = (F.pad(features, (0, 1), value=1.0)[:, None] for features in (episode.support, episode.query))
        members = (episode.membership()[:, None] & classes[:, :, None]).to(support.dtype)
        shares = members / (members.sum(2, keepdim=True) * classes.sum(-1)[..., None, None]).clamp_min(1)

        def logits(features: Tensor, head: Parameters) -> Tensor:
            return (features @ head["weight"]).where(classes[:, :, None], torch.finfo(features.dtype).min / 2)

        def loss(head: Parameters, _step: int) -> Tensor:
            return -(shares * logits(support, head).log_softmax(-1)).sum()

        zeros = support.new_zeros(*classes.shape[:2], support.shape[-1], episode.way)
        start = {"weight": zeros if self.head is None else zeros + self.head}
        steps = range(self.test_steps)
        return logits(query, solved_once("head", lambda: adapt(loss, start, steps, self.rule, second_order=True)[0]))
