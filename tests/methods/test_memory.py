"""The memory methods against loops that take one sequence, one example and one coordinate at a time."""

import math
from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.nn import functional as F

from fewshot.methods.base import Setup
from fewshot.methods.memory.base import neighbour_loss
from fewshot.methods.memory.mann import MANN, addressed
from fewshot.methods.memory.metanet import MetaNet
from fewshot.methods.memory.snail import SNAIL, Attention
from tests.methods.plain import assert_gradient_matches_finite_differences, encoded, tasks_of, torchs_cell
from tests.support import Unchanged, assert_close, hand_episode, random_episode

SMALL_MANN = {"units": 5, "rows": 4, "row_size": 3, "heads": 2, "usage_decay": 0.9, "scale": 2}


def built(cls, **options):
    method = cls(Unchanged(), Setup((4,), way=3, train_classes=3, train_shot=2), **options).double().eval()
    for parameter in method.parameters():
        parameter.data.normal_(0, 0.5)
    return method


def plain_stream(method, examples, labels):
    """Each step's logits, and the rows that were cleared."""
    zeros = examples.new_zeros
    hidden, cell, memory, usage = zeros(5), zeros(5), zeros(4, 3), zeros(4)
    readings, reads, logits, cleared = [zeros(4)] * 2, [zeros(3)] * 2, [], []
    for step, example in enumerate(examples):
        before, label = hidden, F.one_hot(labels[step - 1], 3) if step else zeros(3)
        hidden, cell = method.controller(torch.cat([example, label, *reads]), (hidden, cell))
        keys, contents = (
            method.keys(hidden).tanh().split(3),
            method.contents(torch.cat([before, hidden])).tanh().split(3),
        )
        least_used = sorted(range(4), key=usage.tolist().__getitem__)[:2]
        memory[least_used], usage = 0, 0.9 * usage
        for head, gate in enumerate(method.write_gate.sigmoid()):
            writing = gate * readings[head] + (1 - gate) * torch.eye(4)[least_used[head]]
            memory, usage = memory + torch.outer(writing, contents[head]), usage + writing
        for head, key in enumerate(keys):
            cosines = torch.stack([key @ row / key.norm() / (row @ row + 1e-6).sqrt() for row in memory])
            readings[head] = (2 * cosines).softmax(0)
            reads[head], usage = readings[head] @ memory, usage + readings[head]
        logits.append(method.head(torch.cat([hidden, *reads])))
        cleared += least_used
    return torch.stack(logits), cleared


@torch.no_grad()
def test_mann_agrees_with_a_plain_stream_that_outgrows_its_memory():
    method, (episode, _) = built(MANN, **SMALL_MANN), random_episode(4)
    along, answers = method.classify_stream(episode), method.classify(episode)
    for task, (support, labels, queries) in enumerate(tasks_of(episode)):
        expected, cleared = plain_stream(method, support, labels)
        assert set(cleared) == {0, 1, 2, 3}
        assert_close(along[task], expected)
        for answer, query in zip(answers[task], queries, strict=True):
            assert_close(answer, plain_stream(method, torch.cat([support, query[None]]), labels)[0][-1])


@pytest.mark.parametrize("place", [0, 3, 5])
def test_mann_learns_a_label_one_step_after_its_example(place):
    method, (episode, _) = built(MANN, **SMALL_MANN), random_episode(4, tasks=1)
    labels = episode.support_labels.clone()
    labels[0, place] = (labels[0, place] + 1) % 3
    changed = method.classify_stream(replace(episode, support_labels=labels)) != method.classify_stream(episode)
    assert changed.any(-1)[0].tolist() == [step > place for step in range(6)]


def test_manns_loss_covers_every_step_and_its_gradient_goes_through_the_memory():
    method, (episode, labels) = built(MANN, **SMALL_MANN | {"rows": 12}), random_episode(4)
    each_step = -method.classify_stream(episode).log_softmax(-1)[episode.membership()]
    assert_close(method.loss_on_features(episode, labels), each_step.mean())
    assert_gradient_matches_finite_differences(method, episode, labels)


@pytest.mark.parametrize("shot", [1, 2, 4])
def test_snail_agrees_with_a_sequence_for_each_query_under_torchs_causal_operations(shot):
    method = built(SNAIL, filters=3, key_sizes=(2, 3, 4), value_sizes=(2, 2, 3))
    assert [getattr(block, "dilation", None) for block in method.blocks] == [None, 1, 2, 4, None, 1, 2, 4, None]
    episode, _ = random_episode(4, shot=shot)
    for answers, (support, labels, queries) in zip(method.classify(episode), tasks_of(episode), strict=True):
        for answer, query in zip(answers, queries, strict=True):
            x = torch.cat([torch.cat([support, F.one_hot(labels)], 1), F.pad(query, (0, 3))[None]])
            for block in method.blocks:
                if isinstance(block, Attention):
                    parts = (layer(x)[None] for layer in (block.queries, block.keys, block.values))
                    new = F.scaled_dot_product_attention(*parts, is_causal=True)[0]
                else:
                    kernel = torch.stack([block.of_earlier.weight, block.of_now.weight], -1)
                    both = F.conv1d(F.pad(x.T, (block.dilation, 0)), kernel, block.of_now.bias, dilation=block.dilation)
                    new = (both[:3].tanh() * both[3:].sigmoid()).T
                x = torch.cat([x, new], 1)
            assert_close(answer, method.head(x[-1]))


