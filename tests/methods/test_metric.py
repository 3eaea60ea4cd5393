"""The metric methods against their formulas."""

import math
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.metric.matching import MatchingNet
from fewshot.methods.metric.protonet import ProtoNet
from fewshot.methods.metric.siamese import Siamese
from fewshot.methods.metric.triplet import Triplet
from fewshot.methods.resplitting import split_anew
from tests.support import Unchanged, assert_close, hand_episode, random_episode


def built(cls, features=2, **options):
    return cls(Unchanged(), Setup((features,), way=3, train_classes=3), **options).double()


def test_protonet_gives_minus_the_squared_distance_to_the_mean_of_unequal_shots():
    episode = hand_episode(support=[[0, 0], [5, 5], [2, 0]], labels=[0, 1, 0], query=[[1, 2]])
    assert_close(built(ProtoNet)(episode), [[[-4, -25]]])
    assert_close(built(ProtoNet).loss(episode, torch.tensor([[1]])), 21 + math.log1p(math.exp(-21)))


def test_protonets_temperature_divides_the_distances():
    episode = hand_episode(support=[[0, 0], [5, 5], [2, 0]], labels=[0, 1, 0], query=[[1, 2]])
    assert_close(built(ProtoNet, temperature=4)(episode), [[[-1, -6.25]]])


@given(tasks=st.integers(1, 3), shot=st.integers(1, 3), query=st.integers(1, 3), splits=st.integers(1, 4))
def test_a_new_split_holds_each_example_of_its_task_once_and_under_its_own_label(tasks, shot, query, splits):
    def labelled(episode, query_labels, task):
        examples = torch.cat([episode.support[task], episode.query[task]]).tolist()
        return sorted(
            zip(examples, torch.cat([episode.support_labels[task], query_labels[task]]).tolist(), strict=True)
        )

    episode, labels = random_episode(2, tasks=tasks, shot=shot, query=query)
    anew, its_labels = split_anew(episode, labels, splits)
    assert torch.equal(anew.support_labels, episode.support_labels.repeat_interleave(splits, 0))
    for task in range(tasks * splits):
        assert labelled(anew, its_labels, task) == labelled(episode, labels, task // splits)


def test_over_many_splits_protonets_loss_and_gradient_are_the_mean_over_all_support_sets():
    first, second = examples = torch.tensor([[[0.0], [0.4], [1.5]], [[1.0], [2.0], [0.2]]]).double().requires_grad_()
    labels, losses = torch.tensor([[0, 0, 1, 1]]), []
    for one, other in product(range(3), repeat=2):
        query = torch.cat([first[torch.arange(3) != one], second[torch.arange(3) != other]])
        episode = Episode(torch.stack([first[one], second[other]])[None], torch.tensor([[0, 1]]), query[None], 2)
        losses.append(built(ProtoNet).loss(episode, labels))
    exact, drawn = torch.stack(losses).mean(), built(ProtoNet, splits=50_000).loss(episode, labels)
    assert abs(losses[-1] - exact) > 0.2  # so the episode's own split would not pass
    torch.testing.assert_close(drawn, exact, atol=0.02, rtol=0)
    gradients = (torch.autograd.grad(loss, examples, retain_graph=True) for loss in (drawn, exact))
    torch.testing.assert_close(*gradients, atol=0.02, rtol=0)


def test_matching_takes_the_softmax_over_examples_and_then_sums_by_class():
    episode = hand_episode(support=[[3, 0], [0, 2], [-1, 0]], labels=[0, 1, 0], query=[[7, 0]])
    total = math.e + 1 + 1 / math.e  # the cosines are 1, 0 and -1
    assert_close(built(MatchingNet, scale=1)(episode).exp(), [[[(math.e + 1 / math.e) / total, 1 / total]]])


def test_matching_with_full_context_agrees_with_a_loop_over_examples():
    method = built(MatchingNet, features=4, scale=3, fce=True, fce_steps=2)
    episode, _ = random_episode(4)

    def lstm(weights, suffix, inputs, hidden, cell):
        w_in, w_hidden, b_in, b_hidden = (
            getattr(weights, name + suffix) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        enter, keep, new, leave = (w_in @ inputs + w_hidden @ hidden + b_in + b_hidden).chunk(4)
        cell = keep.sigmoid() * cell + enter.sigmoid() * new.tanh()
        return leave.sigmoid() * cell.tanh(), cell

    expected = torch.zeros(2, 6, 3, dtype=torch.float64)
    for task, number in product(range(2), range(6)):
        support, query = episode.support[task], episode.query[task, number]
        context = support.clone()
        for suffix, order in (("_l0", range(6)), ("_l0_reverse", range(5, -1, -1))):
            hidden = cell = torch.zeros_like(query)
            for place in order:
                hidden, cell = lstm(method.support_lstm, suffix, support[place], hidden, cell)
                context[place] += hidden
        hidden, cell = query, torch.zeros_like(query)
        for _ in range(2):
            read = (context @ hidden).softmax(0) @ context
            output, cell = lstm(method.query_cell, "", torch.cat([query, read]), hidden, cell)
            hidden = output + query
        attention = (3 * F.cosine_similarity(hidden[None], context)).softmax(0)
        expected[task, number].index_add_(0, episode.support_labels[task], attention)
    assert_close(method(episode).exp(), expected)


def test_siamese_scores_a_class_by_its_best_pair_and_weighs_same_and_different_equally():
    method = built(Siamese, nearest=True)
    method.verifier.weight.data, method.verifier.bias.data = torch.tensor([[-1.0, -2.0]]), torch.tensor([3.0])
    method.double()
    episode = hand_episode(support=[[1, 1], [4, 0], [0, -1]], labels=[0, 1, 0], query=[[0, 0]])
    assert_close(method(episode), [[[1, -1]]])  # the pairs' logits are 0, -1 and 1

    same, different = (math.log(2) + math.log1p(math.exp(-1))) / 2, math.log1p(math.exp(-1))
    assert_close(method.loss(episode, torch.tensor([[0]])), (same + different) / 2)


def test_triplet_takes_the_nearest_example_at_unit_length():
    episode = hand_episode(support=[[0, 9], [-2, 0], [5, 0]], labels=[0, 1, 0], query=[[3, 0]])
    assert_close(built(Triplet)(episode), [[[0, -4]]])


@pytest.mark.parametrize("shot", [1, 3])
def test_triplet_loss_agrees_with_a_loop_over_triplets(shot):
    episode, labels = random_episode(4, shot=shot)
    means = []
    for task in range(2):
        support = list(zip(F.normalize(episode.support[task]), episode.support_labels[task], strict=True))
        hinges = [
            (anchor - positive).square().sum() + 0.5 - (anchor - negative).square().sum()
            for anchor, label in zip(F.normalize(episode.query[task]), labels[task], strict=True)
            for (positive, positive_label), (negative, negative_label) in product(support, support)
            if positive_label == label != negative_label
        ]
        assert min(hinges) < 0 < max(hinges)
        means.append(torch.stack([hinge for hinge in hinges if hinge > 0]).mean())
    assert_close(built(Triplet, features=4, margin=0.5).loss(episode, labels), sum(means) / 2)


def test_triplet_loss_is_zero_once_every_margin_holds():
    episode = hand_episode(support=[[1, 0], [0, 1]], labels=[0, 1], query=[[1, 0]])
    assert built(Triplet).loss(episode, torch.tensor([[0]])) == 0
