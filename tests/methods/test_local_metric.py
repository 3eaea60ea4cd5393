"""The methods on feature maps against plain loops, at unequal shots."""

from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from fewshot.backbones.conv4 import LocalConv4
from fewshot.methods import query_groups
from fewshot.methods.base import Setup
from fewshot.methods.metric.covamnet import CovaMNet
from fewshot.methods.metric.dn4 import DN4
from fewshot.methods.metric.relation import RelationNet
from tests.support import TINY, Unchanged, assert_close, random_episode

MAP = (4, 3, 2)
PAIRS = list(product(range(2), range(6), range(3)))  # task, query, class


def built(cls, shape=MAP, **options):
    return cls(Unchanged(), Setup(shape, way=3, train_classes=3), **options).double().eval()


def with_shots(shots, shape=MAP):
    episode, _ = random_episode(*shape, shot=4)
    labels = torch.repeat_interleave(torch.tensor(shots))
    labels = torch.stack([labels[torch.randperm(len(labels))] for _ in range(2)])
    return replace(episode, support=episode.support[:, : sum(shots)], support_labels=labels)


def members(episode, task, label):
    return episode.support[task][episode.support_labels[task] == label]


def descriptors(maps):
    columns = [each[:, row, column].numpy() for each in maps for row, column in product(range(3), range(2))]
    return np.array([column / np.linalg.norm(column) for column in columns])


@given(st.lists(st.integers(1, 4), min_size=3, max_size=3), st.integers(1, 8))
def test_dn4_sums_each_descriptors_nearest_cosines_in_the_whole_class(shots, neighbours):
    episode, expected = with_shots(shots), np.zeros((2, 6, 3))
    for task, query, label in PAIRS:
        pool = descriptors(members(episode, task, label))
        for descriptor in descriptors(episode.query[task, [query]]):
            expected[task, query, label] += sum(sorted(pool @ descriptor, reverse=True)[: min(neighbours, 6)])
    assert_close(built(DN4, neighbours=neighbours)(episode), expected)


@pytest.mark.parametrize("shots", [[2, 2, 2], [4, 1, 1], [1, 2, 4]])
def test_dn4_answers_alike_in_training(shots):
    episode = with_shots(shots)
    assert_close(built(DN4).train()(episode), built(DN4)(episode))


@pytest.mark.parametrize("shots", [[1, 1, 1], [3, 1, 2]])
def test_covamnet_weighs_the_diagonal_of_the_quadratic_form_in_numpys_covariance(shots):
    method, episode, expected = built(CovaMNet), with_shots(shots), np.zeros((2, 6, 3))
    weights = method.position_weights.data.normal_()[:, 0].numpy() * 50 / 6
    for task, query, label in PAIRS:
        covariance, own = (
            np.cov(descriptors(members(episode, task, label)).T),
            descriptors(episode.query[task, [query]]),
        )
        expected[task, query, label] = weights @ np.diag(own @ covariance @ own.T)
    assert_close(method(episode), expected)


def test_covamnet_refuses_a_map_of_one_position(refused):
    assert "conv4_local" in refused("train", *TINY, "method=covamnet", "backbone=conv4")


@pytest.mark.parametrize(("side", "flattened"), [(1, 5), (5, 5), (10, 5), (19, 45)])
@pytest.mark.parametrize("training", [False, True])
def test_relation_scores_the_stacked_maps_and_its_loss_is_the_squared_error(side, flattened, training):
    shape = (2, side, side)
    method, episode = built(RelationNet, shape, filters=5).train(training), with_shots([3, 1, 2], shape)
    assert method.score[-3].in_features == flattened  # 1x1 from Omniglot's 5x5, and 3x3 from Mini-ImageNet's 19x19
    stacks = [torch.cat([members(episode, t, label).mean(0), episode.query[t, q]]) for t, q, label in PAIRS]
    scores = method.score(method.of_the_stack(torch.stack(stacks))).view(2, 6, 3)
    assert_close(method(episode), scores)
    labels = torch.randint(3, (2, 6))
    assert_close(method.loss(episode, labels), (scores.sigmoid() - F.one_hot(labels, 3)).square().mean())


@pytest.mark.parametrize("cls", [DN4, CovaMNet, RelationNet])
def test_taking_the_queries_one_at_a_time_changes_nothing(cls, monkeypatch):
    method, episode = built(cls), with_shots([3, 1, 2])
    together = method(episode)
    monkeypatch.setattr(query_groups, "_VALUES_AT_ONCE", 1)
    assert_close(method(episode), together)


def on_a_network(cls, **options):
    backbone = LocalConv4((1, 12, 8), width=4)
    return cls(backbone, Setup(MAP, way=3, train_classes=3), **options).double()


@pytest.mark.parametrize("training", [False, True])
def test_the_published_relation_has_three_batches_in_each_task_and_sums_the_shots(training):
    method = on_a_network(RelationNet, filters=5, transductive=True, class_map="sum").train(training)
    episode, plain, expected = with_shots([3, 1, 2], (1, 12, 8)), deepcopy(method).train(), []
    for task in range(2):
        support, query = (plain.backbone.feature_map(each[task]) for each in (episode.support, episode.query))
        sums = [support[episode.support_labels[task] == label].sum(0) for label in range(3)]
        stacks = torch.stack([torch.cat([own, each]) for each in query for own in sums])
        expected.append(plain.score(plain.of_the_stack(stacks)).view(6, 3))
    before = deepcopy(method.state_dict())
    assert_close(method(episode), torch.stack(expected))
    assert all(map(torch.equal, before.values(), method.state_dict().values())) is not training


def test_the_small_start_of_the_relation_module():
    hidden, last = (built(RelationNet, small_start=True).score[place] for place in (-3, -1))
    assert hidden.weight.std().item() == pytest.approx(0.01, rel=0.1)
    assert torch.cat([hidden.bias, last.bias]).eq(1).all()


def test_class_batches_normalise_each_class_apart_until_batch_norm_is_frozen():
    method, episode = on_a_network(DN4, class_batches=True).train(), with_shots([2, 2, 2], (1, 12, 8))
    support = torch.zeros(2, 6, 6, 4, dtype=torch.float64)
    for task, label in product(range(2), range(3)):
        support[task, episode.support_labels[task] == label] = method.embed(members(episode, task, label))
    query = torch.stack([method.embed(each) for each in episode.query])
    assert_close(method(episode), method.classify(replace(episode, support=support, query=query)))
    method.backbone.eval()
    assert_close(method(episode), method.classify(episode.embedded(method.embed)))


def test_the_published_covamnet_scales_only_the_channels_of_a_query():
    method, episode = built(CovaMNet, unit_length="query_channels"), with_shots([3, 1, 2])
    weights, expected = method.position_weights.detach()[:, 0].numpy(), np.zeros((2, 6, 3))
    for task, query, label in PAIRS:
        covariance = np.cov(members(episode, task, label).transpose(0, 1).flatten(1).numpy())
        own = F.normalize(episode.query[task, query].flatten(1), dim=1).numpy()
        expected[task, query, label] = weights @ np.diag(own.T @ covariance @ own)
    assert_close(method(episode), expected)


def test_covamnets_dropout_keeps_the_expected_logits():
    method, episode = on_a_network(CovaMNet, dropout=0.5).train(), with_shots([2, 2, 2], (1, 12, 8))
    with torch.no_grad():
        features = episode.embedded(method.embed)
        draws = torch.stack([method.classify(features) for _ in range(400)])
        assert draws.std(0).min() > 0
        torch.testing.assert_close(draws.mean(0), method.eval().classify(features), rtol=0.15, atol=0)
