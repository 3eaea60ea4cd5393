"""Each method against what its authors' code makes of a small problem.

The problems and answers are files in the folder $FEWSHOT_GOLDEN, whose README names their sources.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import torch

from fewshot.backbones.conv4 import Conv4
from fewshot.backbones.resnet12 import ResNet12
from fewshot.backbones.wide_resnet import WideResNet
from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.finetune import finetune
from tests.support import Unchanged, class_of

FOLDER = Path(os.environ.get("FEWSHOT_GOLDEN", "")).absolute()
pytestmark = pytest.mark.skipif(not os.environ.get("FEWSHOT_GOLDEN"), reason="needs $FEWSHOT_GOLDEN")

EXACT = 1e-10
CHEN = {"init": "random", "inner_epochs": 100, "inner_batch": 4, "inner_optimizer": "sgd", "inner_lr": 0.01}
CHEN |= {"inner_dampening": 0.9, "inner_weight_decay": 1e-3}
TIM = {"scale": 15, "inner_steps": 1000, "inner_lr": 1e-4}


@dataclass(frozen=True)
class Case:
    options: dict = field(default_factory=dict)
    tolerance: float = EXACT  # of a log-probability, the loss and a gradient
    method: str | None = None  # where the file has another name


CASES = {
    "alpha_tim": Case(TIM),
    "baseline": Case(CHEN),
    "baseline_pp": Case(CHEN | {"classifier": "cosine_with_length", "scale": 2}, 1e-5),
    "deepbdc": Case({"size": 6, "similarity": "distance"}),
    "deepbdc_one_shot": Case({"size": 6, "similarity": "product"}, method="deepbdc"),
    "dn4": Case({"neighbours": 3}),
    "feat": Case({"dropout": 0, "temperature": 64, "contrast": 1, "contrast_temperature": 16}),
    "frn": Case({}, 1e-6),  # they add 1e-6 to the penalty
    "laplacianshot": Case({"weight": 0.7, "rectify": False}, 5e-5),  # theirs stopped early
    "maml": Case({"inner_steps": 5, "inner_lr": 0.05, "transductive": True}),
    "matching": Case({"fce": True, "fce_steps": 5, "scale": 100}),
    "meta_baseline": Case(),
    "metaoptnet": Case({}, 1e-6),
    "mtl": Case({"inner_steps": 100, "inner_lr": 0.01}),
    "proto_maml": Case({"inner_steps": 5, "inner_lr": 0.01}),
    "protonet": Case(),
    "r2d2": Case({"penalty": 50, "scale": 10, "penalty_per_example": True}, 1e-6),  # its start is rounded to float32
    "relation": Case({"filters": 4}),
    "rfs": Case({"inverse_penalty": 1}, 2e-4),
    "simpleshot": Case({"transform": "centred"}),
    "tim": Case(TIM),
    "tip_adapter": Case({"scale": 100, "weight": 1, "sharpness": 5.5}),
}
WITH_TESTS_OF_THEIR_OWN = {"distribution_calibration", "pt_map", "resnet12", "wrn"}


def golden(name):
    with np.load(FOLDER / f"{name}.npz") as file:
        arrays = {key: torch.from_numpy(value) for key, value in file.items()}
    return {key: value.double() if value.is_floating_point() else value.long() for key, value in arrays.items()}


def named(prefix, arrays):
    return {key.removeprefix(prefix): value for key, value in arrays.items() if key.startswith(prefix)}


def assert_near(ours, theirs, tolerance=EXACT):
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)


def episode_of(arrays):
    support, query = (arrays[part][None].requires_grad_("loss" in arrays) for part in ("support", "query"))
    vectors = arrays["class_vectors"][None] if "class_vectors" in arrays else None
    return Episode(support, arrays["support_labels"][None], query, 5, vectors)


def with_their_weights(module, arrays):
    assert module.double().load_state_dict(named("weight.", arrays), strict=False).unexpected_keys == []
    return module


def built(name, arrays, **options):
    backbone, shape = Unchanged(), tuple(arrays["support"].shape[1:])
    if named("weight.backbone.", arrays):
        backbone, shape = Conv4(shape, width=4), (16,)
    setup = Setup(shape, 5, 6, train_shot=len(arrays["support"]) // 5, vectors_are_features=True)
    return with_their_weights(class_of(name)(backbone, setup, **options), arrays).train("loss" in arrays)


def test_every_file_is_tested():
    assert {path.stem for path in FOLDER.glob("*.npz")} == {*CASES, *WITH_TESTS_OF_THEIR_OWN}


@pytest.mark.parametrize("name", CASES)
def test_the_answers_loss_and_gradients_are_the_authors(name, monkeypatch):
    case, arrays = CASES[name], golden(name)
    method, episode = built(case.method or name, arrays, **case.options), episode_of(arrays)
    if "head_start" in arrays:  # the random numbers that their code was given
        monkeypatch.setattr(finetune, "random_weight", lambda *_: arrays["head_start"])
        monkeypatch.setattr(
            finetune, "minibatches", lambda *_: [batch for order in arrays["orders"] for batch in order.split(4)]
        )
    with torch.no_grad():
        assert_near(method(episode)[0].log_softmax(-1), arrays["log_probabilities"], case.tolerance)
    if "loss" not in arrays:
        return
    loss = method.loss(episode, arrays["query_labels"][None])
    assert_near(loss, arrays["loss"], case.tolerance)
    loss.backward()
    ours = {f".{key}": parameter.grad for key, parameter in method.named_parameters()}
    ours |= {"_support": episode.support.grad[0], "_query": episode.query.grad[0]}
    theirs = named("grad", arrays)
    assert theirs
    assert_near({key: ours[key] for key in theirs}, theirs, case.tolerance)


def test_pt_map_is_near_the_authors_whose_transport_runs_longer():
    arrays = golden("pt_map")
    method = built("pt_map", arrays, power=0.5, scale=10, rate=0.2, iterations=20)
    assert_near(method(episode_of(arrays))[0].softmax(-1), arrays["log_probabilities"].exp(), 0.025)


def test_distribution_calibration_draws_from_the_authors_gaussians(monkeypatch):
    arrays = golden("distribution_calibration")
    method, base = built("distribution_calibration", arrays, power_of_base=False), arrays["base_features"]
    method.study_base_classes(base.flatten(0, 1), torch.arange(6).repeat_interleave(40))
    # A draw is linear in its noise: none gives the mean, and the unit vectors give a root of the covariance.
    monkeypatch.setattr(
        torch, "randn", lambda supports, count, size, **_: torch.eye(count, size).repeat(supports, 1, 1)
    )
    drawn = method.drawn_around(arrays["support"][None].sqrt(), 1000)[0]
    roots = drawn - drawn[:, -1:]
    assert_near(drawn[:, -1], arrays["calibrated_means"])
    assert_near(roots.mT @ roots, arrays["calibrated_covariances"])


def assert_same_features(backbone, arrays):
    assert_near(backbone.eval()(arrays["images"]), arrays["features_eval"])
    features = backbone.train()(arrays["images"])
    assert_near(features, arrays["features_train"])
    features.square().sum().backward()
    [(name, gradient)] = named("grad.", arrays).items()
    assert_near(backbone.get_parameter(name).grad, gradient)


def test_resnet12_is_the_authors():
    arrays = golden("resnet12")
    assert_same_features(with_their_weights(ResNet12((3, 32, 32), widths=(4, 6, 8, 10)), arrays), arrays)


def test_the_wide_resnet_is_the_authors():
    backbone, numbers = WideResNet((3, 16, 16), depth=28, widen=2).double(), np.random.RandomState(0)
    for parameter in backbone.parameters():
        if parameter.ndim == 4:
            parameter.data = torch.from_numpy(0.05 * numbers.standard_normal(parameter.shape))
    assert_same_features(backbone, golden("wrn"))
