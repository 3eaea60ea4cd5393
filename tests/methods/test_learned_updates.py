"""MAML's relatives, and ridge regression, against plain loops and finite differences."""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import fewshot
from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.coordinatewise import log_and_sign
from fewshot.methods.optimization.anil import ANIL
from fewshot.methods.optimization.maml import MAML
from fewshot.methods.optimization.meta_lstm import MetaLSTM
from fewshot.methods.optimization.meta_sgd import MetaSGD
from fewshot.methods.optimization.r2d2 import R2D2, random_first_shots
from tests.methods.plain import (
    IMAGE,
    assert_gradient_matches_finite_differences,
    built,
    encoded,
    fitted,
    tasks_of,
    torchs_cell,
)
from tests.support import TINY, Unchanged, assert_close, before_step, random_episode


def step_by_rates(network, support, labels, rates):
    moving = [p for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear) for p in m.parameters()]
    gradients = torch.autograd.grad(F.cross_entropy(network(support), labels), moving)
    for weight, rate, gradient in zip(moving, rates, gradients, strict=True):
        weight.data -= rate.detach() * gradient


def test_meta_sgd_steps_each_weight_at_its_own_rate_of_either_sign():
    method, network = built(MetaSGD, inner_steps=2)
    assert [rate.shape for rate in method.rates] == [weight.shape for weight in method.outside_norms().values()]
    for rate in method.rates:
        rate.data.normal_(0, 0.1)
    episode, query_labels = random_episode(*IMAGE)
    for logits, (support, labels, query) in zip(method(episode), tasks_of(episode), strict=True):
        adapted = copy.deepcopy(network)
        for _ in range(2):
            step_by_rates(adapted, support, labels, method.rates)
        assert_close(logits, adapted(query))
    assert_gradient_matches_finite_differences(method, episode, query_labels)


@pytest.mark.parametrize(
    ("progress", "weights"), [(0, [1 / 3] * 3), (0.1, [1 / 6, 1 / 6, 2 / 3]), (0.9, [0.01, 0.01, 0.98])]
)
def test_maml_pp_has_a_rate_for_each_layer_and_step_and_a_loss_at_every_step(progress, weights):
    options = {"learned_rates": True, "step_losses": True, "step_losses_fade": 0.2}
    method, network = built(MAML, inner_steps=3, test_inner_steps=4, **options)
    method.rates.data.uniform_(0, 0.2)
    method.before_training_step(progress)
    (episode, query_labels), loss, tested = random_episode(*IMAGE), 0, []
    for (support, labels, query), answers in zip(tasks_of(episode), query_labels, strict=True):
        adapted = copy.deepcopy(network)
        for rates, weight in zip(method.rates, weights, strict=True):
            step_by_rates(adapted, support, labels, rates)
            loss += weight * F.cross_entropy(adapted(query), answers) / 2
        step_by_rates(adapted, support, labels, method.rates[-1])
        tested.append(adapted(query))
    assert_close(method.loss(episode, query_labels), loss)
    assert_close(method.eval()(episode), torch.stack(tested))
    assert_gradient_matches_finite_differences(method.train(), episode, query_labels)


def test_maml_pp_has_a_batch_norm_for_each_step():
    method, network = built(MAML, inner_steps=2, test_inner_steps=3, inner_lr=0.1, step_norms=True, step_losses=True)
    for changes in method.norm_changes:
        changes.data.normal_(0, 0.3)
    (episode, query_labels), loss, tested = random_episode(*IMAGE), 0, []
    for (support, labels, query), answers in zip(tasks_of(episode), query_labels, strict=True):
        adapted = copy.deepcopy(network)
        for row, weight in ((0, 0.5), (1, 0.5), (1, 0)):
            for name, changes in zip(method.varied_by_step, method.norm_changes, strict=True):
                own = name.replace("backbone", "0")
                adapted.get_parameter(own).data = network.get_parameter(own).data + changes.data[row]
            step_by_rates(adapted, support, labels, torch.full((6,), 0.1, dtype=torch.float64))
            loss += weight * F.cross_entropy(adapted(query), answers) / 2
        tested.append(adapted(query))
    assert len(method.norm_changes) == 8
    assert_close(method.loss(episode, query_labels), loss)
    assert_close(method.eval()(episode), torch.stack(tested))
    assert_gradient_matches_finite_differences(method.train(), episode, query_labels)


