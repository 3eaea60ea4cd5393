import copy
import math
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from fewshot.backbones.conv4 import Conv4
from fewshot.backbones.small import Conv2
from fewshot.config.schema import ScheduleSettings
from fewshot.data.episode import Episode
from fewshot.engine.optimization import rate_factor
from fewshot.methods import SubspaceAlignment
from fewshot.methods.base import Setup
from fewshot.methods.transfer.base import untrained_weights
from fewshot.methods.transfer.conservative import Conservative
from fewshot.methods.transfer.dann import DANN
from fewshot.methods.transfer.layer_transfer import LayerTransfer
from fewshot.methods.transfer.multitask import Multitask
from fewshot.methods.transfer.progressive import Progressive
from fewshot.methods.transfer.self_taught import SelfTaught
from tests.support import Unchanged, assert_close, assert_identical, random_episode

SHAPE = (1, 16, 16)
SETUP = Setup((6,), way=3, train_classes=4, input_shape=SHAPE)
NO_LABELS = torch.zeros(1, 0, dtype=torch.int64)


def built(cls, setup=SETUP, kind=Conv4, **options):
    backbone = kind(SHAPE, width=6 if kind is Conv4 else 4)
    backbone(3 * torch.randn(8, *SHAPE))  # statistics that are not the support set's
    return cls(backbone, setup, **options).double().eval()


def tuned_by_torch(features, moved, episode, penalty=lambda _: 0, steps=4):
    """The queries' logits after torch's own Adam has trained `moved` and a cosine classifier."""
    support, labels = episode.support[0], episode.support_labels[0]
    first = features(support).detach()
    weight = F.normalize(torch.stack([first[labels == label].mean(0) for label in range(3)])).requires_grad_()
    bias = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([weight, bias, *moved], 0.01)

    def logits(values):
        return 10 * F.normalize(values) @ F.normalize(weight).T + bias

    for _ in range(steps):
        optimizer.zero_grad()
        now = features(support)
        (F.cross_entropy(logits(now), labels) + penalty(F.normalize(now) - F.normalize(first))).backward()
        optimizer.step()
    return logits(features(episode.query[0])).detach()


@pytest.mark.parametrize("hold", ["outputs", "parameters", "layers"])
def test_conservative_matches_a_plain_loop(hold):
    method = built(Conservative, hold=hold, strength=2.0, blocks=2, inner_steps=4, inner_lr=0.01)
    episode, network = random_episode(*SHAPE)[0], copy.deepcopy(method.backbone)
    pairs = list(zip(network.parameters(), method.backbone.parameters(), strict=True))
    penalty = {
        "outputs": lambda change: 2 * change.square().sum() / len(change),
        "parameters": lambda _: 2 * sum((own - source.detach()).square().sum() for own, source in pairs),
        "layers": lambda _: 0,
    }[hold]
    moved = (network.blocks[2:] if hold == "layers" else network).parameters()
    with torch.no_grad():
        logits = method(episode)[0]
    assert_close(logits, tuned_by_torch(network, moved, episode, penalty))


def without_source_weights(backbone, blocks):
    network = copy.deepcopy(backbone)
    fresh = {name: value for name, value in untrained_weights(backbone).items() if int(name.split(".")[1]) in blocks}
    network.load_state_dict(fresh, strict=False)
    return network


@pytest.mark.parametrize(("end", "new"), [("first", 1), ("last", 0)])
@pytest.mark.parametrize("tune", [False, True])
def test_layer_transfer_matches_a_plain_loop(end, new, tune):
    method = built(LayerTransfer, kind=Conv2, copied_blocks=1, end=end, tune=tune, inner_steps=4, inner_lr=0.01)
    episode, network = random_episode(*SHAPE)[0], without_source_weights(method.backbone, [new])
    with torch.no_grad():
        logits = method(episode)[0]
    assert_close(logits, tuned_by_torch(network, (network if tune else network.blocks[new]).parameters(), episode))


@pytest.mark.parametrize("copied", range(5))
@torch.no_grad()
def test_just_the_copied_blocks_of_the_source_matter_with_their_statistics(copied):
    method, episode = built(LayerTransfer, copied_blocks=copied, inner_steps=1), random_episode(*SHAPE)[0]
    for number, block in enumerate(method.backbone.blocks):
        for tensor in (block[0].weight, block[1].running_mean):
            before = method(episode)
            tensor += 0.1 * torch.randn_like(tensor)
            assert torch.equal(method(episode), before) == (number >= copied)


def test_progressive_matches_two_columns_written_out():
    method, episode = built(Progressive, kind=Conv2, inner_steps=4, inner_lr=0.01), random_episode(*SHAPE)[0]
    old, new = copy.deepcopy(method.backbone).blocks, without_source_weights(method.backbone, [0, 1]).blocks
    lateral = nn.Conv2d(4, 4, 1, bias=False).double()
    nn.init.zeros_(lateral.weight)

    def features(inputs):
        columns = old(inputs), new[1](new[0](inputs) + lateral(old[0](inputs)))
        return torch.cat([F.normalize(column.flatten(1)) for column in columns], 1)

    with torch.no_grad():
        logits = method(episode)[0]
    assert_close(logits, tuned_by_torch(features, [*new.parameters(), lateral.weight], episode))
    assert lateral.weight.any()


@torch.no_grad()
def test_a_new_column_changes_the_source_tasks_outputs_by_not_one_bit():
    method, episode = built(Progressive, inner_steps=3, inner_lr=0.1), random_episode(*SHAPE, tasks=1)[0]

    def source_logits():
        return method.head(dict(method.pretraining), method.backbone(episode.query[0]))

    before, (start, features) = source_logits(), method.network(episode.support[0])
    moved = {name: value + torch.randn_like(value) for name, value in start.items()}
    both = torch.cat([episode.support[0], episode.query[0]])
    columns = [features(weights, both).chunk(2, dim=1) for weights in (start, moved)]
    assert_identical(columns[0][0], columns[1][0])
    assert not torch.equal(columns[0][1], columns[1][1])
    method(episode)
    assert_identical(source_logits(), before)


