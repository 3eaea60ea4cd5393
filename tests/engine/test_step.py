"""The step that a CUDA graph replays, as far as a CPU can show it. scripts/check-gpu replays it."""

import copy
import sys
from dataclasses import replace
from itertools import pairwise
from unittest.mock import DEFAULT, patch

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import fewshot
from fewshot.data import batching
from fewshot.data.loader import ImageLoader
from fewshot.engine import cuda_graph
from fewshot.engine.cuda_graph import StaticStep, step_for
from fewshot.engine.step import Step, batch_norms
from tests.support import (
    BRIEF,
    METHODS,
    TINY,
    Crash,
    assert_identical,
    assert_same_run,
    before_step,
    crash,
    experiment_of,
)

AUGMENTED = ("augment.affine=0.1", "augment.flip=true", "augment.zoom=0.2")


def step_of(kind, *overrides):
    experiment = experiment_of(*TINY, *overrides)
    return kind(experiment.method, experiment.training_batches(), experiment.settings)


def tensors_of(chunks):
    return [[*filter(torch.is_tensor, vars(episode).values()), labels, share] for episode, labels, share in chunks]


@pytest.mark.parametrize(
    "words",
    [
        "method=maml train.tasks_per_step=5 train.tasks_per_chunk=2 augment.sizes=[12,16]",
        "method=prototypes train.batch_size=100 train.held_out=3",
        "method=protonet train.held_out=3",
        *(f"method={name}" for name in ("dann", "multitask", "self_taught", "devise")),
    ],
)
def test_steps_drawn_ahead_have_the_batches_of_steps_drawn_one_by_one(words):
    batches = step_of(Step, *words.split(), *AUGMENTED).batches
    ahead = batches.placed(range(2, 6))
    for step in range(2, 6):
        own = [placed.map(lambda tensor, step=step: tensor[step - 2]) for placed in ahead]
        built = batches.of_placed(own, batches.image_size(step))
        assert_identical(tensors_of(built), tensors_of(batches.of_step(step)))


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "muon", "sgd"])
def test_the_static_step_follows_the_plain_one(optimizer, monkeypatch):
    monkeypatch.setattr(cuda_graph, "_MOST_STEPS_AHEAD", 2)
    words = (f"optimizer.name={optimizer}", "optimizer.weight_decay=0.1", "optimizer.clip_norm=1", "backbone.width=32")
    plain, static = (step_of(kind, *words, "schedule.name=linear", *AUGMENTED) for kind in (Step, StaticStep))
    before = copy.deepcopy(plain.method.state_dict())
    for number in range(3):
        torch.testing.assert_close(static(number), plain(number), rtol=1e-3, atol=0)
    moved, gap = (
        torch.cat([(value - other[name]).flatten() for name, value in plain.method.named_parameters()]).norm()
        for other in (before, static.method.state_dict())
    )
    assert gap < 0.01 * moved


@pytest.mark.parametrize("method", ["protonet", "self_taught"])
def test_a_run_of_static_steps_resumes_exactly(method):
    command = (*TINY, f"method={method}", "train.cuda_graph=true", "schedule.name=linear")
    fewshot.train(*command, "run_dir=unbroken")
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*command, "run_dir=run")
    fewshot.train(*command, "run_dir=run")
    assert_same_run("unbroken", "run")


@pytest.mark.parametrize("first", [True, False])
def test_a_run_goes_on_with_the_other_kind_of_step(first):
    command = (*TINY, "optimizer.name=sgd", "schedule.name=linear", "train.val_every=1")
    unbroken = fewshot.train(*command, "run_dir=unbroken")
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*command, f"train.cuda_graph={first}", "run_dir=run")
    with before_step(0, crash):
        resumed = fewshot.train(*command, f"train.cuda_graph={not first}", "run_dir=run")
    assert resumed["validations"] == unbroken["validations"]


@pytest.mark.parametrize("kind", [Step, StaticStep])
def test_batch_norm_keeps_its_statistics_after_its_share_of_the_steps(kind):
    step, means = step_of(kind, "train.frozen_norm_after=0.5"), []
    for number in range(5):
        step(number)
        means.append(torch.cat([norm.running_mean for norm in batch_norms(step.method)]))
    assert [later.equal(earlier) for earlier, later in pairwise(means)] == [False, False, True, True]


def test_the_backbone_and_the_rest_can_be_clipped_apart():
    step = step_of(Step, "method=relation", "optimizer.clip_norm=1e-4", "optimizer.clip_each_part=true")
    step(0)
    for of_backbone in (True, False):
        part = [value.grad.flatten() for name, value in step.trained.items() if ("backbone" in name) == of_backbone]
        assert torch.cat(part).norm() == pytest.approx(1e-4, rel=0.01)


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "muon"])
def test_adam_takes_both_betas(optimizer):
    step = step_of(Step, f"optimizer.name={optimizer}", "optimizer.momentum=0.5", "optimizer.beta2=0.9")
    assert {group["betas"] for group in step.optimizer.param_groups} == {(0.5, 0.9)}


