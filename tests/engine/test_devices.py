"""On a pretend GPU. scripts/check-gpu does the same on a card."""

import os
from unittest.mock import patch

import numpy as np
import pytest
import torch

import fewshot
from check_gpu import commands
from fewshot import ranks
from fewshot.engine import devices
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.devices import pick_device
from fewshot.errors import RunError, UsageError
from fewshot.methods.metric.protonet import ProtoNet
from fewshot.methods.optimization.maml import MAML
from tests.pretend_gpu import pretend_gpu
from tests.support import METHODS, TINY, before_step, checkpoint_of, settings_of, tiny_command


def test_the_pretend_gpu_raises_where_a_card_would():
    with pretend_gpu():
        host, device = torch.ones(3), torch.ones(3, device="cuda")
        assert (2 * device[host.long()]).device == device.view(3, 1).device == torch.device("cuda:0")
        assert (device * host[0]).is_cuda and (device.cpu() + host).is_cpu
        for mistake in (lambda: host + device, lambda: host[device.long()], lambda: torch.cat([device, host])):
            with pytest.raises(RuntimeError, match="same device"):
                mistake()
        with pytest.raises(TypeError):
            device.numpy()
    with pretend_gpu("mps"), pytest.raises(TypeError, match="float64"):
        torch.ones(1).to("mps").double()


@pytest.mark.slow
@pytest.mark.parametrize("scene", commands.SCENES)
def test_every_command_answers_on_a_gpu_as_on_the_cpu(scene):
    on_cpu = commands.figures_of(scene, "cpu")
    for kind in ("cuda", "mps"):
        with pretend_gpu(kind) as gpu:
            np.testing.assert_allclose(commands.figures_of(scene, "auto"), on_cpu, atol=0.01)
        assert gpu.calls > 100


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_and_is_tested_on_a_gpu(method):
    """On Apple's, which forbids all that CUDA does, and float64 too."""
    with pretend_gpu("mps") as gpu:
        results = fewshot.train(*tiny_command(method), "device=auto", "train.steps=2", "train.cuda_graph=true")
    assert results["device"] == "mps" and gpu.calls > 100


@pytest.mark.parametrize("given", [{"CUDA_VISIBLE_DEVICES": "0"}, {"SLURM_JOB_ID": "1", "SLURM_JOB_GPUS": "2"}])
def test_a_gpu_that_was_allocated_and_cannot_be_used_is_refused_with_the_cause(given, monkeypatch):
    def fail():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040).")

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", fail)
    with patch.dict(os.environ, given):
        with pytest.raises(UsageError, match=r"was given a GPU.*too old"):
            pick_device("auto", "fp32")
        assert pick_device("cpu", "fp32").type == "cpu"
    for none in ({"CUDA_VISIBLE_DEVICES": ""}, {"CUDA_VISIBLE_DEVICES": "-1"}, {"SLURM_JOB_ID": "1"}):
        with patch.dict(os.environ, none):
            assert pick_device("auto", "fp32").type != "cuda"


def test_ranks_may_not_share_a_card_and_nccls_reason_is_whole(monkeypatch):
    def fail():
        raise RuntimeError("NCCL error in: ProcessGroupNCCL.cpp\nLast error:\nNo route to host")

    monkeypatch.setattr(ranks, "count", lambda: 3)
    monkeypatch.setattr(ranks, "rank", lambda: 0)
    monkeypatch.setattr(ranks, "gathered", lambda _: [("a", "card 1"), ("a", "card 2"), ("b", "card 1")])
    devices.require_a_gpu_for_each_rank(torch.device("mps"))
    monkeypatch.setattr(ranks, "gathered", lambda _: [("a", "card 1"), ("a", "card 1"), ("b", "card 1")])
    with pytest.raises(UsageError, match="2 ranks would share one GPU of a"):
        devices.require_a_gpu_for_each_rank(torch.device("mps"))
    with pytest.raises(RunError, match="No route to host"):
        ranks._collectively(fail)


def _short_of_memory(cls, name, most_tasks):
    own = getattr(cls, name)

    def limited(method, episode, *more):
        if episode.tasks > most_tasks:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return own(method, episode, *more)

    return patch.object(cls, name, limited)


def test_chunks_that_run_out_of_memory_are_halved_with_the_same_result():
    words = (*TINY, "method=maml", "train.tasks_per_step=8", "optimizer.name=sgd", "train.steps=2")
    roomy = fewshot.train(*words, "run_dir=roomy")
    with _short_of_memory(MAML, "loss", 3), _short_of_memory(MAML, "forward", 3):
        short = fewshot.train(*words, "run_dir=short")
    assert short["results"][0]["accuracy"] == roomy["results"][0]["accuracy"]
    torch.testing.assert_close(*(checkpoint_of(run)["weights"] for run in ("short", "roomy")))


def test_a_chunk_that_is_batch_norms_batch_is_never_halved(cli):
    with _short_of_memory(ProtoNet, "loss", 1):
        outcome = cli("train", *TINY, "train.tasks_per_step=4")
    assert outcome.status == 1 and "train.tasks_per_chunk" in outcome.err


def test_chunks_are_sized_by_what_one_task_takes_of_the_free_memory():
    sizes, forward = set(), MAML.forward
    with (
        pretend_gpu(),
        patch.object(torch.cuda, "mem_get_info", lambda _: (4 * 2**20, 2**34)),  # a task takes 2**20
        patch.object(MAML, "forward", lambda method, episode: sizes.add(episode.tasks) or forward(method, episode)),
    ):
        fewshot.train(*TINY, "method=maml", "train.tasks_per_step=8", "train.steps=1", "device=cuda")
    assert max(sizes) == 2


def test_a_callers_settings_of_torch_neither_reach_a_job_nor_are_lost():
    plain = fewshot.train(*TINY, "run_dir=plain")
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16), torch.inference_mode():
            inside = fewshot.train(*TINY)
            assert torch.is_autocast_enabled("cpu") and torch.get_default_dtype() is torch.float64
            assert torch.get_float32_matmul_precision() == "medium" and torch.backends.cudnn.allow_tf32
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
    assert inside["results"] == plain["results"]


@pytest.mark.parametrize("precision", ["fp32", "tf32"])
def test_tf32_and_determinism_are_on_just_where_they_are_asked_for(precision):
    seen, asked = [], precision == "tf32"

    def look(_):
        backends = torch.backends
        seen.extend([backends.cudnn.allow_tf32, backends.cuda.matmul.allow_tf32])
        seen.append(torch.are_deterministic_algorithms_enabled())

    with before_step(1, look):
        fewshot.train(*TINY, f"precision={precision}", f"deterministic={asked}")
    assert seen == [asked] * 3 and not torch.are_deterministic_algorithms_enabled()


def test_an_operation_that_cannot_repeat_is_named():
    with pytest.raises(RunError, match="cannot repeat put_"), arithmetic(settings_of("deterministic=true")):
        torch.zeros(2).put_(torch.tensor([0, 0]), torch.ones(2))


def test_products_in_a_job_are_true_float32_whichever_library_computes_them():
    left, right = torch.randn(2, 3, 300, 300)
    with arithmetic():
        products = left @ right, left[0] @ right[0], torch.nn.functional.linear(left, right[0].T)
    for product, exact in zip(
        products, (left.double() @ right.double(), *[left.double() @ right[0].double()] * 2), strict=True
    ):
        assert (product - (exact if product.ndim == 3 else exact[0])).abs().max() < 1e-3  # bfloat16 is off by 0.2
