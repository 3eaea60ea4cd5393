"""A class with more examples gets no more weight."""

from dataclasses import replace
from functools import partial
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.finetune.finetune import Finetune
from fewshot.methods.finetune.tim import TIM
from fewshot.methods.finetune.transductive import TransductiveFinetune
from fewshot.methods.geometry import balancing_weights
from fewshot.methods.metric.triplet import Triplet
from fewshot.methods.optimization.anil import ANIL
from fewshot.methods.optimization.leopard import Leopard
from fewshot.methods.optimization.maml import MAML
from fewshot.methods.optimization.meta_lstm import MetaLSTM
from fewshot.methods.optimization.meta_sgd import MetaSGD
from fewshot.methods.optimization.r2d2 import R2D2
from fewshot.methods.optimization.reptile import Reptile
from fewshot.methods.transfer.conservative import Conservative
from tests.support import Unchanged, random_episode

SHOTS = st.lists(st.integers(0, 4), min_size=3, max_size=3).filter(any)
BASELINE = {"init": "random", "inner_batch": 4, "inner_optimizer": "sgd", "inner_lr": 0.01, "inner_dampening": 0.9}


def built(cls, features=4, way=3, **options):
    return cls(Unchanged(), Setup((features,), way, way), **options).double().eval()


def with_shots(shots):
    labels = torch.repeat_interleave(torch.tensor(shots))
    episode, query_labels = random_episode(4, tasks=1, shot=4)
    order = torch.randperm(len(labels))
    return replace(episode, support=episode.support[:, order], support_labels=labels[None, order]), query_labels


@given(SHOTS)
def test_the_weights_of_each_class_add_up_to_the_same_and_at_equal_shots_are_exactly_1(shots):
    labels = torch.repeat_interleave(torch.tensor(shots))
    totals = torch.zeros(3).index_add(0, labels, balancing_weights(labels, 3))
    assert totals.tolist() == pytest.approx([sum(shots) / sum(map(bool, shots)) * bool(shot) for shot in shots])
    assert balancing_weights(torch.arange(7 * max(shots)) % 7, 7).eq(1).all()


@pytest.mark.parametrize(
    "cls",
    [
        *(Finetune, TransductiveFinetune, partial(TIM, inner_steps=20, inner_lr=0.01), Conservative),
        *(ANIL, MAML, MetaSGD, MetaLSTM, partial(Reptile, test_inner_batch=99, test_inner_steps=9)),
        partial(Leopard, hidden=4, size=4, inner_lr=0.1, test_inner_steps=9, test_batch_shots=99),
    ],
    ids=lambda cls: getattr(cls, "func", cls).__name__,
)
@torch.no_grad()
def test_giving_a_classs_examples_five_times_changes_nothing(cls):
    method, (episode, _) = built(cls), with_shots([2, 2, 2])
    places = torch.repeat_interleave(1 + 4 * (episode.support_labels[0] == 0))
    repeated = replace(episode, support=episode.support[:, places], support_labels=episode.support_labels[:, places])
    torch.testing.assert_close(method(repeated), method(episode), rtol=1e-5, atol=1e-5)


@torch.no_grad()
def test_minibatches_of_one_large_class_and_four_small_ones_do_not_teach_the_large_one():
    centres, labels = F.normalize(torch.randn(5, 64)), torch.repeat_interleave(torch.tensor([40, 3, 3, 3, 3]))
    labels, answers = labels[torch.randperm(52)], torch.arange(75) % 5
    support, query = (F.normalize(centres[own] + 0.1 * torch.randn(len(own), 64)).double() for own in (labels, answers))
    method = built(partial(Finetune, inner_epochs=100, **BASELINE), features=64, way=5)
    assert (method(Episode(support[None], labels[None], query[None], 5)).argmax(-1) == answers).sum() >= 70


@torch.no_grad()
def test_r2d2_solves_the_weighted_ridge_regression():
    episode, _ = with_shots([4, 1, 1])
    support, query = (F.pad(each[0], (0, 1), value=1.0) for each in (episode.support, episode.query))
    weighted = support.T * torch.tensor([0.5, 2, 2])[episode.support_labels[0]]
    fitted = torch.linalg.solve(weighted @ support + 50 * torch.eye(5), weighted @ episode.membership()[0].double())
    torch.testing.assert_close(
        built(R2D2, penalty_per_example=False)(episode)[0], 10 * query @ fitted, rtol=1e-5, atol=1e-6
    )


@given(SHOTS)
def test_the_triplet_loss_is_the_mean_over_every_triplet_that_breaks_the_margin(shots):
    episode, query_labels = with_shots(shots)
    distances = torch.cdist(F.normalize(episode.query[0]), F.normalize(episode.support[0])).square().tolist()
    labels = episode.support_labels[0].tolist()
    hinges = [
        row[positive] + 0.2 - row[negative]
        for row, own in zip(distances, query_labels[0].tolist(), strict=True)
        for positive, negative in product(range(len(labels)), repeat=2)
        if labels[positive] == own != labels[negative]
    ]
    broken = [hinge for hinge in hinges if hinge > 0]
    assert built(Triplet).loss(episode, query_labels).item() == pytest.approx(sum(broken) / max(len(broken), 1))
