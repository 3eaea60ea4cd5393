"""TIM and transductive fine-tuning against their objectives, minimised by torch.optim."""

import copy

import pytest
import torch
from torch import nn
from torch.distributions import Categorical
from torch.nn import functional as F

from fewshot.backbones.conv4 import Conv4
from fewshot.methods.base import Setup
from fewshot.methods.finetune.tim import TIM
from fewshot.methods.finetune.transductive import TransductiveFinetune
from tests.methods.plain import IMAGE, tasks_of
from tests.support import Unchanged, assert_close, random_episode


def means_of(features, labels):
    return torch.stack([features[labels == label].mean(0) for label in range(3)]).detach()


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def test_tim_maximises_the_information_between_queries_and_their_predictions():
    options = {"scale": 4, "support_weight": 0.2, "entropy": 0.3, "balance": 0.7, "inner_steps": 6, "inner_lr": 0.05}
    method, (episode, _) = TIM(Unchanged(), Setup((5,), 3, 3), **options).double().eval(), random_episode(5)
    for logits, (support, labels, query) in zip(method(episode), tasks_of(episode), strict=True):
        support, query = F.normalize(support), F.normalize(query)
        weight = nn.Parameter(means_of(support, labels))
        optimizer = torch.optim.Adam([weight], 0.05)
        for _ in range(7):
            of_support, of_query = (-2 * (z[:, None] - weight).square().sum(-1) for z in (support, query))
            p = of_query.softmax(-1)
            information = 0.7 * Categorical(p.mean(0)).entropy() - 0.3 * Categorical(p).entropy().mean()
            descend(optimizer, 0.2 * F.cross_entropy(of_support, labels) - information)
        assert_close(logits.softmax(-1), p)  # taken before the seventh step


@pytest.mark.parametrize("tune_backbone", [False, True])
@pytest.mark.parametrize("on_logits", [False, True])
def test_transductive_finetune_starts_from_the_support_and_takes_turns(on_logits, tune_backbone):
    options = {"on_logits": on_logits, "tune_backbone": tune_backbone, "scale": 3, "inner_epochs": 2, "inner_lr": 0.01}
    method = TransductiveFinetune(Conv4(IMAGE, width=6), Setup((6,), 3, 7), **options).double().eval()
    episode, _ = random_episode(*IMAGE)
    with torch.no_grad():
        all_logits = method(episode)
    for logits, (support, labels, query) in zip(all_logits, tasks_of(episode), strict=True):
        body = nn.Sequential(copy.deepcopy(method.backbone))
        if on_logits:
            body.extend([nn.Linear(6, 7).double(), nn.ReLU()])[1].load_state_dict(dict(method.pretraining))
        head = nn.Linear(7 if on_logits else 6, 3).double()
        head.weight.data, head.bias.data[:] = F.normalize(means_of(F.normalize(body(support)), labels)), 0
        optimizer = torch.optim.Adam([*head.parameters(), *(body.parameters() if tune_backbone else ())], 0.01)
        for _ in range(2):
            descend(optimizer, F.cross_entropy(head(3 * F.normalize(body(support))), labels))
            descend(optimizer, Categorical(logits=head(3 * F.normalize(body(query)))).entropy().mean())
        assert_close(logits, head(3 * F.normalize(body(query))))


@pytest.mark.parametrize("options", [{"inner_steps": 0}, {"inner_steps": 3, "entropy": 0, "balance": 0}])
def test_without_its_terms_on_the_queries_tim_is_inductive(options):
    assert not TIM(Unchanged(), Setup((5,), 3, 3), **options).transductive
