"""Small networks of timm with made-up weights, saved as the hub stores them."""

import json

import timm
import torch
from safetensors.torch import save_file

MODELS = {
    "test_resnet": {},
    "test_efficientnet": {},  # its batch norms include their activations
    "test_vit": {"img_size": 32},
}


def save_networks(root):
    for name, arguments in MODELS.items():
        (root / name).mkdir()
        torch.manual_seed(0)
        weights = timm.create_model(name, **arguments).state_dict()
        weights = {key: value + 0.01 * torch.rand(value.shape) for key, value in weights.items()}
        save_file(weights, root / name / "model.safetensors")
        config = {"tag": "toy_in1k", "input_size": [3, 32, 32], "crop_pct": 0.8, "interpolation": "bicubic"}
        config |= {"mean": [0.4, 0.5, 0.6], "std": [0.3, 0.2, 0.1], "classifier": "head", "num_classes": 1000}
        config |= {key: timm.get_pretrained_cfg_value(name, key) for key in ("classifier", "fixed_input_size")}
        described = {"architecture": name, "pretrained_cfg": config, "model_args": arguments}
        (root / name / "config.json").write_text(json.dumps(described))
    return root
