"""On tiny models with made-up weights."""

from pathlib import Path

import pytest
import torch
from PIL import Image

import fewshot
from check_gpu.stand_ins import NAMES, save_image_text
from tests.support import assert_close, coloured_classes


@pytest.fixture(scope="module", params=["clip", "siglip"])
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return save_image_text(folder, request.param), ("backbone=image_text", f"backbone.name={folder}")


@torch.no_grad()
def test_names_are_scored_as_the_model_itself_scores_them(model):
    network, words = model
    path = next(coloured_classes("new", ["cat"], 1).rglob("*.png"))
    pixels = torch.tensor(list(Image.open(path).tobytes())).view(1, 16, 16, 3).movedim(-1, 1) / 127.5 - 1
    own = network(pixel_values=pixels, input_ids=torch.tensor([[5, 1, 6, 0, 0, 0], [5, 2, 6, 0, 0, 0]]))
    predictor = fewshot.Predictor("method=class_names", *words, "class_vectors.prompt=red {}", "method.scale=3")
    [answer] = predictor.fit(["cat", "dog"]).predict([path])
    assert_close(
        torch.tensor(answer.probabilities["cat"]), (3 * own.image_embeds @ own.text_embeds.T).softmax(-1)[0, 0]
    )


def test_tip_adapter_needs_no_training_to_test_or_to_predict(model):
    coloured_classes("photos", NAMES[1:6])
    words = ("method=tip_adapter", *model[1], "method.weight=1e4", "method.sharpness=50")
    results = fewshot.evaluate(*words, "dataset=folder", "dataset.root=photos", "episode.query=1", "eval.episodes=4")
    assert results["results"][0]["accuracy"] > 0.5  # chance is 0.2, and the names mean nothing to these weights
    assert fewshot.Predictor(*words).fit(Path("photos")).predict(["photos/fox/0.png"])[0].label == "fox"


def test_its_last_block_can_be_trained(model):
    coloured_classes("photos", NAMES[1:6])
    words = ("method=pmf", "method.inner_steps=1", *model[1], "backbone.trained_blocks=1")
    backbone = fewshot.Predictor(*words).fit(Path("photos"))._fitted().encoder.model.method.backbone
    trained = {name for name, value in backbone.named_parameters() if value.requires_grad}
    assert any("layers.1." in name for name in trained)
    assert not any("layers.0." in name or "embeddings" in name for name in trained)
