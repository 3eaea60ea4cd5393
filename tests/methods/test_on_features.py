"""LEO, MTL, the dynamic classifier, the large margin, RepMet and the learned optimiser, against their formulas."""

import math
from dataclasses import replace
from itertools import product

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from fewshot.backbones.any_module import AnyModule
from fewshot.data.episode import Episode
from fewshot.methods import LEO, MTL, Dynamic, LargeMargin, LearnedOptimizer, RepMet, Setup
from fewshot.methods.parts import gaussian
from tests.methods.plain import encoded, torchs_cell
from tests.support import Unchanged, assert_close, random_episode


def built(cls, backbone=None, way=3, **options):
    return cls(backbone or Unchanged(), Setup((4,), way, train_classes=4), **options).double().eval()


def descended(start, loss, rate, steps):
    for _ in range(steps):
        start = start - rate * torch.func.grad(loss)(start)
    return start


def test_leo_steps_on_the_code_and_then_on_the_weights():
    method, (episode, _) = built(LEO, size=3, latent_steps=2, tuning_steps=3, tuning_lr=0.1), random_episode(4)
    for task, (support, labels) in enumerate(zip(episode.support, episode.support_labels, strict=True)):
        own = method.encoder(support)
        related = torch.stack([sum(method.relation(torch.cat([one, other])) for other in own) / 6 for one in own])
        code = torch.stack([related[labels == label, :3].mean(0) for label in range(3)])

        def loss(weights, support=support, labels=labels):
            return F.cross_entropy(support @ weights.T, labels)

        code = descended(code, lambda z, loss=loss: loss(method.decoder(z)[:, :4]), 1, 2)
        assert_close(
            method.classify(episode)[task], episode.query[task] @ descended(method.decoder(code)[:, :4], loss, 0.1, 3).T
        )


def test_mtl_scales_and_shifts_a_backbone():
    layer, inputs = nn.Conv2d(2, 4, 3), torch.randn(5, 2, 3, 3).double()
    method = built(MTL, AnyModule(layer))
    [scale], [shift] = (
        (nn.init.normal_(each) for each in method.scales),
        (nn.init.normal_(each) for each in method.shifts),
    )
    assert scale.shape == (4, 2, 1, 1)
    assert_close(method.embed(inputs), F.conv2d(inputs, layer.weight * scale, layer.bias + shift).flatten(1))


def test_mtl_adds_a_task_of_the_worst_classes():
    episode, answers = random_episode(4, tasks=1, way=6)

    def losses(classes):
        """Of each class's queries, in a task of these alone."""
        support, query = (F.pad(each[0], (0, 1), value=1) for each in (episode.support, episode.query))
        among = [support[episode.support_labels[0] == label] for label in classes]
        labels = torch.arange(2).repeat_interleave(2)
        head = descended(torch.zeros(5, 2).double(), lambda w: F.cross_entropy(torch.cat(among) @ w, labels), 0.5, 3)
        return {
            label: -(query[answers[0] == label] @ head).log_softmax(-1)[:, n].mean() for n, label in enumerate(classes)
        }

    first = losses([0, 3]) | losses([1, 4]) | losses([2, 5])
    hard = losses(sorted(first, key=first.get)[-2:])
    for hard_tasks, expected in ((False, [*first.values()]), (True, [*first.values(), *hard.values()])):
        method = built(MTL, way=2, inner_steps=3, inner_lr=0.5, hard_tasks=hard_tasks)
        assert_close(method.loss(episode, answers), torch.stack(expected).mean())


def generated(method, examples, visible):
    units = F.normalize(examples)
    attention = (10 * F.normalize(units @ method.query_map) @ F.normalize(method.keys[visible]).T).softmax(-1)
    return method.of_mean * units.mean(0) + method.of_mix * (attention @ F.normalize(method.weights[visible])).mean(0)


def test_dynamic_generates_weights_beside_the_base_ones():
    method, (episode, _) = built(Dynamic), random_episode(4, tasks=1)
    for each in (method.of_mean, method.of_mix, method.query_map, method.keys):
        nn.init.normal_(each)
    new = [generated(method, episode.support[episode.support_labels == label], slice(None)) for label in range(3)]
    expected = 10 * F.normalize(episode.query[0]) @ F.normalize(torch.cat([torch.stack(new), method.weights])).T
    assert_close(method.classify_with_base_classes(episode, None)[0].float(), expected)


