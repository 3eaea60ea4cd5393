"""Small problems in float64, drawn by a generator that never changes."""

import numpy as np
import torch
from transformers import AutoConfig, AutoModel

from check_gpu.stand_ins import NAMES, save_image_text
from fewshot.data.episode import Episode

CLASSES = NAMES[1:5]


def normal(seed, *shape):
    return torch.from_numpy(np.random.RandomState(seed).standard_normal(shape))


def on_features():
    """5 ways, 3 shots and 4 queries, with noisy names."""
    centres, labels = normal(0, 5, 16), torch.arange(35) % 5
    support, query = (centres[labels] + 1.2 * normal(1, 35, 16))[None].split([15, 20], 1)
    return Episode(support, labels[None, :15], query, 5, (centres + 1.5 * normal(2, 5, 16))[None])


def bottleneck():
    return 0.3 * normal(3, 4, 16), 0.3 * normal(4, 16, 4)


def on_images():
    images = normal(5, 1, 8, 3, 16, 16)
    return Episode(images, torch.arange(8)[None] % 4, images, 4, class_names=CLASSES)


def save_clip(folder):
    """In a shape that OpenAI's code can have too, with a token before each text."""
    save_image_text(folder, first_token=True)
    text = {"hidden_size": 16, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    text |= {"vocab_size": 7, "max_position_embeddings": 8, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 6}
    vision = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 1, "num_attention_heads": 1}
    parts = {"text_config": text, "vision_config": vision | {"image_size": 16, "patch_size": 8}, "projection_dim": 16}
    network = AutoModel.from_config(AutoConfig.for_model("clip", **parts))
    for seed, (name, weight) in enumerate(sorted(network.state_dict().items())):
        weight.copy_(0.15 * normal(seed, weight.numel()).view_as(weight) + ("norm" in name and "weight" in name))
    network.save_pretrained(folder)
    return network


def low_rank_updates():
    widths = {"text.network.encoder.layers.0": 16, "text.network.encoder.layers.1": 16}
    widths |= {"backbone.network.encoder.layers.0": 64}
    layers = [(f"{name}.self_attn.{part}_proj", width) for name, width in widths.items() for part in "qkv"]
    return {name: (0.2 * normal(n, 2, width), 0.2 * normal(n + 9, width, 2)) for n, (name, width) in enumerate(layers)}
