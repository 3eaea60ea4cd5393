"""Where a method once differed from its authors' code, or failed on features that are common."""

import math
from dataclasses import replace

import pytest
import torch
from scipy.optimize import minimize
from torch.nn import functional as F

import fewshot
from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.frozen.distribution_calibration import DistributionCalibration
from fewshot.methods.frozen.laplacianshot import LaplacianShot
from fewshot.methods.geometry import class_means
from fewshot.methods.metric.frn import FRN
from fewshot.methods.metric.siamese import Siamese
from fewshot.methods.svm import dual_svm
from tests.support import (
    ON_A_RUN,
    TINY,
    Unchanged,
    assert_close,
    before_step,
    hand_episode,
    random_episode,
    settings_of,
)


@pytest.mark.parametrize(("channels", "divisor"), [(64, 1), (80, math.sqrt(80))])
def test_frn_divides_a_resnets_maps_and_not_conv4s(channels, divisor):
    setup, (episode, _) = Setup((channels, 2, 2), 3, 3), random_episode(channels, 2, 2)
    undivided = FRN(Unchanged(), setup, divide_maps=False).double()
    assert_close(FRN(Unchanged(), setup).double()(episode), undivided(episode.embedded(lambda maps: maps / divisor)))


def test_frns_auxiliary_loss_is_the_squared_products_between_classes():
    setup, (episode, labels) = Setup((4, 2, 2), 3, 3), random_episode(4, 2, 2, tasks=1)
    rows = episode.support[0].flatten(2).mT / episode.support.norm()
    classes = [rows[episode.support_labels[0] == label].flatten(0, 1) for label in range(3)]
    overlap = sum((classes[one] @ classes[other].T).square().sum() for one in range(3) for other in range(one))
    with_it, plain = (FRN(Unchanged(), setup, auxiliary=each).double().loss(episode, labels) for each in (0.03, 0))
    assert_close(with_it - plain, 0.03 * overlap)


def test_frns_pretraining_is_an_episode_whose_support_set_is_learned():
    method = FRN(Unchanged(), Setup((6, 2, 2), 3, 3), pretraining=True).double()
    episode, labels = random_episode(6, 2, 2, tasks=1)
    learned = Episode(method.class_maps[None], torch.arange(3)[None], method.embed(episode.query[0])[None], 3)
    assert_close(method.loss(episode, labels), F.cross_entropy(method.classify(learned)[0], labels[0]))


@pytest.mark.parametrize("length", [0.1, 30])
def test_the_svm_is_solved_at_any_scale_and_its_gradient_is_that_of_the_solution(length):
    episode, _ = random_episode(5, tasks=1)
    support, targets = (length * (episode.support + 2)).requires_grad_(), episode.membership()[0].double()

    def solved(features):
        return dual_svm(features @ features.mT + torch.eye(6), episode, 0.1, 15)[0]

    def objective(values):
        dual = torch.as_tensor(values).view(6, 3)
        return float((dual * ((support[0] @ support[0].T + torch.eye(6)).detach() @ dual / 2 - targets)).sum())

    sums = {"type": "eq", "fun": lambda values: values.reshape(6, 3).sum(1)}
    bounds = [(None, 0.1 * target) for target in targets.flatten().tolist()]
    best = minimize(objective, [0.0] * 18, bounds=bounds, constraints=sums, options={"ftol": 1e-14, "maxiter": 999})
    ours = solved(support).detach()
    assert (ours <= 0.1 * targets + 1e-9).all() and ours.sum(1).abs().max() < 1e-9
    assert objective(ours) <= best.fun + 1e-9
    assert torch.autograd.gradcheck(solved, support, atol=1e-5)


def test_laplacianshot_shifts_the_queries_and_rectifies_the_means():
    episode, _ = random_episode(4, tasks=1, query=4)
    support, query = F.normalize(episode.support[0]), F.normalize(episode.query[0])
    query = query + support.mean(0) - query.mean(0)
    examples, means = torch.cat([support, query]), class_means(replace(episode, support=support[None]))[0]
    weights = (10 * F.cosine_similarity(examples[:, None], means, dim=2)).softmax(1)
    rectified = [(weights[:, [n]] * examples)[weights.argmax(1) == n].mean(0) for n in range(3)]
    method = LaplacianShot(Unchanged(), Setup((4,), 3, 3), weight=0).double()
    assert_close(method(episode)[0], -torch.cdist(query, torch.stack(rectified)).square())
    assert method.transductive


@pytest.mark.parametrize("length", [0.05, 1, 300])
def test_distribution_calibration_does_not_collapse_at_any_length_of_the_features(length):
    centres = torch.rand(25, 1, 200)
    features, labels = length * (centres + torch.rand(25, 30, 200)), torch.arange(5)
    method = DistributionCalibration(Unchanged(), Setup((200,), 5, 20), samples=60, iterations=100)
    method.study_base_classes(features[5:].flatten(0, 1), torch.arange(20).repeat_interleave(30))
    answers = method(Episode(features[None, :5, 0], labels[None], features[None, :5, 1:].flatten(1, 2), 5)).argmax(-1)
    assert (answers.view(5, -1) == labels[:, None]).float().mean() > 0.9


def test_siamese_starts_unsaturated_and_compares_with_class_means():
    wide = Siamese(Unchanged(), Setup((1600,), 5, 5))
    assert wide.same_class_logits(torch.rand(9, 1600), 2 * torch.rand(9, 1600)).abs().max() < 2
    episode = hand_episode([[0.0], [10.0], [3.0]], [0, 0, 1], [[1.0]])
    answers = [
        Siamese(Unchanged(), Setup((1,), 2, 2), nearest=each).double()(episode).argmax() for each in (False, True)
    ]
    assert answers == [1, 0]


def test_proto_maml_starts_as_the_protonet_that_it_starts_from():
    parent = fewshot.train(*TINY)
    words = ("method=proto_maml", "method.inner_steps=0", *ON_A_RUN[:-3], f"backbone.init_from={parent['run_dir']}")
    assert fewshot.evaluate(*words)["results"][0]["nll"] == pytest.approx(parent["results"][0]["nll"], abs=1e-3)


@pytest.mark.parametrize("backbone", ["dinov2", "timm", "image_text", "vit"])
def test_pmf_tunes_a_pretrained_backbone_that_others_leave_frozen(backbone):
    frozen = [settings_of(f"method={name}", f"backbone={backbone}").backbone["frozen"] for name in ("pmf", "protonet")]
    assert frozen == [False, True]


def test_denormal_numbers_are_zero_within_a_job_alone():
    seen, small = [], torch.tensor(1e-30)
    with before_step(1, lambda _: seen.append(small * 1e-10)):
        fewshot.train(*TINY)
    assert seen == [0] and small * 1e-10 > 0
