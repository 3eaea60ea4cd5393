"""Small networks with random weights, saved as the hub stores them, and inputs that they can read."""

import json
import random
import string
import wave
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, BertTokenizer, OwlViTForObjectDetection, PreTrainedTokenizerFast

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
    _save_beside(folder, first_token)
    return network


def save_detector(folder: Path) -> Any:
    """An OWL-ViT of 16 regions, each of which is about its own patch."""
    layers = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {"vocab_size": 7, "max_position_embeddings": 6, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 6}
    parts = {"text_config": layers | text, "vision_config": layers | {"image_size": 32, "patch_size": 8}}
    torch.manual_seed(0)
    config: Any = AutoConfig.for_model("owlvit", projection_dim=16, **parts)
    network: Any = OwlViTForObjectDetection(config).eval()
    for layer in network.modules():
        getattr(layer, "reset_parameters", lambda: None)()
    with torch.no_grad():
        network.owlvit.vision_model.embeddings.position_embedding.weight.zero_()
        network.box_head.dense2.weight.zero_()
        network.box_head.dense2.bias.zero_()
    network.save_pretrained(folder)
    _save_beside(folder, first_token=False)
    return network


def _save_beside(folder: Path, first_token: bool) -> None:
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(NAMES)}, "pad"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    form = "pad " * first_token + "$A end"
    tokenizer.post_processor = processors.TemplateProcessing(form, special_tokens=[("pad", 0), ("end", 6)])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="pad").save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))


def save_scenes(folder: Path, count: int, seed: int = 0) -> list[tuple[str, list[tuple[str, int, int, int, int]]]]:
    """Images of 64 x 64 in YOLO's layout, each with a square of each colour. Returns their names and boxes."""
    chance, scenes, colours = np.random.default_rng(seed), [], {"cat": "red", "dog": "blue"}
    folder.mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(colours))
    for number in range(count):
        image, boxes = Image.fromarray(chance.integers(110, 140, (64, 64, 3), np.uint8)), []
        for (name, colour), cell in zip(colours.items(), chance.permutation([0, 2, 8, 10]).tolist(), strict=False):
            left, top = 8 + 16 * (cell % 4), 8 + 16 * (cell // 4)  # the detector's boxes lie half a patch further on
            ImageDraw.Draw(image).rectangle((left - 8, top - 8, left + 7, top + 7), colour)
            boxes.append((name, left, top, left + 16, top + 16))
        image.save(folder / f"{number}.png")
        lines = (f"{label} {(box[1] + 8) / 64} {(box[2] + 8) / 64} 0.25 0.25\n" for label, box in enumerate(boxes))
        (folder / f"{number}.txt").write_text("".join(lines))
        scenes.append((f"{number}.png", boxes))
    return scenes


def save_speech_encoder(folder: Path, kind: str = "whisper") -> Any:
    sizes: dict[str, Any] = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    sizes |= {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    if kind == "whisper":
        sizes = {"d_model": 16, "vocab_size": 4, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
        for part in ("encoder", "decoder"):
            sizes |= {f"{part}_layers": 2, f"{part}_attention_heads": 2, f"{part}_ffn_dim": 16, "init_std": 0.2}
    torch.manual_seed(0)
    network = AutoModel.from_config(AutoConfig.for_model(kind, **sizes)).eval()
    network.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text("{}")
    return network


def chirp(pitch: float, seed: int, seconds: float = 0.3, rate: int = 16_000) -> np.ndarray:
    """A tone for the first half, and one that is half as high again for the second."""
    chance, times = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    tones = np.where(times < seconds / 2, 1, 1.5) * pitch * chance.uniform(0.99, 1.01)
    return 0.4 * np.sin(2 * np.pi * tones * times) + 0.01 * chance.standard_normal(len(times))


def save_wave(path: Path, samples: np.ndarray, rate: int = 16_000) -> Path:
    """[samples] or [samples, channels], from -1 to 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.size // max(len(samples), 1) or 1, 2, rate, 0, "NONE", ""))
        file.writeframes((32767 * samples).astype("<i2").tobytes())
    return path


def save_chirps(root: Path, classes: int, speakers: int = 3, each: int = 3) -> Path:
    """As CLASS/SPEAKER/NUMBER.wav."""
    for seed, (label, speaker, number) in enumerate(np.ndindex(classes, speakers, each)):
        samples = chirp(200 * 1.25**label, seed, 0.15 + 0.03 * number)
        save_wave(root / f"tone{label}" / f"voice{speaker}" / f"{number}.wav", samples)
    return root


def save_parallel(folder: Path, count: int = 300) -> Path:
    """Sentences of two to four out of six words, in three languages that differ only in their words."""
    words = {
        "en": "one two three four five six",
        "de": "eins zwei drei vier fünf sechs",
        "fr": "un deux trois quatre cinq neuf",
    }
    chance, sentences = random.Random(0), dict[tuple[int, ...], None]()
    while len(sentences) < count:
        sentences[tuple(chance.choices(range(6), k=chance.randint(2, 4)))] = None
    folder.mkdir(parents=True)
    for language, own in words.items():
        lines = (" ".join(own.split()[word] for word in sentence) + "\n" for sentence in sentences)
        (folder / f"train.{language}").write_text("".join(lines), encoding="utf-8")
    return folder
