"""The forms that ProtoNet and Matching Networks have in others' published reruns."""

import math

import torch

from fewshot.methods.base import Setup
from fewshot.methods.metric.matching import MatchingNet
from fewshot.methods.metric.protonet import ProtoNet
from tests.support import Unchanged, assert_close, hand_episode

SETUP = Setup((2,), way=2, train_classes=2)


def test_protonets_learned_scale_multiplies_the_mean_squared_difference():
    method = ProtoNet(Unchanged(), SETUP, learned_scale=True).double()
    logits = method(hand_episode(support=[[1, 0], [5, 5]], labels=[0, 1], query=[[1, 2]]))
    logits.sum().backward()
    assert_close(logits, [[[-2, -12.5]]])
    assert_close(method.scale.grad, -14.5)


def test_protonets_smoothing_gives_each_class_its_share_of_the_label():
    episode = hand_episode(support=[[0, 0], [1, 1]], labels=[0, 1], query=[[0, 0]])
    loss = ProtoNet(Unchanged(), SETUP, label_smoothing=0.2).loss(episode, torch.tensor([[0]]))
    assert_close(loss, math.log1p(math.exp(-2)) + 0.1 * 2)


def test_summed_cosines_are_the_logits_and_favour_no_larger_class():
    method = MatchingNet(Unchanged(), SETUP, scale=1, summed_cosines=True)
    equal = hand_episode(support=[[2, 0], [3, 4], [0, 1], [-4, 3]], labels=[0, 0, 1, 1], query=[[1, 0]])
    assert_close(method(equal), [[[1.6, -0.8]]])
    unequal = hand_episode(support=[[3, 4]] * 4, labels=[0, 0, 0, 1], query=[[1, 0]])
    torch.testing.assert_close(*method(unequal)[0, 0])
