import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import fewshot
from fewshot.engine.muon import Muon, orthogonalised
from tests.support import TINY, Crash, assert_close, assert_same_run, before_step, crash


def through_singular_values(matrix):
    left, values, right = torch.linalg.svd(matrix / matrix.norm(), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    return left @ values.diag() @ right


@given(st.integers(1, 40), st.integers(1, 40), st.floats(1e-4, 1e4))
def test_strong_and_weak_directions_come_out_alike(rows, columns, size):
    left, _, right = torch.linalg.svd(torch.randn(rows, columns).double(), full_matrices=False)
    strengths = size * torch.logspace(0, -1.5, min(rows, columns)).double()
    outcome = left.T @ orthogonalised(left @ strengths.diag() @ right) @ right.T
    assert_close(outcome, outcome.diag().diag())
    assert 0.65 < outcome.diag().min() <= outcome.diag().max() < 1.25


def test_a_gradient_of_zero_moves_nothing():
    assert not orthogonalised(torch.zeros(3, 4)).any()


@pytest.mark.parametrize("shape", [(32, 4, 3, 3), (50, 32)])
def test_wide_matrices_follow_the_formula_and_the_rest_follows_adamw(shape):
    parameters = [nn.Parameter(torch.randn(size).double()) for size in (shape, (5, 64), (64,), ())]
    expected, *rest = (parameter.detach().clone() for parameter in parameters)
    muon, adamw = Muon(parameters, 0.1, (0.8, 0.999), 0.3), torch.optim.AdamW(rest, 0.1, (0.8, 0.999), weight_decay=0.3)
    velocity = 0
    for _ in range(3):
        for parameter, twin in zip(parameters, (expected, *rest), strict=True):
            parameter.grad = torch.randn_like(parameter)
            twin.grad = parameter.grad.clone()
        muon.step()
        adamw.step()
        velocity = 0.8 * velocity + expected.grad
        ahead = (expected.grad + 0.8 * velocity).flatten(1)
        expected -= 0.1 * (0.2 * max(ahead.shape) ** 0.5 * through_singular_values(ahead).view(shape) + 0.3 * expected)
    for parameter, twin in zip(parameters, (expected, *rest), strict=True):
        assert_close(parameter.detach(), twin)


def test_a_resumed_run_ends_as_an_unbroken_one():
    command = (*TINY, "backbone.width=32", "optimizer.name=muon")
    fewshot.train(*command, "run_dir=unbroken")
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*command, "run_dir=run")
    fewshot.train(*command, "run_dir=run")
    assert_same_run("unbroken", "run")
