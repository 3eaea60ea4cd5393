"""Plain forms of what the gradient-based methods do, to compare them with."""

import copy
import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fewshot.backbones.conv4 import StridedConv4
from fewshot.methods.base import Setup

IMAGE = (1, 16, 16)


def built(cls, backbone=StridedConv4, **options):
    """The method, and the same network as ordinary modules with ordinary batch norm."""
    body = backbone(IMAGE, width=3).double()
    plain_body = copy.deepcopy(body)
    method = cls(body, Setup((3,), way=3, train_classes=3), **options).double()
    return method, nn.Sequential(plain_body, copy.deepcopy(method.head))


def tasks_of(episode):
    return zip(episode.support, episode.support_labels, episode.query, strict=True)


def fitted(network, optimizer, support, labels, batches):
    for batch in batches:
        network.zero_grad()
        F.cross_entropy(network(support[batch]), labels[batch]).backward()
        optimizer.step()
    network.zero_grad()
    return network


def assert_gradient_matches_finite_differences(method, episode, labels):
    parameters = [parameter for parameter in method.parameters() if parameter.requires_grad]
    gradients = torch.autograd.grad(method.loss(episode, labels), parameters, materialize_grads=True)
    start = parameters_to_vector(parameters).detach()
    direction, losses = torch.randn_like(start), []
    for sign in (1, -1):
        vector_to_parameters(start + sign * 1e-8 * direction, parameters)
        losses.append(method.loss(episode, labels).item())
    slope = torch.cat([gradient.flatten() for gradient in gradients]) @ direction
    assert slope.item() == pytest.approx((losses[0] - losses[1]) / 2e-8, rel=1e-4)


def encoded(value, p):
    large = abs(value) >= math.exp(-p)
    pair = (math.log(abs(value)) / p, math.copysign(1, value)) if large else (-1, math.exp(p) * value)
    return torch.tensor(pair, dtype=torch.float64)


def torchs_cell(ours):
    units, inputs = ours.of_inputs[0].weight.shape
    cell = nn.LSTMCell(inputs, units).double()
    cell.weight_ih.data = torch.cat([layer.weight for layer in ours.of_inputs]).detach()
    cell.weight_hh.data = torch.cat([layer.weight for layer in ours.of_output]).detach()
    cell.bias_ih.data, cell.bias_hh.data[:] = torch.cat([layer.bias for layer in ours.of_inputs]).detach(), 0
    return cell
