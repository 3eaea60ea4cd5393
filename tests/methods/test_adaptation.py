"""Each against the log-probabilities that its authors' code gives the last query of a small problem."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from fewshot.backbones.freezing import freeze
from fewshot.backbones.image_text import ImageText
from fewshot.methods.adaptation.descent import train_as_coop
from fewshot.methods.base import Setup
from fewshot.methods.geometry import cosines
from tests.methods.adaptation_problems import bottleneck, low_rank_updates, normal, on_features, on_images, save_clip
from tests.support import Unchanged, class_of

SETUP = Setup((16,), 5, 0, vectors_are_features=True)


def built(name, **options):
    return class_of(name)(Unchanged(), SETUP, **options).double().eval()


def last(logits):
    return pytest.approx(logits.flatten(0, -2)[-1].log_softmax(-1).tolist(), abs=1e-5)


@pytest.fixture(scope="module")
def on_clip(tmp_path_factory):
    save_clip(folder := tmp_path_factory.mktemp("clip"))
    (backbone := ImageText((), name=str(folder))).load_pretrained()
    freeze(backbone)
    return lambda name, **options: class_of(name)(backbone, SETUP, **options).double().eval()


def test_lp_pp_after_300_steps():
    """FereshteShakeri/FewShot-CLIP-Strong-Baseline at f81054f, with its bias started at 0."""
    method, episode = built("lp_pp"), on_features()
    assert last(method(episode)) == [-23.971587, -75.318676, -16.85878, -62.228285, 0]
    *earlier, end = method.candidates(episode)
    assert len(earlier) == 299 and end(episode.query).equal(method(episode))


def test_tip_adapter_f_after_20_epochs():
    """gaopengcuhk/Tip-Adapter at d0e2d6f."""
    theirs = [-4.4211206, -15.018167, -0.1785371, -34.209275, -1.8872626]
    assert last(built("tip_adapter_f", weight=2)(on_features())) == theirs
    assert last(built("tip_adapter_f", weight=2, inner_epochs=0)(on_features())) != theirs


def test_clip_adapter_with_a_given_bottleneck():
    """gaopengcuhk/CLIP-Adapter at 08d07f8."""
    logits = built("clip_adapter").adapted(episode := on_features(), bottleneck(), 0.2, episode.query)
    assert last(logits) == [-1.1667608, -18.140697, -0.41650229, -41.001701, -3.5309504]


def test_coop_with_a_given_context_and_its_gradient(on_clip):
    """KaiyangZhou/CoOp at ff61507."""
    method, episode, context = on_clip("coop"), on_images(), (0.3 * normal(6, 3, 16)).requires_grad_()
    logits = 100 * cosines(method.embed(episode.query[0]), method.read(method.tokens("{}.", episode, 3), context))
    assert last(logits) == [-0.75664167, -1.2126865, -2.1283819, -2.1686368]
    F.cross_entropy(logits, episode.support_labels[0]).backward()
    assert context.grad[:, 0].tolist() == pytest.approx([0.04246225, 0.040528173, 0.075003513], abs=1e-5)


def test_lora_with_given_updates(on_clip, monkeypatch):
    """MaxZanella/CLIP-LoRA at 358f0d7."""
    method, episode = on_clip("lora", prompt="red {}", inner_steps=1), on_images()
    assert method._trained(episode).keys() == low_rank_updates().keys()
    monkeypatch.setattr(method, "_trained", lambda _: low_rank_updates())
    assert last(method(episode)) == [-0.36946546, -2.8142714, -2.0670196, -2.1005791]


def test_coops_schedule_warms_up_for_an_epoch_and_has_momentum_and_decay():
    """The loss is log(1 + exp(-w)) for each of two examples, so its gradient is -sigmoid(-w)."""
    episode = replace(on_features(), support=torch.zeros(1, 2, 1), support_labels=torch.tensor([[0, 1]]), way=2)
    weight = torch.zeros((), dtype=torch.float64, requires_grad=True)
    train_as_coop([weight], lambda batch: weight * F.one_hot(batch, 2)[None], episode, epochs=3, size=32, lr=0.1)
    expected, velocity = torch.zeros((), dtype=torch.float64), 0
    for lr in (1e-5, 0.1, 0.075):
        velocity = 0.9 * velocity - (-expected).sigmoid() + 5e-4 * expected
        expected = expected - lr * velocity
    assert weight.item() == pytest.approx(expected.item())


@pytest.mark.parametrize(
    ("name", "options"),
    [("coop", {"context": 3, "inner_epochs": 20}), ("lora", {"inner_steps": 8, "inner_lr": 1e-2, "crop": 0})],
)
@torch.no_grad()
def test_training_fits_the_support_and_leaves_the_model_as_it_was(on_clip, name, options):
    episode, method = on_images(), on_clip(name, **options)
    before = {key: value.clone() for key, value in method.state_dict().items()}
    with method.taking_steps(1):
        start = F.cross_entropy(method(episode)[0], episode.support_labels[0])
    assert F.cross_entropy(method(episode)[0], episode.support_labels[0]) < 0.95 * start
    torch.testing.assert_close(method.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["lp_pp", "tip_adapter_f", "clip_adapter"])
def test_the_name_of_a_class_without_examples_takes_no_part_in_training(name):
    episode = on_features()
    episode = replace(episode, support_labels=episode.support_labels % 3)
    renamed = replace(episode, class_vectors=torch.cat([episode.class_vectors[:, :3], normal(9, 1, 2, 16)], 1))
    torch.testing.assert_close(built(name)(episode)[..., :3], built(name)(renamed)[..., :3])
