"""The fine-tuning family against plain loops with torch.optim."""

import copy

import pytest
import torch
from torch.nn import functional as F

from fewshot.backbones.conv4 import Conv4
from fewshot.methods.base import Setup
from fewshot.methods.finetune.finetune import Finetune
from fewshot.methods.finetune.heads import random_weight
from fewshot.methods.finetune.prototypes import Prototypes
from fewshot.methods.inner_loop import minibatches
from tests.support import Unchanged, assert_close, hand_episode, random_episode

SETUP = Setup((4,), way=3, train_classes=7)
HEADS = {
    "linear": lambda x, weight, other: x @ weight.T + other,
    "cosine": lambda x, weight, other: 5 * F.cosine_similarity(x[:, None], weight, dim=-1) + other,
    "cosine_with_length": lambda x, weight, other: 5 * F.cosine_similarity(x[:, None], weight, dim=-1) * other,
}


def unit_means(features, labels):
    return F.normalize(torch.stack([features[labels == label].mean(0) for label in range(3)])).detach()


def test_prototypes_is_the_cosine_to_each_class_mean():
    episode = hand_episode(support=[[6, 0], [0, -2], [0, 8]], labels=[0, 1, 0], query=[[0, 7]])
    assert_close(Prototypes(Unchanged(), Setup((2,), 2, 2))(episode), [[[0.8, -1]]])


def test_pretraining_is_cross_entropy_over_all_training_classes():
    method = Prototypes(Unchanged(), SETUP).double()
    batch, labels = random_episode(4, tasks=1, way=7, shot=0)
    logits = batch.query[0] @ method.pretraining["weight"].T + method.pretraining["bias"]
    assert_close(method.loss(batch, labels), F.cross_entropy(logits, labels[0]))


@pytest.mark.parametrize("entropy", [0, 0.5])
@pytest.mark.parametrize("classifier", HEADS)
def test_fitting_from_the_class_means_agrees_with_a_plain_loop(classifier, entropy):
    method = Finetune(
        Unchanged(), SETUP, classifier=classifier, scale=5, entropy=entropy, inner_epochs=4, inner_lr=0.05
    )
    episode, _ = random_episode(4)
    for task, logits in enumerate(method.eval()(episode)):
        support, labels, query = episode.support[task], episode.support_labels[task], episode.query[task]
        other = torch.full([3], classifier == "cosine_with_length", dtype=torch.float64)
        head = [unit_means(support, labels).requires_grad_(), other.requires_grad_()]
        optimizer = torch.optim.Adam(head, 0.05)
        for _ in range(4):
            optimizer.zero_grad()
            doubt = torch.distributions.Categorical(logits=HEADS[classifier](query, *head)).entropy().mean()
            (F.cross_entropy(HEADS[classifier](support, *head), labels) + entropy * doubt).backward()
            optimizer.step()
        assert_close(logits, HEADS[classifier](query, *head))


def test_the_baseline_agrees_with_epochs_of_dampened_sgd():
    options = {"inner_optimizer": "sgd", "inner_lr": 0.1, "inner_dampening": 0.9, "inner_weight_decay": 0.01}
    method = Finetune(Unchanged(), SETUP, init="random", inner_epochs=3, inner_batch=4, **options)
    episode, _ = random_episode(4, tasks=1)
    layer = torch.nn.Linear(4, 3)
    layer.load_state_dict({"weight": random_weight(3, 4, torch.Generator().manual_seed(0)), "bias": torch.zeros(3)})
    optimizer = torch.optim.SGD(layer.double().parameters(), 0.1, 0.9, dampening=0.9, weight_decay=0.01)
    for batch in minibatches(6, 4, steps=6):
        optimizer.zero_grad()
        F.cross_entropy(layer(episode.support[0, batch]), episode.support_labels[0, batch]).backward()
        optimizer.step()
    assert_close(method.eval()(episode)[0], layer(episode.query[0]))


def test_tuning_the_backbone_agrees_with_a_plain_loop_on_running_statistics():
    backbone = Conv4((1, 16, 16), width=4).double()
    backbone(torch.randn(8, 1, 16, 16).double())  # so that the running statistics are not the initial ones
    method = Finetune(backbone, SETUP, tune_backbone=True, inner_epochs=3, inner_optimizer="sgd", inner_lr=0.1).eval()
    episode, _ = random_episode(1, 16, 16)
    for task, logits in enumerate(method(episode)):
        support, labels, body = episode.support[task], episode.support_labels[task], copy.deepcopy(backbone)
        head = [unit_means(body(support), labels).requires_grad_(), torch.zeros(3).double().requires_grad_()]
        optimizer = torch.optim.SGD([*head, *body.parameters()], 0.1, 0.9)
        for _ in range(3):
            optimizer.zero_grad()
            F.cross_entropy(F.linear(body(support), *head), labels).backward()
            optimizer.step()
        assert_close(logits, F.linear(body(episode.query[task]), *head))