def test_training_fades_the_early_losses_and_learned_rates_are_not_a_test_option(refused):
    seen = []
    with before_step(4, lambda trainer: seen.extend(trainer.method.step_weights.tolist())):
        fewshot.train(*TINY, "method=maml_pp", "method.step_losses_fade=1", "run_dir=run")
    assert seen == [0.25, 0.75]  # at the fourth of six steps
    assert "fixed by the run" in refused("eval", "run=run", "method.inner_lr=0.1")
    assert "no effect" in refused("train", *TINY, "method=maml", "method.step_losses_fade=1")


def test_anil_runs_the_body_once_and_fits_the_head_alone():
    method, network = built(ANIL, inner_steps=2, test_inner_steps=3, inner_lr=0.3)
    (episode, query_labels), passes = random_episode(*IMAGE), []
    method.backbone.register_forward_hook(lambda _, inputs, output: passes.append(len(output)))
    all_logits, body = method.eval()(episode), network[0].eval()
    assert passes == [24]
    for logits, (support, labels, query) in zip(all_logits, tasks_of(episode), strict=True):
        head = copy.deepcopy(network[1])
        fitted(head, torch.optim.SGD(head.parameters(), 0.3), body(support).detach(), labels, [slice(None)] * 3)
        assert_close(logits, head(body(query)))
    assert_gradient_matches_finite_differences(method.train(), episode, query_labels)


@pytest.mark.parametrize("features", [2, 20])
def test_r2d2_in_the_dual_form_is_ridge_regression_in_the_primal(features):
    method = R2D2(Unchanged(), Setup((features,), 3, 3), penalty=1, scale=1, penalty_per_example=False).double()
    method.log_penalty.data -= math.log(2)
    method.log_scale.data += math.log(2)
    episode, query_labels = random_episode(features)
    for logits, (support, labels, query) in zip(method(episode), tasks_of(episode), strict=True):
        x, x_query = (np.hstack([each, np.ones((6, 1))]) for each in (support, query))
        weights = np.linalg.inv(x.T @ x + 0.5 * np.eye(features + 1)) @ x.T @ np.eye(3)[labels]
        assert_close(logits, 2 * x_query @ weights)
    assert_gradient_matches_finite_differences(method, episode, query_labels)


def test_r2d2_with_a_penalty_per_example_divides_features_and_labels_by_the_root_of_their_number():
    method = R2D2(Unchanged(), Setup((4,), 3, 3), penalty=1, scale=1, penalty_per_example=True).double()
    episode, _ = random_episode(4)
    for logits, (support, labels, query) in zip(method(episode), tasks_of(episode), strict=True):
        x, x_query = (np.hstack([each, np.ones((6, 1))]) for each in (support, query))
        x, y = x / 6**0.5, np.eye(3)[labels] / 6**0.5
        assert_close(logits, x_query @ x.T @ np.linalg.inv(x @ x.T + np.eye(6)) @ y)


def test_r2d2_with_random_shots_is_r2d2_on_a_smaller_support_set_and_more_queries():
    options = {"penalty": 0.3, "scale": 2.0, "penalty_per_example": True, "label_smoothing": 0.1}
    plain, method = (R2D2(Unchanged(), Setup((4,), 3, 3), random_shots=on, **options).double() for on in (False, True))
    episode, query_labels = random_episode(4, tasks=40, shot=4)
    torch.manual_seed(1)
    marks, losses = random_first_shots(episode), []
    for (support, labels, query), answers, kept in zip(tasks_of(episode), query_labels, marks, strict=True):
        assert len(labels[kept].bincount(minlength=3).unique()) == 1
        smaller = Episode(support[None, kept], labels[None, kept], torch.cat([support[~kept], query])[None], 3)
        losses.append(F.cross_entropy(plain(smaller)[0], torch.cat([labels[~kept], answers]), label_smoothing=0.1))
    assert set(marks.sum(1).tolist()) == {3, 6, 9, 12}
    torch.manual_seed(1)
    assert_close(method.loss(episode, query_labels), torch.stack(losses).mean())


