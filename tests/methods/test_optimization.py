"""MAML and Reptile against finite differences and plain loops."""

import copy
import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fewshot.backbones.base import Backbone
from fewshot.backbones.conv4 import Conv4, StridedConv4
from fewshot.data.sampling import EpisodeSpec
from fewshot.engine.evaluator import evaluate
from fewshot.methods.base import Setup
from fewshot.methods.inner_loop import minibatches
from fewshot.methods.optimization.maml import MAML
from fewshot.methods.optimization.reptile import Reptile
from tests.methods.plain import IMAGE, assert_gradient_matches_finite_differences, built, fitted, tasks_of
from tests.support import TINY, Unchanged, assert_close, experiment_of, hand_episode, random_episode


def after_maml_steps(network, support, labels, steps):
    network = copy.deepcopy(network)
    moving = [p for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear) for p in m.parameters()]
    return fitted(network, torch.optim.SGD(moving, 0.1), support, labels, [slice(None)] * steps)


@pytest.mark.parametrize("first_order", [False, True])
def test_maml_gradient_of_a_hand_derived_case(first_order):
    # Two classes and x = 1. With u the gap between their logits, which starts at 0, the support loss is
    # softplus(-u). Four parameters enter u, so a step at rate 1/4 gives u' = u + sigmoid(-u) = 1/2,
    # and du'/du = 1 - 1/4. The query is of the other class, so its loss is softplus(u').
    method = MAML(Unchanged(), Setup((1,), 2, 2), inner_steps=1, inner_lr=0.25, zero_head=True, first_order=first_order)
    episode = hand_episode(support=[[1]], labels=[0], query=[[1]])
    loss = method.double().loss(episode, torch.tensor([[1]]))
    loss.backward()
    slope = (1 if first_order else 0.75) / (1 + math.exp(-0.5))
    assert_close(loss, math.log1p(math.exp(0.5)))
    assert_close(method.head.weight.grad, [[slope], [-slope]])


@pytest.mark.parametrize("backbone", [StridedConv4, Conv4])
@pytest.mark.parametrize("transductive", [True, False])
def test_second_order_maml_matches_finite_differences(backbone, transductive):
    method, _ = built(MAML, backbone, inner_steps=2, inner_lr=0.1, transductive=transductive)
    assert_gradient_matches_finite_differences(method, *random_episode(*IMAGE))


def test_second_order_maml_with_frozen_unused_shared_and_attention_parameters():
    class Awkward(Backbone):
        def __init__(self):
            super().__init__()
            self.frozen, self.unused = nn.Linear(4, 4).requires_grad_(False), nn.Linear(4, 4)
            self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
            self.shared = self.shared_again = nn.Linear(4, 4)

        def forward(self, inputs):
            tokens = self.shared(self.frozen(inputs))
            tokens = self.attention(tokens, tokens, tokens, need_weights=False)[0]
            return self.shared_again(tokens).mean(1)

    method = MAML(Awkward(), Setup((4,), 3, 3), inner_steps=2, inner_lr=0.5).double()
    assert_gradient_matches_finite_differences(method, *random_episode(5, 4))


def test_first_order_maml_takes_the_gradient_at_the_adapted_weights():
    method, network = built(MAML, inner_steps=2, inner_lr=0.1, first_order=True)
    episode, query_labels = random_episode(*IMAGE)
    method.loss(episode, query_labels).backward()
    expected = 0
    for (support, labels, query), answers in zip(tasks_of(episode), query_labels, strict=True):
        adapted = after_maml_steps(network, support, labels, 2)
        F.cross_entropy(adapted(query), answers).backward()
        expected += parameters_to_vector(parameter.grad for parameter in adapted.parameters()) / 2
    assert_close(parameters_to_vector(parameter.grad for parameter in method.parameters()), expected)


@pytest.mark.parametrize("transductive", [True, False])
def test_maml_at_test_agrees_with_a_plain_loop(transductive):
    method, network = built(MAML, inner_steps=1, test_inner_steps=3, inner_lr=0.1, transductive=transductive)
    episode, _ = random_episode(*IMAGE)
    for logits, (support, labels, query) in zip(method.eval()(episode), tasks_of(episode), strict=True):
        adapted = after_maml_steps(network, support, labels, 3)
        if not transductive:
            hidden = support
            for convolution, norm, activation in adapted[0].blocks:
                hidden = convolution(hidden)
                norm.running_var, norm.running_mean = torch.var_mean(hidden.detach(), (0, 2, 3), correction=0)
                hidden = activation(norm.eval()(hidden))
        assert_close(logits, adapted(query))


