import math

import pytest
import torch

from fewshot.data.episode import Episode
from fewshot.methods import ALE, OutputCodes
from fewshot.methods.base import Setup
from fewshot.methods.zero_shot.attributes import Attributes
from fewshot.methods.zero_shot.conse import ConSE
from fewshot.methods.zero_shot.devise import DeViSE
from tests.support import Unchanged, assert_close

CROSS = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]]


def episode_of(features, class_vectors):
    query, vectors = (torch.tensor([values], dtype=torch.float64) for values in (features, class_vectors))
    return Episode(query[:, :0], torch.zeros(1, 0, dtype=torch.int64), query, len(class_vectors), vectors)


def after_a_batch(cls, features, seen, labels, **options):
    """The method, whose one layer passes the features on, and its loss."""
    setup = Setup((len(features[0]),), way=2, train_classes=len(seen), vector_size=len(seen[0]))
    method = cls(Unchanged(), setup, **options).double()
    [layer] = [module for module in method.modules() if isinstance(module, torch.nn.Linear)]
    torch.nn.init.eye_(layer.weight)
    torch.nn.init.zeros_(layer.bias)
    return method, lambda: method.loss(episode_of(features, seen), torch.tensor([labels]))


def test_attributes_by_hand():
    # The image has the attributes with the probabilities 0.8, 0.5 and 0.9. All seen classes have the third.
    logits, seen = [[math.log(4), 0.0, math.log(9)]], [[1, 0, 1], [0, 0, 1], [0, 1, 1], [0, 1, 1]]
    method, loss = after_a_batch(Attributes, logits, seen, [0])
    assert_close(loss(), -math.log(0.8 * 0.5 * 0.9) / 3)
    ratios = method(episode_of(logits, [[1, 1, 0], [0, 0, 1]])).exp()
    assert_close(ratios, [[[0.8 / 0.25 * 0.5 / 0.5, 0.2 / 0.75 * 0.5 / 0.5]]])


@pytest.mark.parametrize("learn_class_map", [False, True])
def test_devise_by_hand(learn_class_map):
    # Against the cross, the cosines are 0.6, 0.8, -0.6, -0.8 for the first two images and 1, 0, -1, 0 for the third.
    images, shifted = [[3.0, 4.0], [3.0, 4.0], [2.0, 0.0]], [[x + 5, y] for x, y in CROSS]
    method, loss = after_a_batch(DeViSE, images, shifted, [0, 1, 0], margin=0.3, learn_class_map=learn_class_map)
    method.before_training_step(0.5)
    assert_close(loss(), ((0.3 - 0.6 + 0.8) + (0.3 - 0.8 + 0.6) + 0) / 3)
    assert_close(method(episode_of(images[:1], [[8, 4], [5, -2]])), [[[1, -0.8]]])
    hinge = loss()
    method.before_training_step(0.25)
    softmax = torch.nn.functional.cross_entropy(16 * method(episode_of(images, shifted))[0], torch.tensor([0, 1, 0]))
    assert_close(loss(), hinge + softmax / 2)


def test_conse_by_hand():
    logits = [[math.log(p) for p in (0.3, 0.4, 0.2, 0.1)]]
    for top, mixed in ((1, [0, 1]), (2, [0.6, 0.8]), (9, [0.1 / 0.1**0.5, 0.3 / 0.1**0.5])):
        method, loss = after_a_batch(ConSE, logits, CROSS, [2], top=top)
        assert_close(loss(), -math.log(0.2))
        assert_close(method(episode_of(logits, [[2, 0], [0, 3]])), [[mixed]])


def test_ale_weights_the_hinge_by_the_rank():
    # At length 10 the scores are 10 * (0.6, 0.8, -0.6, -0.8). Two wrong classes come within 1 of the third.
    method = ALE(Unchanged(), Setup((2,), way=2, train_classes=4, vector_size=2)).double()
    torch.nn.init.eye_(method.compatibility.weight)
    assert_close(method.loss(episode_of([[3, 4]], CROSS), torch.tensor([[2]])), (1 + 1 / 2) * (13 + 15) / 2)


def test_output_codes_are_at_rest_at_the_closed_form_of_ridge_regression():
    features, labels = torch.nn.functional.normalize(torch.randn(12, 2).double()), [0, 1, 2, 3] * 3
    method, loss = after_a_batch(OutputCodes, features.tolist(), CROSS, labels, penalty=0.1)
    centred = features - features.mean(0)
    weight = torch.linalg.solve(
        centred.T @ centred + 1.2 * torch.eye(2), centred.T @ torch.tensor(CROSS).double()[labels]
    ).T
    method.regression.weight.data, method.regression.bias.data = weight, -weight @ features.mean(0)
    assert max(each.abs().max() for each in torch.autograd.grad(loss(), list(method.parameters()))) < 1e-7
