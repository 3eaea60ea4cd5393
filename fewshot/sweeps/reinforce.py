"""Architecture search by reinforcement learning (Zoph and Le 2017, arXiv 1611.01578), as a sampler of Optuna's.

An LSTM picks the value of one key after another, and reads each pick before the next. REINFORCE moves it towards the
picks of trials that scored above a moving average. It keeps nothing but what it relearns from the study, so a search
resumes anywhere.

Departures: an update follows each trial, where the paper has a batch of 8; rewards are divided by their spread, so any
metric serves; and a skip connection is one more pick, where the paper has attention.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState
from torch import Tensor, nn

from fewshot.errors import UsageError
from fewshot.hashing import fingerprint

MOST_VALUES = 1000
_UNITS, _LAYERS, _FIRST_WEIGHTS = 35, 2, 0.08
_TRIES_FOR_A_NEW_ONE = 200


class Controller(nn.Module):
    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.picks, self.lstm = nn.Embedding(1 + sum(sizes), _UNITS), nn.LSTM(_UNITS, _UNITS, _LAYERS)
        self.heads = nn.ModuleList(nn.Linear(_UNITS, size) for size in sizes)
        self._firsts = [1 + sum(sizes[:place]) for place in range(len(sizes))]
        for weights in self.parameters():
            nn.init.uniform_(weights, -_FIRST_WEIGHTS, _FIRST_WEIGHTS)

    def forward(self, picks: Sequence[int]) -> list[Tensor]:
        """The log-probabilities of each key's values, given the picks before it."""
        read = [0, *(first + pick for first, pick in zip(self._firsts, picks, strict=False))][: len(self.heads)]
        states, _ = self.lstm(self.picks(torch.tensor(read)))
        return [head(state).log_softmax(0) for head, state in zip(self.heads, states, strict=False)]

    def log_probability(self, picks: Sequence[int]) -> Tensor:
        return torch.stack([own[pick] for own, pick in zip(self(picks), picks, strict=True)]).sum()

    @torch.no_grad()
    def sample(self, generator: torch.Generator, temperature: float = 1) -> list[int]:
        picks, state, last = [], None, 0
        for head, first in zip(self.heads, self._firsts, strict=True):
            output, state = self.lstm(self.picks.weight[last, None], state)
            picks.append(int((head(output[0]) / temperature).softmax(0).multinomial(1, generator=generator)))
            last = first + picks[-1]
        return picks


class ReinforceSampler(BaseSampler):
    def __init__(self, seed: int | None = None, lr: float = 0.01, decay: float = 0.8) -> None:
        self._seed, self._lr, self._decay = seed or 0, lr, decay
        self._space: dict[str, list[Any]] = {}

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """That of the latest trial. Until one has shown it, the picks are uniform, as a new controller's are."""
        return next((dict(each.distributions) for each in reversed(study.get_trials(False)) if each.distributions), {})

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        space = {key: _values(key, search_space[key]) for key in sorted(search_space)}
        trials = [
            each for each in study.get_trials(False) if all(each.params.get(key, ...) in space[key] for key in space)
        ]
        ended = [each for each in trials if each.state == TrialState.COMPLETE]
        if space != self._space or [each.number for each in ended[: len(self._learned)]] != self._learned:
            self._start(space)
        for each in ended[len(self._learned) :]:
            self._learn(each)
        generator, tried = self._generator(trial.number), [self._picks(each) for each in trials]
        for doubt in range(_TRIES_FOR_A_NEW_ONE):  # a repeat would tell nothing new, so the picks grow more even
            if (picks := self.controller.sample(generator, temperature=1.2**doubt)) not in tried:
                break
        return {key: values[pick] for (key, values), pick in zip(space.items(), picks, strict=True)}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        values = _values(param_name, param_distribution)
        return values[int(torch.randint(len(values), (), generator=self._generator(trial.number, param_name)))]

    def _start(self, space: dict[str, list[Any]]) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            self.controller = Controller([len(values) for values in space.values()])
        self._space, self._optimizer = space, torch.optim.Adam(self.controller.parameters(), self._lr, fused=True)
        self._learned: list[int] = []
        self._baseline = self._squares = self._weight = 0.0

    @torch.enable_grad()
    def _learn(self, trial: FrozenTrial) -> None:
        """A failed trial has no reward, and teaches nothing."""
        assert trial.value is not None
        advantage = trial.value - self._baseline if self._learned else 0.0
        self._squares = self._decay * self._squares + advantage**2
        self._weight = self._decay * self._weight + 1
        self._baseline += (trial.value - self._baseline) / self._weight
        self._learned.append(trial.number)
        if advantage:
            self._optimizer.zero_grad()
            (
                -advantage
                / math.sqrt(self._squares / self._weight)
                * self.controller.log_probability(self._picks(trial))
            ).backward()
            self._optimizer.step()

    def _picks(self, trial: FrozenTrial) -> list[int]:
        return [values.index(trial.params[key]) for key, values in self._space.items()]

    def _generator(self, *purpose: object) -> torch.Generator:
        return torch.Generator().manual_seed(int(fingerprint([self._seed, *purpose]), 16))


def _values(key: str, distribution: Any) -> list[Any]:
    if isinstance(distribution, CategoricalDistribution):
        return list(distribution.choices)
    step = getattr(distribution, "q", None) or getattr(distribution, "step", None)
    if not step or (count := round((distribution.high - distribution.low) / step) + 1) > MOST_VALUES:
        raise UsageError(
            f"The controller picks among up to {MOST_VALUES} values. List those of {key}, as in {key}=1,2,3."
        )
    return [min(distribution.low + place * step, distribution.high) for place in range(count)]