def test_maml_without_steps_scores_chance():
    experiment = experiment_of(*TINY, "method=maml", "method.test_inner_steps=0", "method.zero_head=false")
    [score] = evaluate(
        experiment.method, experiment.loader, experiment.data.splits["test"], [EpisodeSpec(5, 1, 3)], 400, 0
    )
    assert score.value == pytest.approx(0.2, abs=0.025)


def test_reptile_agrees_with_a_plain_loop_whose_adam_carries_over():
    method, network = built(Reptile, inner_steps=3, inner_batch=4, inner_lr=0.01, inner_reduction="mean")
    outer, inner = torch.optim.SGD(method.parameters(), 0.5), torch.optim.Adam(network.parameters(), 0.01, (0.0, 0.999))
    for _ in range(2):
        episode, no_labels = random_episode(*IMAGE, tasks=1, shot=3, query=0)
        outer.zero_grad()
        method.loss(episode, no_labels).backward()
        outer.step()

        start = parameters_to_vector(network.parameters()).detach()
        fitted(network, inner, episode.support[0], episode.support_labels[0], minibatches(9, 4, 3, full=True))
        vector_to_parameters(start.lerp(parameters_to_vector(network.parameters()).detach(), 0.5), network.parameters())
        assert_close(parameters_to_vector(method.parameters()), parameters_to_vector(network.parameters()))


@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_reptile_carries_the_moments_of_its_training_batches_into_the_smaller_ones_at_test(reduction):
    options = {"inner_steps": 3, "inner_batch": 6, "test_inner_steps": 2, "test_inner_batch": 3}
    method, network = built(Reptile, **options, inner_lr=0.01, inner_reduction=reduction)
    inner, start = torch.optim.Adam(network.parameters(), 0.01, (0.0, 0.999)), copy.deepcopy(network.state_dict())
    episode, labels = random_episode(*IMAGE, tasks=1, shot=3)
    method.loss(episode, labels)
    for size, steps in ((6, 3), (3, 2)):
        network.load_state_dict(start)
        for batch in minibatches(9, size, steps, full=True):
            inner.zero_grad()
            logits = network(episode.support[0, batch])
            torch.nn.functional.cross_entropy(logits, episode.support_labels[0, batch], reduction=reduction).backward()
            inner.step()
    assert_close(method(episode)[0], network(episode.query[0]))


def test_from_a_head_at_zero_reptiles_first_step_moves_the_head_alone_and_by_the_inner_rate():
    method, _ = built(Reptile, inner_steps=1, inner_batch=9, inner_lr=0.01, zero_head=True)
    method.loss(*random_episode(*IMAGE, tasks=1, shot=3, query=0)).backward()
    assert not any(parameter.grad.any() for parameter in method.backbone.parameters())
    assert method.head.weight.grad.abs().max().item() == pytest.approx(0.01)


def test_reptile_pulls_towards_the_mean_of_its_tasks():
    method, network = built(Reptile, inner_steps=2, inner_batch=6, inner_lr=0.01, inner_reduction="mean")
    episode, no_labels = random_episode(*IMAGE, query=0)
    method.loss(episode, no_labels).backward()
    ends = []
    for support, labels, _ in tasks_of(episode):
        own = copy.deepcopy(network)
        fitted(own, torch.optim.Adam(own.parameters(), 0.01, (0.0, 0.999)), support, labels, [slice(None)] * 2)
        ends.append(parameters_to_vector(own.parameters()))
    gradient = parameters_to_vector(parameter.grad for parameter in method.parameters())
    assert_close(gradient, parameters_to_vector(network.parameters()) - sum(ends) / 2)


def test_inductive_reptile_puts_each_query_alone_beside_the_support_set():
    method, network = built(Reptile, test_inner_steps=0, transductive=False)
    episode, _ = random_episode(*IMAGE, query=7)
    for logits, (support, _, queries) in zip(method.eval()(episode), tasks_of(episode), strict=True):
        assert_close(logits, torch.stack([network(torch.cat([support, query[None]]))[-1] for query in queries]))


@pytest.mark.parametrize("cls", [MAML, Reptile])
@pytest.mark.parametrize(("start", "deviation"), [("xavier", math.sqrt(2 / 805)), ("normal", 1)])
def test_the_head_starts_as_the_authors_do(cls, start, deviation):
    head = cls(Unchanged(), Setup((800,), 5, 5), head_start=start).head
    assert head.weight.std().item() == pytest.approx(deviation, rel=0.05)
    assert not head.bias.any()


def test_without_norm_scales_maml_trains_only_the_shifts():
    method, _ = built(MAML, inner_steps=1, norm_scales=False)
    method.loss(*random_episode(*IMAGE)).backward()
    for _, norm, _ in method.backbone.blocks:
        assert norm.weight.grad is None
        assert norm.bias.grad.any()
