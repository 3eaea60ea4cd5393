from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.task_norm import TaskNorm, use_task_norms
from fewshot.config.options import Count, Natural, Positive
from fewshot.methods.base import Backbone, Episode, Method, Setup, Traits
from fewshot.methods.functional import run_parts, run_with
from fewshot.methods.geometry import among_present, balancing_weights, weighted_cross_entropy
from fewshot.methods.inner_loop import LearnedRates, Parameters, adapt, map_tasks, trainable
from fewshot.methods.once import solved_once

Batch = tuple[Tensor, Tensor, Tensor]  # examples, their labels, and their weights in the loss
_RATE_LIMITS = 1e-8, 1.0
_STEPS_BETWEEN_LOSSES = 3
_WARMUP_AT_TEST = 0.1
_LENGTH, _RESIDUAL = 5.0, 0.1  # with start=class_means


class Leopard(Method):
    """LEOPARD (Bansal, Jha and McCallum 2020, arXiv 1911.03863), and the model of SMLMT (arXiv 2009.08445).

    With z an example's features, class n has the logit w_n . h(z) + b_n. A generator g gives each class its start:
    [w_n, b_n] is the mean of g(z) over its examples in the first support batch, so any number of classes works.
    SGD on the next batches then moves [w, b], [way, size + 1], and the network, at a learned rate for each layer.
    The inner gradients are clipped to norm 1 and count as constants; the outer gradient still reaches g and the rates.

    With `warp`, h and a transformer's feed-forward blocks stay fixed within a task, and learn only across tasks.
    The queries are then scored after every third step s and after the last, with weights in proportion to 2^s.
    At test the rates rise from 0 over the first tenth of the steps, and then fall to 0.

    `start=class_means` departs from the paper, whose head starts at chance. h and g then add their output, at first
    zero, to z at unit length, and w has a fixed length, so an untrained model is the nearest class mean by cosine.

    Departures: a batch has equally many examples of each class, and batches recur in one order. Dropout is off at
    test. z is the backbone's output, without BERT's pooler. On images, batch norm uses each batch's own statistics.
    """

    traits = Traits(
        untrained_note="Untrained: the generator, the projection and the rates are as they were initialised.",
        test_options=("test_inner_steps", "test_epochs", "test_batch_shots", "test_rate_factor"),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        warp: bool = False,  # the feed-forward blocks and the projection learn only across tasks
        hidden: Count = 384,  # of the projection and of the generator
        size: Count = 256,  # of the projected features
        inner_steps: Count = 7,
        inner_lr: Positive = 1e-5,  # where each layer's learned rate starts
        batch_shots: Count = 4,  # examples of each class in a support batch
        test_inner_steps: Natural | None = None,  # null: test_epochs
        test_epochs: Natural = 150,  # passes over the support set, times the number of classes
        test_batch_shots: Count = 4,
        test_rate_factor: Positive = 1.0,  # multiplies the learned rates at test
        # or class_means: the generator and the projection start as the identity
        start: Literal["generator", "class_means"] = "generator",
    ) -> None:
        super().__init__(backbone, setup)
        use_task_norms(backbone, keep=backbone.frozen_modules)
        self.transductive = any(isinstance(module, TaskNorm) for module in backbone.modules())
        self.starts_as_class_means = start == "class_means"
        size = setup.features if self.starts_as_class_means else size
        self.projection, self.generator = (
            nn.Sequential(nn.Linear(setup.features, hidden), nn.Tanh(), nn.Linear(hidden, outputs))
            for outputs in (size, size + 1)
        )
        if self.starts_as_class_means:
            for parameter in (*self.projection[-1].parameters(), *self.generator[-1].parameters()):
                nn.init.zeros_(parameter)
        self.warp, self.inner_steps, self.batch_shots = warp, inner_steps, batch_shots
        self.test_steps, self.test_epochs = test_inner_steps, test_epochs
        self.test_batch_shots, self.test_rate_factor = test_batch_shots, test_rate_factor
        self.layers = self._adapted_layers() | {"softmax": ["softmax"]}
        self.rates = nn.Parameter(torch.full((len(self.layers),), inner_lr))

    def idle_options(self) -> dict[str, str]:
        idle = {"size": "method.start is class_means"} if self.starts_as_class_means else {}
        return idle | ({} if self.test_steps is None else {"test_epochs": "method.test_inner_steps is set"})

    def tracked_values(self) -> dict[str, float]:
        rates = self._limited_rates().tolist()
        return {f"inner_rate/{layer}": rate for layer, rate in zip(self.layers, rates, strict=True)}

    @torch.no_grad()
    def before_training_step(self, progress: float) -> None:
        self.rates.clamp_(*_RATE_LIMITS)

    def forward(self, episode: Episode) -> Tensor:
        def adapted(support: Tensor, labels: Tensor) -> Parameters:
            batches = balanced_batches(support, labels, episode.way, self.test_batch_shots)
            steps = self.test_epochs * episode.way * len(batches) if self.test_steps is None else self.test_steps

            def factor(step: int) -> float:
                done = step / steps
                return self.test_rate_factor * (done / _WARMUP_AT_TEST if done < _WARMUP_AT_TEST else 1 - done)

            return self.adapted(self.start(batches[0], episode.way), batches, range(steps), factor)

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            return self.logits(solved_once("adapted", lambda: adapted(support, labels)), query)

        return among_present(map_tasks(solve, episode.support, episode.support_labels, episode.query), episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        scored = [*range(0, self.inner_steps * self.warp, _STEPS_BETWEEN_LOSSES), self.inner_steps]
        weights = [2**step / sum(2**other for other in scored) for step in scored]

        def solve(support: Tensor, labels: Tensor, query: Tensor, answers: Tensor) -> Tensor:
            batches = balanced_batches(support, labels, episode.way, self.batch_shots)
            parameters, losses = self.start(batches[0], episode.way), []
            for taken, step, weight in zip([0, *scored], scored, weights, strict=False):
                parameters = self.adapted(parameters, batches, range(taken, step))
                losses.append(weight * F.cross_entropy(self.logits(parameters, query), answers))
            return torch.stack(losses).sum()

        return map_tasks(solve, episode.support, episode.support_labels, episode.query, query_labels).mean()

    def start(self, batch: Batch, way: int) -> Parameters:
        """All that the inner loop moves."""
        examples, labels, _ = batch
        features, own = run_with(self.backbone, {}, examples), trainable(self)
        generated = self.generator(features)
        if self.starts_as_class_means:
            generated = F.pad(F.normalize(features, dim=-1), (0, 1)) + _RESIDUAL * generated
        members = (labels == torch.arange(way, device=labels.device)[:, None]).to(generated.dtype)
        own["softmax"] = members @ generated / members.sum(-1, keepdim=True).clamp_min(1)
        if self.starts_as_class_means:
            own["softmax"] = _LENGTH * F.normalize(own["softmax"], dim=-1)
        return {name: own[name] for names in self.layers.values() for name in names}

    def adapted(
        self, parameters: Parameters, batches: list[Batch], steps: range, factor: Callable[[int], float] = lambda _: 1
    ) -> Parameters:
        def rates(step: int) -> Parameters:
            by_layer = factor(step) * self._limited_rates()
            return {name: rate for names, rate in zip(self.layers.values(), by_layer, strict=True) for name in names}

        in_turn = (batches[(step + 1) % len(batches)] for step in steps)
        return adapt(self._cross_entropy, parameters, in_turn, LearnedRates(rates), state=steps.start, clip=1.0)[0]

    def logits(self, parameters: Parameters, inputs: Tensor) -> Tensor:
        own = run_parts(self, ["backbone"], parameters, inputs)
        features = run_parts(self, ["projection"], parameters, own)
        if self.starts_as_class_means:
            features = _LENGTH * F.normalize(F.normalize(own, dim=-1) + _RESIDUAL * features, dim=-1)
        return F.linear(features, parameters["softmax"][:, :-1], parameters["softmax"][:, -1])

    def _limited_rates(self) -> Tensor:
        """The gradient passes the limits, or a rate that reached one would never come back."""
        return self.rates.detach().clamp(*_RATE_LIMITS) + (self.rates - self.rates.detach())

    def _cross_entropy(self, parameters: Parameters, batch: Batch) -> Tensor:
        return weighted_cross_entropy(self.logits(parameters, batch[0]), *batch[1:])

    def _adapted_layers(self) -> dict[str, list[str]]:
        """The names of the parameters that share each rate."""
        layers = {f"block{number}": block for number, block in enumerate(self.backbone.parameter_blocks())}
        if not self.warp:
            layers |= {f"projection{n}": list(layer.parameters()) for n, layer in enumerate(self.projection[::2])}
        fixed = set(self.backbone.feed_forward_parameters() if self.warp else ())
        names = {value: name for name, value in trainable(self).items() if value not in fixed}
        moved = {layer: [names[value] for value in values if value in names] for layer, values in layers.items()}
        return {layer: own for layer, own in moved.items() if own}


def balanced_batches(support: Tensor, labels: Tensor, way: int, shots: int) -> list[Batch]:
    """Every class's first example, then every class's second, and so on, cut into batches of `way * shots`."""
    turns = (labels[:, None] == torch.arange(way, device=labels.device)).cumsum(0).gather(1, labels[:, None])[:, 0]
    weights = balancing_weights(labels, way)  # the last batches hold only the larger classes
    return [
        (support[places], labels[places], weights[places]) for places in turns.argsort(stable=True).split(way * shots)
    ]
