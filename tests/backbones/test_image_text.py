"""On tiny models with made-up weights."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import fewshot
from tests.support import assert_close, coloured_classes

LAYERS = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
WORDS = ["pad", "cat", "dog", "fox", "owl", "red", "end"]


@pytest.fixture(scope="module", params=["clip", "siglip"])
def model(request, tmp_path_factory):
    folder, text = tmp_path_factory.mktemp(request.param), {"vocab_size": 7, "max_position_embeddings": 6}
    text |= {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 6}
    parts = {"text_config": LAYERS | text, "vision_config": LAYERS | {"image_size": 16, "patch_size": 8}}
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(request.param, **parts)).eval()
    network.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "pad"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(single="$A end", special_tokens=[("end", 6)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="pad").save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return network, ("backbone=image_text", f"backbone.name={folder}")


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
    coloured_classes("photos", WORDS[1:6])
    words = ("method=tip_adapter", *model[1], "method.weight=1e4", "method.sharpness=50")
    results = fewshot.evaluate(*words, "dataset=folder", "dataset.root=photos", "episode.query=1", "eval.episodes=4")
    assert results["results"][0]["accuracy"] > 0.5  # chance is 0.2, and the names mean nothing to these weights
    assert fewshot.Predictor(*words).fit(Path("photos")).predict(["photos/fox/0.png"])[0].label == "fox"


def test_its_last_block_can_be_trained(model):
    coloured_classes("photos", WORDS[1:6])
    words = ("method=pmf", "method.inner_steps=1", *model[1], "backbone.trained_blocks=1")
    backbone = fewshot.Predictor(*words).fit(Path("photos"))._fitted().encoder.model.method.backbone
    trained = {name for name, value in backbone.named_parameters() if value.requires_grad}
    assert any("layers.1." in name for name in trained)
    assert not any("layers.0." in name or "embeddings" in name for name in trained)
