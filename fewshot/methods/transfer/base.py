"""What the methods share that pretrain on the source, and then train a network on each support set."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.task_norm import task_norms_for_now
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretraining
from fewshot.methods.functional import run_with
from fewshot.methods.geometry import among_present, balancing_weights, weighted_cross_entropy
from fewshot.methods.inner_loop import Adam, Parameters, adapt, map_tasks
from fewshot.methods.once import solved_once

Network = Callable[[Parameters, Tensor], Tensor]  # inputs -> features


class Transfer(Pretraining):
    """Adam on the whole support set moves a new cosine classifier, which starts at the class means, and what
    `network` says. Blocks that come from the source keep its batch statistics; new ones use the support set's.
    """

    traits = Traits(needs_inputs=True)

    def __init__(self, backbone: Backbone, setup: Setup, inner_steps: int, inner_lr: float) -> None:
        super().__init__(backbone, setup, Head("cosine", scale=10.0))
        self.test_steps: int = inner_steps
        self.rule = Adam(inner_lr)

    @abstractmethod
    def network(self, like: Tensor) -> tuple[Parameters, Network]:
        """The parameters that move, as they start, and the features as a function of them. `like` is a support set."""

    def penalty(self, parameters: Parameters, features: Tensor, first_features: Tensor) -> Tensor | float:
        return 0.0

    def forward(self, episode: Episode) -> Tensor:
        body, features_of = self.network(episode.support[0])

        def tune(support: Tensor, labels: Tensor, members: Tensor) -> Parameters:
            first, balance = features_of(body, support), balancing_weights(labels, episode.way)
            head = self.head.start(F.normalize(members.to(first.dtype).T @ first, dim=-1))

            def loss(parameters: Parameters, _: object) -> Tensor:
                own = {name: parameters[f"body.{name}"] for name in body}
                features = features_of(own, support)
                fit = weighted_cross_entropy(self.head(parameters, features), labels, balance)
                return fit + self.penalty(own, features, first)

            start = head | {f"body.{name}": value for name, value in body.items()}
            return adapt(loss, start, range(self.test_steps), self.rule)[0]

        def solve(support: Tensor, labels: Tensor, members: Tensor, query: Tensor) -> Tensor:
            tuned = solved_once("tuned", lambda: tune(support, labels, members))
            # The support leads the batch, as batch statistics are taken from it.
            features = features_of({name: tuned[f"body.{name}"] for name in body}, torch.cat([support, query]))
            return self.head(tuned, features[len(support) :])

        logits = map_tasks(solve, episode.support, episode.support_labels, episode.membership(), episode.query)
        return among_present(logits, episode)

    def named(self, parameters: Iterable[nn.Parameter]) -> Parameters:
        chosen = set(parameters)
        return {name: value for name, value in self.backbone.named_parameters() if value in chosen}

    def with_new_blocks(self, weights: Parameters, inputs: Tensor, new: set[nn.Parameter], supports: int) -> Tensor:
        with task_norms_for_now(self.backbone, new) as norms:
            for norm in norms:
                norm.measured = supports
            return run_with(self.backbone, weights, inputs)


def untrained_weights(backbone: Backbone) -> Parameters:
    """As the backbone's layers start. They are the same in every task, and on every device."""
    weights: Parameters = {}
    with _seeded():
        for path, layer in backbone.named_modules():
            if not (own := dict(layer.named_parameters(path, recurse=False))):
                continue
            if hasattr(layer, "reset_parameters"):
                (fresh := copy.deepcopy(layer).cpu()).reset_parameters()
                weights |= {name: value.to(own[name]) for name, value in fresh.named_parameters(path, recurse=False)}
            else:  # a class token, or position embeddings
                weights |= {name: 0.02 * torch.randn(value.shape).to(value) for name, value in own.items()}
    return {name: value.detach() for name, value in weights.items()}


@contextmanager
def _seeded() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