def test_metanet_agrees_with_fast_weights_made_coordinate_by_coordinate():
    method, (episode, _) = built(MetaNet, hidden=3, units=4, scale=2), random_episode(4)
    cell, slow = torchs_cell(method.task_reader), [method.base[name].weight for name in ("first", "last")]
    for answers, (support, labels, queries) in zip(method.classify(episode), tasks_of(episode), strict=True):
        states = [None] * 12
        for part in ([0, 1], [2], [3], [4], [5]):
            loss = F.cross_entropy(method.key(support[part]).relu() @ method.key_classifier.T, labels[part])
            slopes = torch.autograd.grad(loss, method.key.weight)[0].flatten().tolist()
            states = [cell(encoded(slope, 7), state) for slope, state in zip(slopes, states, strict=True)]
        key = method.key.weight + torch.cat([method.task_writer(output) for output, _ in states]).view(3, 4)

        memory = []
        for example, label in zip(support, labels, strict=True):
            gradients = torch.autograd.grad(F.cross_entropy(slow[1] @ (slow[0] @ example).relu(), label), slow)
            made = [[method.example_writer(encoded(x, 7)) for x in each.flatten().tolist()] for each in gradients]
            memory.append([torch.cat(values).view(3, -1) for values in made])

        for answer, query in zip(answers, queries, strict=True):
            attention = (2 * F.cosine_similarity(support @ key.T, key @ query)).softmax(0)
            first, last = (sum(a * fast[n] for a, fast in zip(attention, memory, strict=True)) for n in range(2))
            hidden = (slow[0] @ query).relu() + (first @ query).relu()
            assert_close(answer, slow[1] @ hidden + last @ hidden)


def test_the_neighbour_loss_of_a_hand_case():
    # Two examples of class 0 at right angles. One of class 1 has the cosines -1 and 0 to them, and no partner.
    episode = hand_episode(support=[[1, 0], [-1, 0]], labels=[0, 1], query=[[0, 1]])
    assert_close(neighbour_loss(episode, torch.tensor([[0]])), (math.log1p(math.exp(-10)) + math.log(2)) / 2)


@pytest.mark.parametrize(("cls", "progress"), list(product([MANN, MetaNet, SNAIL], [0.1, 0.5])))
def test_the_warm_up_fades_and_then_leaves_the_papers_loss(cls, progress):
    method = cls(Unchanged(), Setup((4,), 3, 3), warm_up=0.4).double()
    episode, labels = random_episode(4)
    method.before_training_step(progress)
    features = episode.embedded(method.embed)
    added = method.loss(episode, labels) - method.loss_on_features(features, labels)
    assert_close(added, {0.1: 0.75, 0.5: 0}[progress] * neighbour_loss(features, labels))


def test_the_neural_turing_machine_blends_shifts_and_sharpens():
    likeness, earlier = torch.tensor([0, math.log(3), -torch.inf, -torch.inf]), torch.tensor([0.0, 0, 0, 1])
    # Content gives (1, 3, 0, 0) / 4. Half and half with the earlier weights, moved on by one row, and squared:
    controls = torch.tensor([0, 0, -99, -99, 0, math.log(math.e - 1)])
    assert_close(addressed(likeness, controls, earlier), [16 / 26, 1 / 26, 9 / 26, 0])


def test_the_neural_turing_machine_starts_by_writing_row_after_row_and_the_control_is_an_lstm():
    (episode, _), setup = random_episode(4, tasks=1, shot=1), Setup((4,), 3, 3)
    state = MANN(Unchanged(), setup, addressing="ntm", rows=8, heads=1).double()._run(episode)[1]
    assert state.usage.argmax() == 3 and set(state.memory[0].norm(dim=-1).topk(3).indices.tolist()) == {1, 2, 3}
    plain, state, logits = built(MANN, addressing="none"), None, []
    for step, example in enumerate(episode.support[0]):
        label = F.one_hot(episode.support_labels[0, step - 1], 3) * (step > 0)
        logits.append(plain.head((state := plain.controller(torch.cat([example, label]), state))[0]))
    assert_close(plain.classify_stream(episode)[0], torch.stack(logits))
