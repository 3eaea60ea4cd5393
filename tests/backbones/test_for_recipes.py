"""What the recipes of later papers need of a backbone and of its optimiser."""

from pathlib import Path

import pytest
import torch
import torchvision
from safetensors.torch import save_file

import fewshot
from benchmarks.ours import step_of
from fewshot.backbones import Conv4, ResNet, ResNet12, WideResNet
from fewshot.backbones.resnet12 import without_blocks
from tests.support import SMALL_DATA, SMALL_EVAL, TINY, assert_identical, experiment_of

UNTRAINED = (*SMALL_DATA, *SMALL_EVAL, "backbone.width=8")


def test_dropblock_drops_whole_squares_of_about_its_share_and_keeps_the_mean():
    dropped = without_blocks(torch.ones(200, 4, 10, 10), 0.1, 3)
    holes = (dropped == 0).float()
    squares = torch.nn.functional.avg_pool2d(holes, 3, 1).eq(1).float()
    assert torch.nn.functional.max_pool2d(torch.nn.functional.pad(squares, [2] * 4), 3, 1).equal(holes)
    assert (holes.mean(), dropped.mean()) == pytest.approx((0.095, 1), abs=0.01)


def test_the_share_of_dropblock_rises_with_the_batches_and_then_stays():
    backbone = ResNet12((1, 16, 16), widths=(8,), dropout=0.4, drop_block=1, drop_block_rise=4)
    shares = [backbone.feature_map(torch.randn(32, 1, 16, 16)).eq(0).float().mean() for _ in range(6)]
    assert shares == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.4, 0.4], abs=0.02)


def test_resnet12_may_flatten_its_map_and_leave_out_the_last_pooling():
    usual, images = ResNet12((3, 84, 84), widths=(2, 2, 2, 3)).eval(), torch.randn(2, 3, 84, 84)
    other = ResNet12((3, 84, 84), widths=(2, 2, 2, 3), pooling="flatten", last_pool=False).eval()
    other.load_state_dict(usual.state_dict())
    pooled = torch.nn.functional.max_pool2d(other(images).view(2, 3, 10, 10), 2)
    torch.testing.assert_close(pooled.mean((2, 3)), usual(images))


@pytest.mark.parametrize("stem", ["imagenet", "small"])
def test_resnet18_is_torchvisions(stem):
    ours, theirs = ResNet((3, 32, 32), stem=stem), torchvision.models.resnet18()
    theirs.fc = torch.nn.Identity()
    if stem == "small":
        theirs.conv1, theirs.maxpool = torch.nn.Conv2d(3, 64, 3, padding=1, bias=False), torch.nn.Identity()
    ours.load_state_dict(dict(zip(ours.state_dict(), theirs.state_dict().values(), strict=True)))
    images = torch.randn(2, 3, 16, 16)
    torch.testing.assert_close(ours.eval()(images), theirs.eval()(images), atol=1e-4, rtol=1e-4)


def test_wrn_28_10_has_its_papers_size():
    with torch.device("meta"):
        assert round(sum(each.numel() for each in WideResNet((3, 32, 32)).parameters()) / 1e5) == 365


def test_a_timm_network_trains_from_scratch_on_the_data_sets_own_images():
    words = [word for word in TINY if "width" not in word]
    results = fewshot.train(*words, "backbone=timm", "backbone.name=test_resnet", "backbone.pretrained=false")
    assert (results["pretrained"], results["step"] > 0) == (None, True)


@pytest.mark.parametrize("name", ["plain.pt", "wrapped.pth", "plain.safetensors"])
def test_a_state_dict_is_loaded_and_the_run_then_does_without_the_file(name):
    weights = Conv4((1, 16, 16), width=8).state_dict()
    wrapped = {
        "epoch": 3,
        "model": {f"module.encoder.{key}": value for key, value in weights.items()} | {"fc.bias": torch.ones(2)},
    }
    (save_file if "safe" in name else torch.save)(wrapped if "wrapped" in name else weights, name)
    results = fewshot.train(*UNTRAINED, f"backbone.weights={name}", "train.steps=0")
    Path(name).unlink()
    assert_identical(fewshot.load(results["run_dir"]).backbone.state_dict(), weights)
    assert results["pretrained"].startswith(name)
    assert fewshot.evaluate(f"run={results['run_dir']}")["pretrained"] == results["pretrained"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (Conv4((1, 16, 16), width=4).state_dict(), "needs [8, 1, 3, 3]"),
        ({"conv1.weight": torch.ones(1)}, "has no weights for blocks.0.0.weight"),
        (torch.ones(1), "no state dict"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(refused, content, message):
    torch.save(content, "w.pt")
    assert message in refused("eval", *UNTRAINED, "backbone.weights=w.pt")


@pytest.mark.parametrize("static", [False, True])
def test_rates_milestones_nesterov_and_decay_are_those_of_torch(static):
    words = (
        "optimizer.name=sgd",
        "optimizer.nesterov=true",
        "optimizer.weight_decay=0.1",
        "optimizer.decay_vectors=false",
    )
    words += (
        "optimizer.rates={backbone:0.1}",
        "schedule.name=milestones",
        "schedule.milestones=[1,3]",
        "schedule.warmup=0",
    )
    ours, plain = (experiment_of(*TINY, "method=prototypes", *words, f"train.cuda_graph={static}") for _ in range(2))
    groups = [
        {"params": [value], "lr": 1e-4 if "backbone" in name else 1e-3, "weight_decay": 0.1 * (value.ndim > 1)}
        for name, value in plain.method.named_parameters()
    ]
    optimizer, step = torch.optim.SGD(groups, momentum=0.9, nesterov=True), step_of(ours)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [1, 3], 0.5)
    for number in range(4):
        step(number)
        episode, labels, _ = next(plain.training_batches().of_step(number))
        optimizer.zero_grad()
        plain.method.train().loss(episode, labels).backward()
        optimizer.step(), schedule.step()
    torch.testing.assert_close(ours.method.state_dict(), plain.method.state_dict(), rtol=1e-6, atol=1e-7)


def test_a_rate_for_a_part_that_is_not_there_is_refused(refused):
    assert "The method has backbone" in refused("train", *TINY, "optimizer.rates={head:2}")