def test_multitask_shares_the_backbone_and_gives_each_data_set_its_own_head_and_inputs():
    method = built(Multitask, replace(SETUP, source_shape=(3, 24, 24), target_classes=7), source_weight=0.5)
    source, target = torch.randn(1, 5, 3, 24, 24).double(), torch.randn(1, 5, *SHAPE).double()
    of_source, of_target = torch.tensor([[0, 1, 2, 3, 0]]), torch.tensor([[6, 5, 4, 0, 1]])
    parts = [
        F.cross_entropy(method.head(dict(head), method.backbone(inputs)), labels[0])
        for head, inputs, labels in (
            (method.pretraining, method.adapter(source[0]), of_source),
            (method.target_head, target[0], of_target),
        )
    ]
    assert_close(method.loss(Episode(target, of_target, source, 4), of_source), 0.5 * parts[0] + parts[1])
    names, values = zip(*method.named_parameters(), strict=True)
    reached = [
        {name.split(".")[0] for name, gradient in zip(names, gradients, strict=True) if gradient is not None}
        for gradients in (torch.autograd.grad(part, values, allow_unused=True) for part in parts)
    ]
    assert reached == [{"backbone", "adapter", "pretraining"}, {"backbone", "target_head"}]


@pytest.mark.parametrize("progress", [0, 0.1, 1])
def test_dann_reverses_the_domain_gradient_into_the_backbone_alone(progress):
    method, labels = built(DANN, kind=Conv2, hidden=8), torch.tensor([[0, 1, 2, 3]])
    source, target = torch.randn(2, 1, 4, *SHAPE).double()
    method.before_training_step(progress)
    method.loss(Episode(source[:, :0], NO_LABELS, source, 4, unlabelled=target), labels).backward()

    guesses = method.domain_classifier(method.backbone(torch.cat([source[0], target[0]]))).sigmoid()
    domain_loss = -((1 - guesses[:4]).log().sum() + guesses[4:].log().sum()) / 8
    class_loss = F.cross_entropy(method.classifier(method.backbone(source[0])), labels[0])
    weight = math.tanh(5 * progress)
    for part, loss in (("backbone", class_loss - weight * domain_loss), ("domain_classifier", domain_loss)):
        values = list(method.get_submodule(part).parameters())
        torch.testing.assert_close(
            [value.grad for value in values], torch.autograd.grad(loss, values, retain_graph=True)
        )


def test_the_inverse_schedule_is_that_of_danns_paper():
    schedule = ScheduleSettings(name="inverse", warmup=0, every=1, factor=1)
    assert [rate_factor(schedule, step, 100) for step in (0, 10, 30)] == pytest.approx([1, 0.59460, 0.35355], abs=1e-5)


def test_the_autoencoder_must_give_back_the_pixels_that_it_did_not_see():
    images, seen = 1 + torch.rand(1, 50, *SHAPE), []
    backbone = Unchanged()
    backbone.forward = lambda inputs: seen.append(inputs) or inputs.flatten(1)
    method = SelfTaught(backbone, replace(SETUP, feature_shape=(256,)), warp=0, noise=0.25)
    loss = method.loss(Episode(images[:, :0], NO_LABELS, images[:, :0], 4, unlabelled=images), NO_LABELS)
    assert (seen[0] == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert_close(loss, (method.decoder(seen[0].flatten(1)) - images[0].flatten(1)).square().mean())
    method.warp, method.noise = 0.2, 0
    loss = method.loss(Episode(images[:, :0], NO_LABELS, images[:, :0], 4, unlabelled=images), NO_LABELS)
    assert (seen[1] - images[0]).abs().mean() > 0.1
    assert_close(loss, (method.decoder(seen[1].flatten(1)) - images[0].flatten(1)).square().mean())


def test_subspace_alignment_follows_its_formula_and_undoes_a_shift():
    labels = torch.arange(3).repeat_interleave(40)
    source = torch.randn(120, 5).double() + 4 * torch.eye(5)[labels]
    target = 3 * (torch.randn(120, 5).double() + 4 * torch.eye(5)[labels]) + 20 * torch.eye(5)[0]
    batch, accuracies = Episode(source[None, :0], labels[None, :0], source[None], 3, unlabelled=target[None]), []
    for aligned in (False, True):
        method = SubspaceAlignment(Unchanged(), Setup((5,), 3, 3), hidden=5, size=2, aligned=aligned).double()
        method.classifier = torch.nn.Sequential(torch.nn.Identity(), method.classifier[-1])
        method.loss(batch, labels[None])
        method.study_base_classes(source, labels)
        logits = method.classify(replace(batch, query=target[None]))[0]
        accuracies.append((logits.argmax(-1) == labels).double().mean())
    assert accuracies[0] < 0.6 and accuracies[1] > 0.9
    rows = [(x - x.mean(0)) / (x.std(0, correction=0) + x.std(0, correction=0).mean() / 10) for x in (source, target)]
    own, other = (torch.linalg.eigh(x.T @ x).eigenvectors[:, -2:] for x in rows)
    fitted = torch.linalg.lstsq(
        F.pad(rows[0] @ own @ own.T @ other, (0, 1), value=1), F.one_hot(labels).double()
    ).solution
    torch.testing.assert_close(logits, F.pad(rows[1] @ other, (0, 1), value=1) @ fitted, atol=5e-3, rtol=0)
