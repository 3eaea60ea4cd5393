"""On small networks with made-up weights, saved as the hub stores them."""

import itertools
import json
import os
import shutil
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

import fewshot
from check_gpu.stand_ins import MODELS
from fewshot.backbones.dinov2 import DINOv2
from fewshot.backbones.timm_model import Timm, saw_imagenet
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from tests.support import (
    DESCRIBED,
    METHODS,
    checkpoint_of,
    coloured_classes,
    experiment_of,
    in_float64,
    needs_of,
    noise,
    overrides_of,
    save_image,
)

SMALL = (
    "budget=short",
    "dataset=folder",
    "dataset.root=photos",
    "episode.query=2",
    "eval.episodes=8",
    "eval.shots=[1]",
    "device=cpu",
)
SHORT = ("train.steps=2", "train.val_every=0", "episode.train_shot=2")
USES = ("frozen=true", "trained_blocks=1", "frozen=false")
# These treat a backbone each in its own way, and meet every use of both kinds of network. The others meet two.
GRID = {
    *itertools.product(
        ("protonet", "dn4", "maml", "reptile", "leopard", "layer_transfer"), ("test_resnet", "test_vit"), USES
    )
}
GRID |= {
    (method, name, use)
    for method in METHODS
    for name, use in (("test_resnet", "trained_blocks=1"), ("test_vit", "frozen=true"))
    if not needs_of(method).only_conv_blocks
}


@pytest.fixture(scope="module")
def folders(timm_folders):
    return timm_folders


