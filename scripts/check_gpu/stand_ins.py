"""Small networks with random weights, saved as the hub stores them, and sentences that the encoder can read."""

import json
import random
import string
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, BertTokenizer, PreTrainedTokenizerFast

FILLERS = ["the", "one", "was", "very", "near", "of", "it", "by"]
TOPICS = [first + second for first in ("ka", "lo", "mu", "ni", "pe") for second in ("bar", "dex", "fum", "gol", "zip")]
NAMES = ["pad", "cat", "dog", "fox", "owl", "red", "end"]
MODELS: dict[str, dict[str, Any]] = {
    "test_resnet": {},
    "test_efficientnet": {},  # its batch norms include their activations
    "test_vit": {"img_size": 32},
}


def save_networks(root: Path) -> Path:
    """Of timm, each in a folder with its name."""
    for name, arguments in MODELS.items():
        (root / name).mkdir()
        torch.manual_seed(0)
        weights = timm.create_model(name, **arguments).state_dict()
        weights = {key: value + 0.01 * torch.rand(value.shape) for key, value in weights.items()}
        save_file(weights, root / name / "model.safetensors")
        config: dict[str, Any] = {
            "tag": "toy_in1k",
            "input_size": [3, 32, 32],
            "crop_pct": 0.8,
            "interpolation": "bicubic",
        }
        config |= {"mean": [0.4, 0.5, 0.6], "std": [0.3, 0.2, 0.1], "classifier": "head", "num_classes": 1000}
        config |= {key: timm.get_pretrained_cfg_value(name, key) for key in ("classifier", "fixed_input_size")}
        described = {"architecture": name, "pretrained_cfg": config, "model_args": arguments}
        (root / name / "config.json").write_text(json.dumps(described))
    return root


def save_encoder(folder: Path, kind: str = "bert") -> Path:
    """The topics are single tokens. Any other word falls into several."""
    pieces = [*string.ascii_letters, *(f"##{letter}" for letter in string.ascii_lowercase), *".,"]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLERS, *TOPICS, *pieces]
    BertTokenizer({token: number for number, token in enumerate(vocabulary)}, do_lower_case=False).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 80}
    inner = {"hidden_dim" if kind == "distilbert" else "intermediate_size": 32}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, vocab_size=len(vocabulary), pad_token_id=0, **sizes, **inner)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def sentences_on(topic: str, count: int, seed: object = 0) -> list[str]:
    chance, made = random.Random(f"{topic} {seed}"), dict[str, None]()
    while len(made) < count:
        words = [topic] * 3 + chance.choices(FILLERS, k=chance.randint(2, 5))
        made[" ".join(chance.sample(words, len(words)))] = None
    return list(made)


def save_image_text(folder: Path, kind: str = "clip", first_token: bool = False) -> Any:
    """Its vocabulary is `NAMES`. Returns the network."""
    layers = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = {"vocab_size": 7, "max_position_embeddings": 6, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 6}
    parts = {"text_config": layers | text, "vision_config": layers | {"image_size": 16, "patch_size": 8}}
    torch.manual_seed(0)
    network = AutoModel.from_config(AutoConfig.for_model(kind, **parts)).eval()
    network.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(NAMES)}, "pad"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    form = "pad " * first_token + "$A end"
    tokenizer.post_processor = processors.TemplateProcessing(form, special_tokens=[("pad", 0), ("end", 6)])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="pad").save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return network
