"""Each check returns what it measured, or raises. They run on generated characters, and so need no data."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

import fewshot
from benchmarks.ours import settings_of, step_of
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.cuda_graph import GraphedStep
from fewshot.engine.trainer import Trainer
from fewshot.experiment import Experiment
from fewshot.methods.metric.protonet import ProtoNet

_SMALL = (
    *("dataset=glyphs", "dataset.image_size=32", "dataset.train_classes=24", "dataset.val_classes=6"),
    *("dataset.test_classes=20", "backbone.width=32", "eval.episodes=4", "train.val_every=0", "train.cuda_graph=true"),
)
# Pixels are prepared in float32, and the devices round a resampling differently.
_UNAUGMENTED = ("augment.affine=0", "augment.crop=0")
_AUGMENTED = ("augment.affine=0.1", "augment.jitter=0.1", "augment.flip=true", "schedule.name=linear")


def quietly(check: Callable[[], str]) -> str:
    torch.set_num_threads(1)
    with redirect_stderr(StringIO()), arithmetic():
        return check()


def method_agrees(device: str, method: str) -> str:
    """With the CPU, in float64, where a difference is a fault and not rounding. Then its graph with its plain step."""
    experiments = [_experiment(f"method={method}", f"device={each}", *_UNAUGMENTED) for each in ("cpu", device)]
    on_cpu, on_device = map(_in_float64, experiments)
    measured = {name: _gap(on_device[name], on_cpu[name]) for name in on_cpu}
    _require(all(gap < 1e-4 for gap in measured.values()), f"it differs from the CPU: {measured}")
    return f"{' and '.join(measured)} within {max(measured.values()):.0e}; {graph_agrees(device, f'method={method}')}"


def graph_agrees(device: str, *words: str, is_recordable: bool = True) -> str:
    """In how six steps move the weights. With deterministic=true, a second recording moves them exactly alike."""
    moves = []
    for graph in (False, True, True):
        more = ("train.steps=6", "deterministic=true", f"device={device}", f"train.cuda_graph={graph}")
        experiment = _experiment(*_AUGMENTED, *words, *more)
        with arithmetic(experiment.settings):
            step = step_of(experiment)
            start = _joined(step.trained.values())
            losses = torch.stack([step(number) for number in range(6)])
        _require(bool(losses.isfinite().all()), "the loss is not finite")
        moves.append(_joined(step.trained.values()) - start)
    is_replayed = isinstance(step, GraphedStep) and step.is_replayed
    _require(device == "cpu" or is_replayed == is_recordable, f"the step was {'' if is_replayed else 'not '}recorded")
    # Adam's first steps are the signs of the gradients, so rounding turns round the few that are near zero.
    _require(moves[1].equal(moves[2]), "deterministic=true does not repeat itself")
    _require((gap := _gap(*moves[:2])) < 0.1, f"the two kinds of step differ by {gap:.0e}")
    return f"{'replayed' if is_replayed else 'unrecorded'} steps within {gap:.0e}"


def unrecordable_step_runs(device: str) -> str:
    classify = ProtoNet.classify

    def with_a_read_by_the_host(method: ProtoNet, episode: Episode) -> Tensor:
        return classify(method, episode) * float(episode.query.isfinite().all())

    with patch.object(ProtoNet, "classify", with_a_read_by_the_host):
        unrecorded = graph_agrees(device, is_recordable=False)
    return f"{unrecorded}; afterwards {graph_agrees(device, 'method=self_taught')}"


def run_resumes(device: str) -> str:
    take_step = Trainer.take_step

    def until_step_25(trainer: Trainer) -> Tensor:
        if trainer.step == 25:
            raise KeyboardInterrupt
        return take_step(trainer)

    words: tuple[str, ...] = (
        *_SMALL,
        *_AUGMENTED,
        f"device={device}",
        "train.steps=40",
        "train.val_every=10",
        "train.val_episodes=4",
    )
    with tempfile.TemporaryDirectory() as folder:
        words += ("deterministic=true",)
        fewshot.train(*words, f"run_dir={folder}/unbroken")
        try:
            with patch.object(Trainer, "take_step", until_step_25):
                fewshot.train(*words, f"run_dir={folder}/broken")
        except KeyboardInterrupt:
            fewshot.train(*words, f"run_dir={folder}/broken")
        _require("Resuming at step 20" in Path(folder, "broken/log.txt").read_text(), "it did not resume")
        gap = _gap(_last_weights(f"{folder}/broken"), _last_weights(f"{folder}/unbroken"))
    _require(gap == 0, f"the resumed run's weights differ by {gap:.0e}")
    return "bit for bit"


def run_learns(device: str, *words: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        more = ("train.steps=60", "eval.episodes=100", "eval.ways=[5]", "eval.shots=[1]", f"run_dir={folder}")
        accuracy = fewshot.train(*_SMALL, *words, f"device={device}", *more)["results"][0]["accuracy"]
    _require(accuracy > 0.6, f"its accuracy is only {accuracy:.0%}")
    return f"5-way 1-shot accuracy {accuracy:.0%}"


def chunks_fit(device: str) -> str:
    """With a small share of the card, a step whose usual chunk is too large still gives the same gradient."""
    words: tuple[str, ...] = (
        "method=maml",
        "backbone=conv4",
        "backbone.width=64",
        "method.inner_steps=3",
        "method.inner_lr=0.01",
    )
    words += ("train.tasks_per_step=32", "episode.train_query=10", "train.cuda_graph=false", f"device={device}")
    gradients, peaks = [], []
    try:
        for _ in range(2):
            step = step_of(_experiment(*words, "method.zero_head=false"))
            step(0)
            gradients.append(_joined(each.grad for each in step.trained.values() if each.grad is not None))
            peaks.append(torch.cuda.max_memory_allocated())
            del step
            torch.cuda.empty_cache()
            torch.cuda.set_per_process_memory_fraction(peaks[0] / 2 / torch.cuda.mem_get_info()[1])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    _require((gap := _gap(*gradients)) < 1e-2, f"the gradients differ by {gap:.0e}")
    return f"in {peaks[1] / 2**20:,.0f} MiB in place of {peaks[0] / 2**20:,.0f}, gradients within {gap:.0e}"


def two_ranks(device: str) -> str:
    """They train as one rank does or, with a single card, are refused."""
    words: tuple[str, ...] = (*_SMALL, "method=maml", "train.steps=3", "train.tasks_per_step=4", "optimizer.name=sgd")
    words += (f"device={device.partition(':')[0]}",)
    start = "-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node=2 -m fewshot train"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *start.split(), *words, f"run_dir={folder}/two"]
        ended = subprocess.run(command, capture_output=True, text=True)
        if device != "cpu" and torch.cuda.device_count() == 1:
            _require("would share one GPU" in ended.stderr, f"they were not refused: {ended.stderr[-300:]}")
            return "refused, as there is one card"
        _require(ended.returncode == 0, ended.stderr[-300:])
        fewshot.train(*words, f"run_dir={folder}/one")
        gap = _gap(_last_weights(f"{folder}/two"), _last_weights(f"{folder}/one"))
    _require(gap < 1e-4, f"the weights differ from one rank's by {gap:.0e}")
    return f"weights within {gap:.0e} of one rank's"


def _experiment(*words: str) -> Experiment:
    return Experiment.from_settings(settings_of([*_SMALL, *words]))


def _in_float64(experiment: Experiment) -> dict[str, Tensor]:
    """The logits of a test, and the gradient of a first step unless that draws random numbers, as devices differ."""
    method, spec = experiment.method.double(), EpisodeSpec(5, experiment.settings.episode.shot, 2)
    split = experiment.data.splits["test"]
    tasks, _ = experiment.loader.episode(split, draw_episodes(split, spec, 0, range(2)))
    method.test_steps = method.test_steps and min(method.test_steps, 3)
    with torch.no_grad():
        found = {"logits": _joined([method.eval()(_doubled(tasks)).softmax(-1)])}
    episode, labels, _ = next(step_of(experiment).batches.of_step(0))
    before = torch.get_rng_state()
    method.train().loss(_doubled(episode), labels).backward()
    if torch.get_rng_state().equal(before):
        found["gradients"] = _joined(each.grad for each in method.parameters() if each.grad is not None)
    return found


def _doubled(episode: Episode) -> Episode:
    parts: dict[str, Any] = {name: each for name, each in vars(episode).items() if torch.is_tensor(each)}
    return replace(episode, **{name: each.double() for name, each in parts.items() if each.is_floating_point()})


def _last_weights(run: str) -> Tensor:
    return _joined(torch.load(f"{run}/checkpoints/last.pt")["weights"].values())


def _joined(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten().double().cpu() for tensor in tensors])


def _gap(one: Tensor, other: Tensor) -> float:
    return ((one - other).norm() / other.norm()).item()


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
