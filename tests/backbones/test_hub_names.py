"""Which backbone a name stands for, and which revision. On small models with made-up weights."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import constants

import fewshot
from fewshot.modalities.images import Images
from tests.support import coloured_classes, experiment_of

LAYERS = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 16, "patch_size": 8}
ON_PHOTOS = (
    "dataset=folder",
    "dataset.root=photos",
    "backbone=vit",
    "episode.query=1",
    "eval.episodes=2",
    "eval.shots=[1]",
)


def saved(folder, kind, **more):
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **LAYERS, **more))
    network.save_pretrained(folder)
    stated = {"size": {"shortest_edge": 20}, "do_center_crop": True, "crop_size": {"height": 16, "width": 16}}
    Path(folder, "preprocessor_config.json").write_text(json.dumps(stated))
    coloured_classes("photos", "abcdefghij", 2)
    return network.eval()


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"architecture": "resnet18"}, "timm"),
        ({"model_type": "siglip"}, "image_text"),
        ({"model_type": "clip"}, "image_text"),
        ({"model_type": "vit", "hidden_size": 768}, "vit"),
        ({"model_type": "dinov2", "hidden_size": 1536}, "vit"),
        ({"model_type": "dinov2", "hidden_size": 768}, "dinov2 backbone.size=base"),
    ],
)
def test_a_models_own_config_says_which_backbone_reads_it(config, words):
    Path("any name").mkdir()
    Path("any name/config.json").write_text(json.dumps(config))
    assert " ".join(Images.usual_backbone("any name")) == f"backbone={words}"


@pytest.mark.parametrize(("kind", "more"), [("vit", {"intermediate_size": 8}), ("dinov2", {"use_swiglu_ffn": True})])
@torch.no_grad()
def test_the_features_are_the_models_class_token(kind, more):
    network, images = saved("model", kind, **more), torch.randn(2, 3, 16, 16)
    experiment = experiment_of(*ON_PHOTOS, "backbone.name=model")
    torch.testing.assert_close(experiment.method.backbone(images), network(images).last_hidden_state[:, 0])
    assert (experiment.data.preprocessing.crop, len(experiment.method.backbone.parameter_blocks())) == (0.8, 3)


def test_a_revision_is_recorded_and_can_be_pinned(tmp_path, monkeypatch):
    repository, commits = tmp_path / "hub/models--some--model", ["1" * 40, "2" * 40]
    for commit in commits:
        saved(repository / "snapshots" / commit, "vit", intermediate_size=8)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commits[1])
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    pinned, newest = (fewshot.train(*ON_PHOTOS, f"backbone.name=some/model{at}") for at in (f"@{commits[0]}", ""))
    assert [pinned["pretrained_revision"], newest["pretrained_revision"]] == commits
    assert pinned["results"] != newest["results"]
    assert fewshot.evaluate(f"run={pinned['run_dir']}")["pretrained_revision"] == commits[0]