def test_batches_that_differ_in_shape_take_the_plain_step_and_say_so():
    plain = step_of(Step, "train.cuda_graph=true")
    assert type(step_for(plain.method, plain.batches, plain.settings)) is StaticStep
    plain.batches.loader.batching = batching.VariableLength(torch.device("cpu"))
    with patch.object(cuda_graph.log, "info") as said:
        assert type(step_for(plain.method, plain.batches, plain.settings)) is Step
    assert "without a CUDA graph" in said.call_args.args[0]


class HostTensors(TorchDispatchMode):
    """Notes the operations that take a tensor from the host. A number wrapped as one is a constant, and may."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if any(torch.is_tensor(each) and each.is_cpu and each.ndim for each in tree_leaves((args, kwargs))):
            self.seen.append(str(function))
        return function(*args, **kwargs or {})


def on_meta(*overrides):
    """A tensor on this device has no values, so a read by the host raises."""
    experiment, meta = experiment_of(*TINY, *overrides, *AUGMENTED), torch.device("meta")
    batches = replace(experiment.training_batches(), loader=ImageLoader(experiment.data, meta))
    step = StaticStep(experiment.method.to(meta), batches, experiment.settings)
    with (
        patch.dict(batching._INPUT_BUDGET, meta=2**23),
        patch.dict(batching._MOST_TASKS, meta=64),
        # torch has no fused optimiser kernels for this device, so they alone are left out.
        patch.object(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused"),
        patch.object(sys.modules["torch.optim.sgd"], "_device_dtype_check_for_fused"),
        patch.multiple(torch, _fused_sgd_=DEFAULT, _fused_adam_=DEFAULT, _fused_adamw_=DEFAULT),
    ):
        step(0)
        with HostTensors() as host:
            step(1)
    return host.seen


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_whole_step_neither_reads_from_the_device_nor_copies_to_it(method):
    assert on_meta(f"method={method}", *BRIEF.get(method, ())) == []


def test_nor_does_muon_or_clipping():
    assert on_meta("backbone.width=32", "optimizer.name=muon", "optimizer.clip_norm=1", "optimizer.clip_value=1") == []


def test_both_faults_would_be_seen():
    target = "fewshot.methods.metric.protonet.ProtoNet.classify"
    with patch(target, lambda _, episode: episode.query[..., torch.arange(episode.way)]):
        assert on_meta() != []
    with patch(target, lambda _, episode: episode.query * episode.query.sum().item()), pytest.raises(RuntimeError):
        on_meta()


@pytest.mark.parametrize("method", ["protonet", "prototypes"])
def test_held_out_examples_are_never_trained_on_and_all_others_are(method):
    batches = step_of(Step, f"method={method}", "train.held_out=4").batches
    with patch.object(batches.loader, "place", wraps=batches.loader.place) as place:
        batches.placed(range(100))
    seen = set(place.call_args.args[1].examples.ravel())
    split = batches.split
    assert seen == set(np.flatnonzero(np.arange(len(split)) - split.starts[split.labels] >= 4))


def test_holding_out_too_many_is_refused(refused):
    assert "keeps 10 back. Lower train.held_out" in refused(
        "train", *TINY, "train.held_out=99", "episode.train_query=12"
    )


def test_the_image_size_follows_its_list_and_the_features_keep_their_number():
    step = step_of(Step, "method=prototypes", "dataset.image_size=32", "augment.sizes=[16,24,32]")
    sides = [next(step.batches.of_step(number))[0].query.shape[-1] for number in range(6)]
    assert sides == [16, 16, 24, 24, 32, 32]
    assert all(step(number).isfinite() for number in range(6))
    work = [0, 4, 8, 17, 26, 42, 58]  # a step has 4, 9 or 16 sixteenths of the pixels
    assert [16 * step.batches.work_before(number) for number in range(7)] == work


@pytest.mark.parametrize(("backbone", "sides"), [("conv4", [32, 16, 32]), ("conv4_strided_flat", [32, 32, 32])])
def test_a_size_that_the_network_cannot_take_or_that_would_enlarge_is_passed_over(backbone, sides):
    step = step_of(
        Step, "method=prototypes", f"backbone={backbone}", "dataset.image_size=32", "augment.sizes=[8,16,48]"
    )
    before = copy.deepcopy(step.method.state_dict())
    assert [next(step.batches.of_step(number))[0].query.shape[-1] for number in (0, 2, 4)] == sides
    assert_identical(step.method.state_dict(), before)
