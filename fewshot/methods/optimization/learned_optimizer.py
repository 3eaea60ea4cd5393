from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Optimiser, Setup, Traits
from fewshot.methods.coordinatewise import Cell, as_vector, log_and_sign, shaped_like
from fewshot.methods.geometry import among_present, balancing_weights
from fewshot.methods.inner_loop import SGD, Adam, Parameters, Update, adapt, minibatches
from fewshot.methods.once import solved_once
from fewshot.methods.parts import gaussian

_P, _OUTPUT_SCALE = 5, 0.01
_MOST_STATES = 2**26  # weights x units x steps. Training keeps about 100 bytes for each


class LearnedOptimizer(Optimiser):
    """Learning to learn by gradient descent by gradient descent (Andrychowicz et al. 2016, arXiv 1606.04474).

    The learner is a network of `hidden` sigmoid units on the features, and starts at random. An LSTM of two layers,
    shared by all its coordinates, reads a coordinate's encoded gradient and says what to add to that weight. The outer
    loss is the learner's own training loss over all steps. Gradients count as constants, and every `unroll` steps the
    past does.

    `rule=sgd` and `adam`, at `inner_lr`, are the controls.

    Departures: the LSTM is updated once for each task, and not after each `unroll` steps. At test, all tasks share one
    random start and one order of minibatches.
    """

    traits = Traits(
        trains_on="support_sets",
        test_options=("rule", "inner_lr", "inner_steps", "inner_batch", "hidden", "activation"),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        rule: Literal["learned", "sgd", "adam"] = "learned",  # or the controls, sgd and adam
        inner_lr: Positive = 0.01,  # of the controls
        inner_steps: Count = 100,
        inner_batch: Count = 128,
        unroll: Count = 20,  # steps that the outer gradient goes back
        hidden: Count = 20,  # units of the network that is trained
        activation: Literal["sigmoid", "relu"] = "sigmoid",
        units: Count = 20,  # of the LSTM
    ) -> None:
        super().__init__(backbone, setup)
        self.test_steps: int = inner_steps
        self.rule, self.inner_lr, self.batch, self.unroll = rule, inner_lr, inner_batch, unroll
        self.hidden, self.activation, self.has_learned_head = hidden, activation, rule == "learned"
        if setup.features * hidden * units * inner_steps > _MOST_STATES:
            raise UsageError(
                f"method=learned_optimizer runs an LSTM for each of {setup.features * hidden:,} weights, which is "
                "too many for these method.units and method.inner_steps. Choose a backbone with fewer features."
            )
        self.first, self.second, self.output = Cell(2, units), Cell(units, units), nn.Linear(units, 1)
        self.values_per_example = setup.features * hidden * units // 4

    def idle_options(self) -> dict[str, str]:
        return {"inner_lr": "method.rule is learned"} if self.rule == "learned" else {}

    def classify(self, episode: Episode) -> Tensor:
        return among_present(
            self._logits(solved_once("learner", lambda: self._trained(episode)[0]), episode.query), episode
        )

    def training_losses(self, episode: Episode) -> Tensor:
        return self._trained(episode)[1]

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        return self.training_losses(episode.embedded(self.embed)).mean()

    def _trained(self, episode: Episode) -> tuple[Parameters, Tensor]:
        """The learners of all tasks, with their loss on each minibatch before they step on it."""
        support, labels = episode.support, episode.support_labels
        balance = balancing_weights(labels, episode.way)
        shapes = {"first": (support.shape[-1] + 1, self.hidden), "last": (self.hidden + 1, episode.way)}
        parameters = {
            name: gaussian(support, *shape, is_training=self.training, seed=seed) / shape[0] ** 0.5
            for seed, (name, shape) in enumerate(shapes.items())
        }

        def losses(learner: Parameters, batch: Tensor | slice) -> Tensor:
            each = F.cross_entropy(self._logits(learner, support[:, batch]).mT, labels[:, batch], reduction="none")
            return (balance[:, batch] * each).mean(1)

        rule: Any = {"learned": self._update, "sgd": SGD(self.inner_lr), "adam": Adam(self.inner_lr)}[self.rule]
        state: Any = None
        curve = [support.new_zeros(episode.tasks, 0)]
        for step, batch in enumerate(
            minibatches(labels.shape[1], self.batch, self.test_steps, full=True, device=labels.device)
        ):
            curve.append(losses(parameters, batch)[:, None])
            if step and step % self.unroll == 0 and self.rule == "learned":
                parameters = {name: value.detach() for name, value in parameters.items()}
                state = [tuple(part.detach() for part in layer) for layer in state]
            parameters, state = adapt(lambda *given: losses(*given).sum(), parameters, [batch], rule, state=state)
        return parameters, torch.cat(curve, 1)

    def _update(self, parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
        first = self.first(log_and_sign(as_vector(gradients), _P), state and state[0])
        second = self.second(first[0], state and state[1])
        return shaped_like(parameters, as_vector(parameters) + _OUTPUT_SCALE * self.output(second[0])[:, 0]), (
            first,
            second,
        )

    def _logits(self, learner: Parameters, features: Tensor) -> Tensor:
        hidden = getattr(torch, self.activation)(F.pad(features, (0, 1), value=1.0) @ learner["first"])
        return F.pad(hidden, (0, 1), value=1.0) @ learner["last"]