@pytest.fixture
def on(folders, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    coloured_classes("photos", [f"class{number}" for number in range(10)], size=24)
    return lambda name="test_resnet": (*SMALL, "backbone=timm", f"backbone.name={folders / name}")


@pytest.mark.parametrize("name", MODELS)
def test_the_features_are_timms_own_after_its_own_transform(on, folders, name):
    save_image(Path("photos/class0/wide.png"), noise(0, 90)[:50])
    experiment = experiment_of(*on(name), "dataset.test_classes=10")
    split = experiment.data.splits["test"]
    network = timm.create_model(f"local-dir:{folders / name}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    expected = network(torch.stack([transform(Image.open(path)) for path in experiment.data.origins(split)[:7]]))
    torch.testing.assert_close(experiment.loader.inputs(split, torch.arange(7).numpy()), expected, rtol=0, atol=5e-3)
    assert experiment.method.backbone.feature_map(torch.zeros(2, 3, 32, 32)).ndim == 4


@pytest.mark.parametrize(
    ("method", "name", "use"),
    [pytest.param(*cell, marks=[] if cell[0] in ("protonet", "maml") else pytest.mark.slow) for cell in sorted(GRID)],
)
def test_every_method_trains_just_what_is_not_frozen(on, method, name, use):
    Path("traits.csv").write_text(
        "class,a,b,c,d\n" + "".join(f"class{n},{','.join(f'{n + 1:04b}')}\n" for n in range(10))
    )
    words = [*overrides_of(method, brief=True), f"backbone.{use}", "episode.train_shot=2"]
    words += ["class_vectors.attributes=traits.csv"] if method in DESCRIBED else []
    words += [f"backbone.image_size={2 * size}"] if (size := needs_of(method).image_size) else []
    experiment = experiment_of(*on(name), *words)
    backbone, split = experiment.method.backbone, experiment.data.splits["test"]
    before = {key: value.clone() for key, value in backbone.state_dict().items()}
    if experiment.trains:
        episode, labels, _ = next(experiment.training_batches().of_step(0))
        experiment.method.train().loss(episode, labels).backward()
    blocks = backbone.parameter_blocks()
    assert {p for block in blocks for p in block} == set(backbone.parameters())
    trained = {"frozen=true": 0, "trained_blocks=1": 1, "frozen=false": len(blocks)}[use]
    learns = [any(p.grad is not None for p in block) for block in blocks]
    assert learns == [False] * (len(blocks) - trained) + [True] * trained
    if use != "frozen=false":
        for key in (key for key in before if key.startswith(("network.bn1", "network.layer1"))):
            assert torch.equal(backbone.state_dict()[key], before[key])
    if method in ("maml", "maml_pp", "meta_sgd", "reptile"):
        assert experiment.method.transductive == (name == "test_resnet" and trained > 0)
    episode, _ = experiment.loader.episode(split, draw_episodes(split, EpisodeSpec(5, 1, 1), 0, range(2)))
    experiment.method.test_steps = experiment.method.test_steps and 2
    with torch.no_grad():
        assert experiment.method.eval()(episode).isfinite().all()


def test_progressive_says_which_backbones_it_takes(on, refused):
    assert "convolutional blocks" in refused("train", *on(), "method=progressive")


def test_second_order_maml_through_attention_matches_finite_differences(on):
    words = ("method=maml", "method.inner_steps=2", "method.inner_lr=0.05", "train.tasks_per_step=2")
    experiment = experiment_of(*on("test_vit"), "backbone.trained_blocks=2", *words)
    method = experiment.method.double().train()
    episode, labels, _ = next(experiment.training_batches().of_step(0))
    episode, weight = in_float64(episode), method.backbone.network.blocks[-1].attn.qkv.weight
    method.loss(episode, labels).backward()
    direction, losses = torch.randn_like(weight), []
    for step in (1e-6, -2e-6):
        weight.data += step * direction
        losses.append(method.loss(episode, labels).item())
    assert (losses[0] - losses[1]) / 2e-6 == pytest.approx((weight.grad * direction).sum().item(), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("use", ["trained_blocks=1", "frozen=false"])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("method", ["maml", "reptile", "finetune method.tune_backbone=true method.inner_epochs=2"])
def test_an_inner_loop_runs_in_bf16(on, method, name, use):
    words = (*f"method={method}".split(), f"backbone.{use}", "episode.train_shot=2", "precision=bf16")
    experiment = experiment_of(*on(name), *words, "train.tasks_per_step=2")
    episode, labels, _ = next(experiment.training_batches().of_step(0))
    experiment.method.train().loss(episode, labels).backward()
    assert all(p.grad.isfinite().all() for p in experiment.method.backbone.parameter_blocks()[-1])
    split, experiment.method.test_steps = experiment.data.splits["test"], 2
    episode, _ = experiment.loader.episode(split, draw_episodes(split, EpisodeSpec(5, 1, 1), 0, range(2)))
    with torch.no_grad():
        assert experiment.method.eval()(episode).isfinite().all()


def test_a_task_norm_keeps_the_activation_of_timms_batch_norm(on):
    words, images = (*on("test_efficientnet"), "backbone.frozen=false"), torch.randn(6, 3, 32, 32)
    plain, by_task = (experiment_of(*words, f"method={name}").method.backbone.train() for name in ("protonet", "maml"))
    torch.testing.assert_close(by_task(images), plain(images), rtol=1e-3, atol=1e-4)


def test_frozen_features_serve_a_second_method_and_follow_the_weights(on, folders):
    shutil.copytree(folders / "test_resnet", "my weights")
    words = (*on(), "backbone.name=my weights")
    first = fewshot.evaluate(*words, "method=prototypes")
    stored = list(Path("cache/features").rglob("*.npy"))
    batches, forward = [], Timm.forward
    with patch.object(Timm, "forward", lambda self, inputs: batches.append(len(inputs)) or forward(self, inputs)):
        fewshot.evaluate(*words, "method=protonet", "eval.seed=1")
    assert batches == [2]  # the trial input that measures the features

    stored[0].write_bytes(stored[0].read_bytes()[:200].ljust(stored[0].stat().st_size, b"\0"))
    assert fewshot.evaluate(*words, "method=prototypes")["results"] == first["results"]
    unfrozen = fewshot.evaluate(*words, "method=prototypes", "backbone.frozen=false")
    assert unfrozen["results"] == first["results"]

    save_file(timm.create_model("test_resnet").state_dict(), "my weights/model.safetensors")
    assert fewshot.evaluate(*words, "method=prototypes")["run_dir"] != first["run_dir"]
    assert len(list(Path("cache/features").iterdir())) == 2


def test_results_name_the_weights_and_warn_where_they_have_seen_the_test_classes(on):
    results = fewshot.evaluate(*on())
    assert results["pretrained"].endswith("test_resnet")
    assert [note.partition(":")[0] for note in results["notes"]] == ["Pretrained weights"]
    coloured_classes("imagenet", [f"n0153282{number}" for number in range(5)])
    assert "have seen the test classes" in fewshot.evaluate(*on(), "dataset.root=imagenet")["notes"][0]


@pytest.mark.parametrize("more", [(), ("augment.flip=true",), ("backbone.trained_blocks=1",)])
def test_a_run_repeats_from_its_checkpoint_without_the_pretrained_file(on, folders, more):
    shutil.copytree(folders / "test_resnet", "weights")
    trained = fewshot.train(*on(), "backbone.name=weights", "method=siamese", *SHORT, *more, "run_dir=run")
    Path("weights/model.safetensors").unlink()
    shutil.rmtree("cache")
    again = fewshot.evaluate("run=run")
    assert [again[key] for key in ("results", "notes", "pretrained")] == [
        trained[key] for key in ("results", "notes", "pretrained")
    ]


def test_a_partly_frozen_maml_run_starts_another_and_holds_other_data_at_its_own_size(on, refused):
    words = (*on(), "backbone.trained_blocks=1", *SHORT)
    fewshot.train(*words, "method=maml", "dataset.image_size=8", "run_dir=run")
    fewshot.train(*words, "backbone.init_from=run", "run_dir=next")
    held = [json.loads(Path(run, "data.json").read_bytes())["preprocessing"]["held_size"] for run in ("run", "next")]
    assert held == [8, None]
    assert "backbone.trained_blocks" in refused("eval", *on(), "backbone.init_from=run")
    shrunk, detailed = (
        fewshot.Predictor("run=run", "method.transductive=false", *more).fit(support).predict("photos/class0/0.png")
        for support in [{f"{n}": f"photos/class{n}" for n in range(5)}]
        for more in ((), ("dataset.image_size=32",))
    )
    assert shrunk != detailed


def test_with_nothing_to_train_the_run_is_only_tested(on, refused):
    results = fewshot.train(*on(), "method=prototypes", "run_dir=run")
    assert checkpoint_of("run")["step"] == 0
    assert results["results"] == fewshot.evaluate(*on(), "method=prototypes")["results"]
    assert "backbone.frozen" in refused("train", *on(), "train.steps=5")


@pytest.mark.parametrize(
    ("word", "told"),
    [
        ("backbone.name=resnett18", "Did you mean 'resnet"),
        ("backbone.name=./gone", "looks like a folder"),
        ("backbone.name=photos", "config.json"),
        ("backbone.trained_blocks=99", "Lower backbone.trained_blocks"),
        ("dataset.grey=true", "its own preprocessing"),
    ],
)
def test_a_mistake_with_a_pretrained_backbone(on, refused, word, told):
    assert told in refused("eval", *on(), word)


def test_a_folder_of_weights_runs_no_code(on, folders, refused):
    from tests.data.test_pickles import Calls

    shutil.copytree(folders / "test_resnet", "weights", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(Calls(os.mkdir, "ran"), "weights/pytorch_model.bin")
    assert "Cannot load" in refused("eval", *on(), "backbone.name=weights")
    assert not Path("ran").exists()


def test_timm_neither_makes_up_a_weight_nor_drops_one_silently(folders, caplog):
    folder = shutil.copytree(folders / "test_resnet", Path("weights").absolute())
    backbone, weights = Timm((), name=f"local-dir:{folder}"), load_file(folder / "model.safetensors")
    backbone.load_pretrained()
    assert caplog.messages == []
    save_file(weights | {"adapter.weight": torch.ones(1)}, folder / "other.safetensors")
    (folder / "other.safetensors").replace(folder / "model.safetensors")
    backbone.load_pretrained()
    assert "no place for these weights" in caplog.text and "adapter.weight" in caplog.text
    save_file({key: value for key, value in weights.items() if key != "bn1.bias"}, folder / "model.safetensors")
    with pytest.raises(fewshot.UsageError, match=r"no weights for bn1\.bias"):
        backbone.load_pretrained()


@pytest.mark.parametrize("prefix", ["", "hf_hub:", "hf-hub:"])
def test_timms_own_prefixes_name_the_same_repository(prefix, monkeypatch):
    asked, create = [], timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **_: asked.append(name) or create("test_resnet"))
    monkeypatch.setattr("fewshot.weights.packed_files", lambda name, *_: asked.append(name))
    assert Timm((), name=f"{prefix}timm/net").pretrained == "timm/net"
    assert asked == ["hf-hub:timm/net", "timm/net"]


@pytest.mark.parametrize(
    ("name", "saw"),
    [
        *((name, True) for name in ("vit_small_patch16_224.dino", "vit_base_patch16_224.mae", "resmlp_12_224.fb_dino")),
        *((name, True) for name in ("convnextv2_atto.fcmae", "vit_small_patch16_dinov3.lvd1689m", "resnet18.a1_in1k")),
        *((name, False) for name in ("vit_base_patch16_clip_224.openai", "vit_large_patch16_dinov3.sat493m")),
    ],
)
def test_which_of_timms_weights_have_seen_imagenet(name, saw):
    config = timm.get_pretrained_cfg(name).to_dict()
    assert saw_imagenet(name, config) is saw_imagenet("/a/folder", config) is saw


@torch.no_grad()
def test_dinov2_with_registers_computes_what_transformers_does_and_drops_no_weight(monkeypatch):
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 6, "image_size": 70, "patch_size": 14}
    network = AutoModel.from_config(AutoConfig.for_model("dinov2_with_registers", **sizes)).eval()
    for parameter in network.parameters():
        parameter.normal_(std=0.3)
    monkeypatch.setattr(timm, "create_model", partial(timm.create_model, embed_dim=12, depth=1))

    def loaded(name, **options):
        network.save_pretrained(name)
        backbone = DINOv2((), name=str(Path(name).absolute()), image_size=28, **options)
        backbone.load_pretrained()
        return backbone.eval()

    image = torch.randn(2, 3, 28, 28)
    for backbone in (loaded("dinov2-with-registers-small"), loaded("renamed", registers=4)):
        torch.testing.assert_close(backbone(image), network(image).pooler_output, rtol=1e-4, atol=1e-4)
    with pytest.raises(fewshot.UsageError, match=r"backbone\.registers=4"):
        loaded("renamed")
    network.adapter = torch.nn.Linear(1, 1)
    with pytest.raises(fewshot.UsageError, match=r"no place for: adapter\.bias"):
        loaded("renamed", registers=4)


@torch.no_grad()
def test_dinov2_computes_what_its_published_weights_describe():
    """Against a plain loop over a file with the published names and shapes."""
    width, weights = 384, {}

    def made_up(name, *shape, around=0.0):
        return weights.setdefault(name, around + 0.05 * torch.randn(shape))

    def linear(name, inputs, size):
        return F.linear(inputs, made_up(f"{name}.weight", size, inputs.shape[-1]), made_up(f"{name}.bias", size))

    def norm(name, inputs):
        scale, shift = made_up(f"{name}.weight", width, around=1.0), made_up(f"{name}.bias", width)
        return F.layer_norm(inputs, (width,), scale, shift, eps=1e-6)

    image, patches = torch.randn(1, 3, 28, 28), "embeddings.patch_embeddings.projection"
    tokens = F.conv2d(image, made_up(f"{patches}.weight", width, 3, 14, 14), made_up(f"{patches}.bias", width), 14)
    positions = made_up("embeddings.position_embeddings", 1, 1 + 37 * 37, width)[0]
    tokens += F.interpolate(positions[1:].view(1, 37, 37, width).permute(0, 3, 1, 2), (2, 2), mode="bicubic")
    tokens = torch.cat([made_up("embeddings.cls_token", 1, 1, width)[0] + positions[0], tokens[0].flatten(1).T])
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        normed = norm(f"{layer}.norm1", tokens)
        query, key, value = (
            linear(f"{layer}.attention.attention.{part}", normed, width).view(5, 6, 64).transpose(0, 1)
            for part in ("query", "key", "value")
        )
        read = ((query @ key.mT / 8).softmax(-1) @ value).transpose(0, 1).flatten(1)
        read = linear(f"{layer}.attention.output.dense", read, width)
        tokens += made_up(f"{layer}.layer_scale1.lambda1", width) * read
        hidden = F.gelu(linear(f"{layer}.mlp.fc1", norm(f"{layer}.norm2", tokens), 4 * width))
        tokens += made_up(f"{layer}.layer_scale2.lambda1", width) * linear(f"{layer}.mlp.fc2", hidden, width)
    expected = norm("layernorm", tokens)[:1]

    save_file(weights, "model.safetensors")
    backbone = DINOv2((3, 84, 84), name=str(Path.cwd()), image_size=28)
    backbone.load_pretrained()
    torch.testing.assert_close(backbone.eval()(image), expected, rtol=1e-4, atol=1e-4)