def test_r2d2_can_hold_its_penalty_and_learn_the_scale_itself():
    options = {"penalty": 0.5, "scale": 0.25}
    method = R2D2(Unchanged(), Setup((4,), 3, 3), learned_penalty=False, linear_scale=True, **options).double()
    by_logarithm, tasks = R2D2(Unchanged(), Setup((4,), 3, 3), **options).double(), random_episode(4)
    (method.loss(*tasks) + by_logarithm.loss(*tasks)).backward()
    assert method.log_penalty.grad is None
    assert method.scale.grad.item() == pytest.approx(by_logarithm.log_scale.grad.item() / 0.25, rel=1e-5)


def test_the_encoding_of_gradients_on_both_sides_of_its_threshold():
    values = torch.tensor([math.e**5, -1.0, -(math.e**-11), 0.0], dtype=torch.float64)
    assert_close(log_and_sign(values, 10), [[0.5, 1], [0, -1], [-1, -1 / math.e], [-1, 0]])


def test_meta_lstm_agrees_with_torchs_lstm_run_on_each_coordinate_in_turn():
    method = MetaLSTM(Unchanged(), Setup((2,), 3, 3), inner_steps=3, units=4).double()
    for parameter in method.parameters():
        parameter.data.normal_(0, 0.5)
    (episode, _), cell = random_episode(2), torchs_cell(method.cell)

    def gate(layer, *inputs):
        return torch.hstack([layer.of_output, layer.of_weight, layer.of_previous]) @ torch.hstack(inputs) + layer.bias

    for logits, (support, labels, query) in zip(method(episode), tasks_of(episode), strict=True):
        head, zero = copy.deepcopy(method.head), torch.zeros((), dtype=torch.float64)
        states = [(None, zero, zero)] * 9
        for _ in range(3):
            loss, weights = F.cross_entropy(head(support), labels), parameters_to_vector(head.parameters()).detach()
            for place, slope in enumerate(parameters_to_vector(torch.autograd.grad(loss, list(head.parameters())))):
                state, f, i = states[place]
                state = cell(torch.cat([encoded(loss.item(), 10), encoded(slope.item(), 10)]), state)
                f, i = (
                    gate(method.forget_gate, state[0], weights[place], f),
                    gate(method.input_gate, state[0], weights[place], i),
                )
                weights[place], states[place] = f.sigmoid() * weights[place] - i.sigmoid() * slope, (state, f, i)
            vector_to_parameters(weights.detach(), head.parameters())
        assert_close(logits, head(query))


def test_meta_lstm_starts_as_gradient_descent_and_takes_gradients_as_constants():
    method, network = built(MetaLSTM, inner_steps=1, inner_lr=0.2, transductive=True)
    episode, query_labels = random_episode(*IMAGE, tasks=1)
    [(support, labels, query)], kept = tasks_of(episode), 1 / (1 + math.exp(-4.5))
    for gate in (method.forget_gate, method.input_gate):
        for parameter in (gate.of_output, gate.of_weight):
            parameter.data.zero_()
    fitted(
        network,
        torch.optim.SGD(network.parameters(), 0.2, weight_decay=(1 - kept) / 0.2),
        support,
        labels,
        [slice(None)],
    )
    F.cross_entropy(network(query), query_labels[0]).backward()
    method.loss(episode, query_labels).backward()
    for ours, plain in zip(method.weights().values(), network.parameters(), strict=True):
        assert_close(ours.grad, kept * plain.grad)


def test_meta_lstm_can_divide_the_gradient_by_the_number_of_examples():
    method, network = built(MetaLSTM, inner_steps=1, inner_lr=0.5, divided_gradient=True, transductive=True)
    for parameter in (*method.forget_gate.parameters(), *method.input_gate.parameters()):
        parameter.data.zero_()
    method.forget_gate.bias.data.fill_(50)
    episode, _ = random_episode(*IMAGE, tasks=1)
    fitted(
        network,
        torch.optim.SGD(network.parameters(), 0.5 / 6),
        episode.support[0],
        episode.support_labels[0],
        [slice(None)],
    )
    assert_close(method(episode)[0], network(episode.query[0]))


def test_meta_lstm_refuses_a_network_too_large_for_it(refused):
    words = ("method=meta_lstm", "backbone=resnet12", "method.units=40", "backbone.widths=[8,8,8,700]")
    assert "smaller backbone" in refused("train", *(word for word in TINY if "width" not in word), *words)
