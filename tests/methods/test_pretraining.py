"""What the published recipes add to the two stages, against plain formulas."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from fewshot.backbones import Conv4, ResNet
from fewshot.data.episode import Episode
from fewshot.errors import UsageError
from fewshot.methods import FEAT, MTL, DeepBDC, Prototypes, Setup, TransductiveFinetune
from tests.support import Unchanged, assert_close, random_episode

OF_IMAGES = Setup((4,), way=3, train_classes=5, input_shape=(1, 16, 16))


def batch_of(*shape):
    inputs, labels = torch.randn(8, *shape).double(), torch.arange(8) % 5
    return Episode(inputs[None, :0], labels[None, :0], inputs[None], 5), inputs, labels


def class_loss(method, features, labels, **options):
    return F.cross_entropy(
        F.linear(features, *(method.pretraining[name] for name in ("weight", "bias"))), labels, **options
    )


@pytest.fixture
def share(monkeypatch):
    monkeypatch.setattr(torch.distributions.Beta, "sample", lambda _: torch.tensor(0.3).double())
    return 0.3


def test_the_rotation_loss_is_on_four_turns_of_a_quarter_of_the_batch():
    method, (batch, images, labels) = (
        Prototypes(Conv4((1, 16, 16), width=4), OF_IMAGES, rotation=True),
        batch_of(1, 16, 16),
    )
    method.double().eval()
    expected, turned = class_loss(method, method.backbone(images), labels), images[:2]
    for turns in range(4):
        features, turned = method.backbone(turned), turned.mT.flip(2)
        of_turns = F.cross_entropy(method.turn(features), torch.full((2,), turns))
        expected = expected + (class_loss(method, features, labels[:2]) + of_turns) / 8
    assert_close(method.loss(batch, labels[None]), expected)


def test_manifold_mixup_blends_at_exactly_one_of_four_depths(share):
    backbone, (batch, images, labels) = Conv4((1, 16, 16), width=4), batch_of(1, 16, 16)
    method = Prototypes(backbone, OF_IMAGES, mixup=2, manifold=True).double().eval()

    def loss_at(depth):
        maps = backbone.blocks[:depth](images)
        features = backbone.blocks[depth:]((1 - share) * maps + share * maps.roll(1, 0)).flatten(1)
        return (1 - share) * class_loss(method, features, labels) + share * class_loss(method, features, labels.roll(1))

    possible, plain = torch.stack([loss_at(depth) for depth in (0, 2, 3, 4)]), backbone(images)
    matches = torch.stack([(method.loss(batch, labels[None]) - possible).abs() < 1e-7 for _ in range(24)])
    assert matches.sum(1).eq(1).all()
    assert matches.any(0).all()
    assert backbone(images).equal(plain)


def test_transductive_finetuning_pretrains_with_mixup_and_smoothing(share):
    method = TransductiveFinetune(Unchanged(), OF_IMAGES, mixup=0.25, label_smoothing=0.1).double()
    batch, inputs, labels = batch_of(4)
    targets = F.one_hot(labels).double()
    inputs, targets = ((1 - share) * each + share * each.roll(1, 0) for each in (inputs, targets))
    assert_close(method.loss(batch, labels[None]), class_loss(method, inputs, 0.9 * targets + 0.02))


@pytest.mark.parametrize(
    ("option", "message"), [("rotation", "turns images, and nothing else"), ("manifold", "convolutional")]
)
def test_s2m2_refuses_what_it_cannot_turn_or_blend(option, message):
    with pytest.raises(UsageError, match=message):
        Prototypes(Unchanged(), Setup((4,), 3, 5), **{option: True})


def deepbdc(**options):
    return DeepBDC(Unchanged(), Setup((4, 2, 3), 3, 5), **options).double()


def test_deepbdc_pretrains_a_classifier_of_its_pooled_features_after_dropout():
    method, (batch, maps, labels) = deepbdc(size=3, pretraining=True, dropout=0.5), batch_of(4, 2, 3)
    torch.manual_seed(1)
    expected = F.cross_entropy(method.classifier[1](F.dropout(method.embed(maps), 0.5)), labels)
    torch.manual_seed(1)
    assert method.trains_on == "examples"
    assert_close(method.loss(batch, labels[None]), expected)


def test_deepbdc_takes_over_the_pooling_only_where_it_is_the_same():
    first, second, other = deepbdc(size=3, pretraining=True), deepbdc(size=3), deepbdc(size=2)
    maps, start = batch_of(4, 2, 3)[1], other.log_temperature.clone()
    nn.init.constant_(first.log_temperature, -1)
    first.embed(maps)  # moves batch norm's statistics
    for method in (second, other):
        method.take_over(first.state_dict())
    assert second.eval().embed(maps).equal(first.eval().embed(maps))
    assert other.log_temperature.equal(start)


def test_feat_drops_attention_weights_in_training():
    method = FEAT(Unchanged(), Setup((4,), 3, 3), dropout=0, attention_dropout=0.5, start="random").double()
    episode, _ = random_episode(4, tasks=1, shot=1)
    means = episode.support[0, episode.support_labels[0].argsort()]
    queries, keys, values = method.projections(means).chunk(3, -1)
    torch.manual_seed(1)
    adapted = F.layer_norm(means + method.output(F.dropout((queries @ keys.T / 2).softmax(-1), 0.5) @ values), [4])
    torch.manual_seed(1)
    assert_close(method(episode)[0], -torch.cdist(episode.query[0], adapted).square() / 64)


def test_feats_random_start_has_its_authors_spread():
    method = FEAT(Unchanged(), Setup((100,), 3, 3), start="random")
    spreads = [weight.detach().std() for weight in (*method.projections.weight.chunk(3), method.output.weight)]
    assert spreads == pytest.approx([0.1] * 4, rel=0.03)


def test_mtl_descends_from_its_learned_head_and_learns_it():
    method = MTL(Unchanged(), Setup((4,), 3, 3), inner_steps=3, inner_lr=0.5, learned_head=True).double()
    episode, labels = random_episode(4, tasks=1)

    def loss(head, features, labels):
        return F.cross_entropy(features[0] @ head[:4] + head[4], labels[0])

    head = method.head
    for _ in range(3):
        head = head - 0.5 * torch.func.grad(loss)(head, episode.support, episode.support_labels)
    ours, plain = method.loss(episode, labels), loss(head, episode.query, labels)
    assert method.fixed_way == 3
    assert_close(ours, plain)
    assert_close(*(torch.autograd.grad(each, method.head)[0] for each in (ours, plain)))


@pytest.mark.parametrize(
    ("options", "side", "shape"),
    [({"depths": (0, 4, 4, 4)}, 80, (16, 10, 10)), ({"stem": "imagenet", "last_stride": 1}, 224, (16, 14, 14))],
)
def test_the_resnets_of_mtl_and_deepbdc_have_their_authors_maps(options, side, shape):
    assert ResNet((3, side, side), width=2, **options).feature_map(torch.randn(2, 3, side, side)).shape[1:] == shape