def test_dynamic_hides_the_class_that_poses_as_new():
    """Only class 2 has a query to spare, and its two examples are the same."""
    method, labels, features = built(Dynamic, way=1, tasks=2), torch.tensor([2, 0, 2, 3]), torch.randn(4, 4).double()
    features[2], weights = features[0], method.weights.clone()
    weights[2] = generated(method, features[:1], [0, 1, 3])
    losses = F.cross_entropy(10 * F.normalize(features) @ F.normalize(weights).T, labels, reduction="none")
    batch = Episode(features[None, :0], labels[None, :0], features[None], 4)
    assert_close(method.loss(batch, labels[None]).float(), (losses[2] + losses[[1, 3]].mean()) / 2)


def test_the_large_margin_loss_lists_its_triplets_and_keeps_its_first_margin():
    method, (episode, answers) = built(LargeMargin, weight=2), random_episode(4, tasks=1)
    [support], [labels], [query] = episode.support, episode.support_labels, episode.query
    margin, distances = query.norm(dim=-1).mean() / 2, torch.cdist(query, support).square()
    triplets = [(q, p, n) for q, p, n in product(range(6), repeat=3) if labels[p] == answers[0, q] != labels[n]]
    hinge = torch.stack([(distances[q, p] - distances[q, n] + margin).relu() for q, p, n in triplets]).mean()
    assert_close(method.loss(episode, answers), F.cross_entropy(method(episode)[0], answers[0]) + 2 * hinge)
    method.loss(replace(episode, query=5 * episode.query), answers)
    assert_close(method.margin, margin)


def test_repmet_by_hand():
    method = RepMet(
        Unchanged(), Setup((2,), 2, train_classes=3), size=2, representatives=2, spread=1, margin=1
    ).double()
    method.representatives.data = torch.tensor([[[0, 1], [-1, 0]], [[-1, 0], [-2, 0]], [[1, 0], [1, 0]]]).double()
    # At (1, 0), the squared distances to the two classes that are shown are 2 and 4.
    is_shown, point, total = torch.tensor([True, True, False]), torch.tensor([[1.0, 0]]).double(), 1 + math.exp(-2)
    assert_close(method.loss_among(is_shown, point, torch.tensor([0])), 1 + math.log(total) + 2**0.5 - 2 + 1)
    assert_close(method.loss_among(is_shown, point, torch.tensor([2])), -math.log((1 - math.exp(-1)) / total))


@pytest.mark.parametrize("rule", ["learned", "adam"])
def test_the_learned_optimiser_follows_a_plain_loop(rule):
    method = built(LearnedOptimizer, rule=rule, inner_steps=3, unroll=2, hidden=2, units=3)
    episode, _ = random_episode(4, tasks=1)
    weights = [
        gaussian(episode.support, *shape, is_training=False, seed=n)[0] / shape[0] ** 0.5
        for n, shape in enumerate([(5, 2), (3, 3)])
    ]
    weights = torch.cat([each.flatten() for each in weights]).requires_grad_()

    def logits(features):
        hidden = (F.pad(features, (0, 1), value=1) @ weights[:10].view(5, 2)).sigmoid()
        return F.pad(hidden, (0, 1), value=1) @ weights[10:].view(3, 3)

    adam, first, second, losses = torch.optim.Adam([weights], 0.01), None, None, []
    for _ in range(3):
        losses.append(F.cross_entropy(logits(episode.support[0]), episode.support_labels[0]))
        [weights.grad] = torch.autograd.grad(losses[-1], weights)
        first = torchs_cell(method.first)(
            torch.stack([torch.as_tensor(encoded(each, 5)).double() for each in weights.grad.tolist()]), first
        )
        second = torchs_cell(method.second)(first[0], second)
        adam.step() if rule == "adam" else weights.data.add_(0.01 * method.output(second[0])[:, 0].detach())
    assert_close(method.training_losses(episode)[0], torch.stack(losses))
    assert_close(method(episode)[0], logits(episode.query[0]))
