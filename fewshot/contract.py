"""What holds for every method. Each check takes a `Trial`, and raises `Broken` with what it found."""

import copy
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot.config.schema import Settings
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_batch, draw_episodes
from fewshot.engine.evaluator import evaluate
from fewshot.engine.scores import Score
from fewshot.engine.step import Step
from fewshot.experiment import Experiment
from fewshot.methods.base import Method
from fewshot.runs.run import Run

_WAY, _QUERY = 5, 3
_LONGER = (1, 4)  # a method that has not learned yet gets this many times the steps
_UNEQUAL_SHOTS = ((5, 1, 2, 1, 1), (4, 0, 2, 2, 2))


class Broken(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    """A method after a few steps on generated characters."""

    run: Run

    @cached_property
    def _restored(self) -> Experiment:
        return Experiment.from_settings(self.run.config.settings, self.run)

    def trained(self) -> Experiment:
        """A copy, which a check may change."""
        experiment = Experiment(copy.deepcopy(self._restored.model), self._restored.data)
        experiment.method.eval()
        return experiment

    def built_anew(self, **changes: object) -> Experiment:
        return Experiment.from_settings(replace(self._restored.settings, **changes))  # type: ignore[arg-type]

    def in_float64(self) -> tuple[Method, Episode]:
        """With two tasks. Rounding then cannot pass for an effect, nor hide one."""
        experiment = self.trained()
        episode = drawn(experiment)
        return experiment.method.double(), replace(
            episode, support=episode.support.double(), query=episode.query.double()
        )


def drawn(experiment: Experiment, tasks: int = 2) -> Episode:
    split, loader = experiment.data.splits["test"], experiment.loader
    if not experiment.protocol.knows_its_classes:
        return loader.episode(split, draw_episodes(split, _spec(experiment), 0, range(tasks)))[0]
    batch, _ = loader.episode(split, draw_batch(split, _WAY * _QUERY * tasks, 0, 0))
    support, query = (part[0].unflatten(0, (tasks, -1)) for part in (batch.support, batch.query))
    return replace(batch, support=support, support_labels=batch.support_labels.expand(tasks, 0), query=query)


def way_of(experiment: Experiment) -> int:
    return len(experiment.data.splits["train"].classes) if experiment.protocol.knows_its_classes else _WAY


def first_score(experiment: Experiment, episodes: int, spec: EpisodeSpec | None = None) -> Score:
    if experiment.protocol.knows_its_classes:
        return experiment.test()[0]
    split = experiment.data.splits["test"]
    return evaluate(experiment.method, experiment.loader, split, [spec or _spec(experiment)], episodes, 0)[0]


def testing_leaves_its_state_untouched(trial: Trial) -> None:
    experiment = trial.trained()
    before = copy.deepcopy(experiment.method.train().state_dict())
    first_score(experiment, 3)
    changed = [name for name, value in experiment.method.state_dict().items() if not value.equal(before[name])]
    changed += [name for name, value in experiment.method.named_parameters() if value.grad is not None]
    _require(not changed, f"a test changed {', '.join(changed[:3])}. A method keeps nothing of a task")


@torch.no_grad()
def permuting_the_queries_permutes_the_logits(trial: Trial) -> None:
    method, episode = trial.in_float64()
    logits, order = method(episode), torch.randperm(_WAY * _QUERY)
    shape = [2, _WAY * _QUERY, way_of(trial.trained())]
    _require(
        list(logits.shape) == shape, f"the logits are {list(logits.shape)}, and not [tasks, queries, way], {shape}"
    )
    _require_close(
        method(replace(episode, query=episode.query[:, order])), logits[:, order], "the queries' order matters"
    )


@torch.no_grad()
def it_is_transductive_exactly_if_it_says_so(trial: Trial) -> None:
    method, episode = trial.in_float64()
    few = 2 if method.traits.transductive else 1  # batch statistics need two queries
    apart = method(replace(episode, query=episode.query[:, :few]))
    sees_others = not torch.allclose(apart, method(episode)[:, :few], rtol=0, atol=1e-7)
    found = f"a query's logits {'depend' if sees_others else 'do not depend'} on the other queries"
    _require(sees_others == method.traits.transductive, f"{found}. Set transductive = {sees_others}")


@torch.no_grad()
def a_task_is_solved_alike_alone_and_beside_others(trial: Trial) -> None:
    method, episode = trial.in_float64()
    second = episode.of_tasks(slice(1, None))
    _require_close(method(second), method(episode)[1:], "something is computed across the leading axis of tasks")


@torch.no_grad()
def the_evaluator_scores_what_it_answers(trial: Trial) -> None:
    experiment = trial.trained()
    method, loader, splits = experiment.method, experiment.loader, experiment.data.splits
    split, scored = splits["test"], torch.from_numpy(first_score(experiment, 4).values)
    if experiment.protocol.knows_its_classes:
        inputs = loader.inputs(split, np.arange(len(split)))
        answers = method(replace(drawn(experiment, 1), query=inputs[None])).argmax(-1)[0]
        right = np.array(splits["train"].classes)[answers] == np.array(split.classes)[split.labels]
        plain = torch.from_numpy(right).double()
    else:
        episode, labels = loader.episode(split, draw_episodes(split, _spec(experiment), 0, range(4)))
        plain = (method(episode).argmax(-1) == labels).double().mean(-1)
    _require_close(scored, plain, "`embed` must treat each example on its own, and `forward` agree with `classify`")


def testing_builds_no_graph(trial: Trial) -> None:
    experiment = trial.trained()
    with torch.no_grad():
        logits = experiment.method(drawn(experiment))
    _require(not logits.requires_grad, "the logits need gradients under torch.no_grad(), and so hold on to memory")


def the_loss_reaches_every_trainable_parameter(trial: Trial) -> None:
    experiment = trial.trained()
    if (loss := _first_loss(experiment)) is not None:
        loss.backward()
        trained = {name: value.grad for name, value in experiment.method.named_parameters() if value.requires_grad}
        unreached = [name for name, gradient in trained.items() if gradient is None or not gradient.any()]
        _require(not unreached, f"{', '.join(unreached[:3])} got no gradient")


def it_takes_unequal_shots_and_an_empty_class(trial: Trial) -> None:
    for shots in map(torch.tensor, _UNEQUAL_SHOTS):
        if not (experiment := trial.trained()).protocol.has_support:
            return
        method, labels = experiment.method, torch.repeat_interleave(shots)
        episode = replace(drawn(experiment), support_labels=torch.stack([labels, labels.flip(0)]))
        with torch.no_grad():
            logits = method(episode)
        _require(logits.isfinite().all(), f"the logits are not finite at the shots {shots.tolist()}")
        is_told_otherwise = method.traits.fixed_way or episode.class_vectors is not None
        is_ruled_out = logits.softmax(-1)[..., shots == 0].le(1e-9).all()
        _require(is_told_otherwise or is_ruled_out, "a class without examples has a probability. Use among_present")
        if method.traits.trains_on in ("episodes", "support_sets"):
            method.train().loss(episode, labels[torch.arange(2 * _WAY * _QUERY) % len(labels)].view(2, -1)).backward()
            gradients = [value.grad for value in method.parameters() if value.grad is not None]
            _require(all(each.isfinite().all() for each in gradients), f"a gradient is not finite at {shots.tolist()}")


def bf16_gives_nearly_the_loss_of_fp32(trial: Trial) -> None:
    exact = _first_loss(trial.built_anew(precision="fp32"))
    rounded = _first_loss(experiment := trial.built_anew(precision="bf16"))
    if exact is not None and rounded is not None:
        rounded.backward()
        is_near = rounded.dtype == torch.float32 and 0 < abs(rounded - exact) <= 0.1 * abs(exact)
        _require(is_near, f"the loss is {rounded:.6g} in bf16, and {exact:.6g} in fp32")
    with torch.no_grad():
        _require(experiment.method.eval()(drawn(experiment)).isfinite().all(), "the logits are not finite in bf16")


@torch.no_grad()
def a_copy_answers_alike_with_its_own_weights(trial: Trial) -> None:
    frozen = trial.trained().settings.backbone | {"frozen": True}
    for experiment in (trial.built_anew(precision="bf16"), trial.built_anew(backbone=frozen)):
        method, episode = experiment.method.eval(), drawn(experiment, tasks=1)
        inputs = experiment.protocol.inputs.inputs(experiment.data.splits["test"], np.arange(4))
        logits, features = method(episode), method.backbone(inputs)
        for twin in (copy.deepcopy(method), pickle.loads(pickle.dumps(method))):
            _require(twin(episode).equal(logits), "a copy gives other logits")
            _require(twin.backbone.is_frozen == method.backbone.is_frozen, "a copy is not frozen as its original is")
            for parameter in twin.backbone.parameters():
                parameter.zero_()
            is_apart = not twin.backbone(inputs).any() and method.backbone(inputs).equal(features)
            _require(is_apart, "a copy shares weights with its original")


def a_resumed_run_goes_on_exactly(trial: Trial) -> None:
    unbroken, resumed = trial.trained(), trial.trained()
    if not (batches := unbroken.training_batches()):
        return
    step = Step(unbroken.method, batches, unbroken.settings)
    step(0)
    resumed.method.load_state_dict(unbroken.method.state_dict())
    again = Step(resumed.method, replace(batches, method=resumed.method), resumed.settings)
    again.load_state_dict(copy.deepcopy(step.state_dict()))
    step(1), again(1)
    is_same = all(map(torch.equal, unbroken.method.state_dict().values(), resumed.method.state_dict().values()))
    _require(is_same, "a step depends on more than the checkpoint holds. Keep what changes in buffers")


CHECKS: Sequence[Callable[[Trial], None]] = (
    permuting_the_queries_permutes_the_logits,
    it_is_transductive_exactly_if_it_says_so,
    a_task_is_solved_alike_alone_and_beside_others,
    the_evaluator_scores_what_it_answers,
    testing_leaves_its_state_untouched,
    testing_builds_no_graph,
    the_loss_reaches_every_trainable_parameter,
    it_takes_unequal_shots_and_an_empty_class,
    bf16_gives_nearly_the_loss_of_fp32,
    a_copy_answers_alike_with_its_own_weights,
    a_resumed_run_goes_on_exactly,
)


def it_learns(settings: Settings, outputs: Path) -> None:
    """`settings` are for one row of 5-way episodes."""
    untrained = Experiment.from_settings(settings)
    if not untrained.trains:
        return
    for times in _LONGER:
        longer = replace(settings, train=replace(settings.train, steps=times * settings.train.steps))
        row = Experiment.from_settings(longer).train(outputs)["results"][0]
        before = first_score(untrained, row["episodes"], EpisodeSpec(_WAY, row["shot"], row["query"])).value
        if row["value"] > max(before, 1 / _WAY) + 2 * row["ci95"]:
            return
    found = f"{longer.train.steps} steps took it from {before:.0%} to {row['value']:.0%}"
    raise Broken(f"{found}. If it is only slow to start, raise train.steps")


def _spec(experiment: Experiment) -> EpisodeSpec:
    return EpisodeSpec(_WAY, 2 * experiment.protocol.has_support, _QUERY)


def _first_loss(experiment: Experiment) -> Tensor | None:
    if not (batches := experiment.training_batches()):
        return None
    episode, labels, _ = next(batches.of_step(0))
    torch.manual_seed(0)
    return experiment.method.train().loss(episode, labels)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def _require_close(one: Tensor, other: Tensor, otherwise: str) -> None:
    _require(one.shape == other.shape and torch.allclose(one, other, rtol=1e-7, atol=1e-7), otherwise)
