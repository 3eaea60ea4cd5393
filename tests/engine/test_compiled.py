import copy
import shutil
from unittest.mock import patch

import pytest
import torch
from torch import nn

import fewshot
from fewshot.backbones.base import Backbone
from fewshot.engine.compiled import CompiledBackward, eager_backward
from fewshot.methods.base import Setup
from fewshot.methods.finetune.pretrained import Pretraining
from fewshot.methods.optimization.maml import MAML
from tests.support import (
    BRIEF,
    METHODS,
    TINY,
    Crash,
    assert_same_run,
    before_step,
    class_of,
    crash,
    experiment_of,
    in_float64,
    needs_of,
    random_episode,
)

SHORT = BRIEF | {"maml": ["method.inner_steps=1"]}
# Many methods differ only at test, and train alike but for the kind of head.
TRAINING_APART = [
    name for name in METHODS if class_of(name).loss is not Pretraining.loss or name in ("baseline", "baseline_pp")
]


@pytest.fixture
def traced_only(monkeypatch):
    """The trace is ours and takes seconds. Turning it into C++ is torch's and takes minutes."""
    monkeypatch.setattr(torch, "compile", lambda program, **_: program)


def assert_agree(method, chunks, folder):
    compiled, twin = CompiledBackward(folder), copy.deepcopy(method)
    for chunk in chunks:
        with torch.random.fork_rng():  # so that both draw the same noise
            plain = eager_backward(twin, *chunk)
        torch.testing.assert_close(compiled(method, *chunk), plain)
    torch.testing.assert_close(*([parameter.grad for parameter in side.parameters()] for side in (method, twin)))
    torch.testing.assert_close(method.state_dict(), twin.state_dict())


@pytest.mark.slow
@pytest.mark.parametrize("method", TRAINING_APART)
def test_the_trace_gives_the_plain_losses_gradients_and_state_on_later_batches_too(method, traced_only, tmp_path):
    layers = [] if needs_of(method).image_size else ["backbone=conv2"]
    experiment = experiment_of(*TINY, f"method={method}", *layers, *SHORT.get(method, []))
    chunks = [chunk for step in range(2) for chunk in experiment.training_batches().of_step(step)]
    chunks = [(in_float64(episode), labels, share) for episode, labels, share in chunks]
    assert_agree(experiment.method.double().train(), chunks, tmp_path)


class Layers(nn.Sequential, Backbone):
    pass


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_a_compiled_second_order_step_agrees_and_is_kept_in_the_cache(tmp_path):
    method = MAML(Layers(nn.Linear(3, 4), nn.Tanh()), Setup((4,), 3, 3), inner_steps=1, inner_lr=0.5)
    assert_agree(method.double(), [(*random_episode(3), 0.5) for _ in range(2)], tmp_path)
    assert list((tmp_path / "compiled").rglob("*.so"))


def test_a_compiled_run_resumes_exactly(traced_only):
    command = (*TINY, "train.compile=true")
    fewshot.train(*command, "run_dir=unbroken")
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*command, "run_dir=run")
    fewshot.train(*command, "run_dir=run")
    assert_same_run("unbroken", "run")


def test_a_loss_that_branches_on_its_values_is_refused_and_not_frozen(cli, traced_only):
    def classify(_, episode):
        return episode.query[..., : episode.way] * (1 if episode.query.mean() > 0 else -1)

    with patch("fewshot.methods.metric.protonet.ProtoNet.classify", classify):
        outcome = cli("train", *TINY, "train.compile=true", "episode.train_way=5")
    assert outcome.status == 1
    assert "Leave train.compile out" in outcome.err
