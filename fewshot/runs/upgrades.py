"""Brings the settings that an earlier release stored up to date, as they are read."""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from fewshot.config.schema import Settings

# Options that a class gained after a release, each with the value that behaves as before. With them, an old run
# pools with a new one in a report, and `eval` takes the same keys for both.
_LATER_OPTIONS: dict[str, dict[str, Any]] = {
    "fewshot.methods.finetune.prototypes.Prototypes": {
        "classifier": "linear",
        "scale": 10,
        "label_smoothing": 0,
        "mixup": 0,
    },
    "fewshot.backbones.resnet12.ResNet12": {"dropout": 0, "drop_block": 5},
    "fewshot.backbones.timm_model.Timm": {"pretrained": True},
    "fewshot.methods.memory.mann.MANN": {"addressing": "least_used"},
    "fewshot.methods.metric.protonet.ProtoNet": {"temperature": 1, "splits": 1},
    "fewshot.methods.optimization.leopard.Leopard": {"start": "generator"},
    "fewshot.methods.optimization.r2d2.R2D2": {"penalty_per_example": False},
    "fewshot.methods.optimization.reptile.Reptile": {"inner_reduction": "mean", "zero_head": False},
}
# The oldest runs lack these too. Release 0.1.0 ended with them, and so its searches have them in their names.
_OPTIONS_OF_THE_OLDEST = {
    "fewshot.methods.optimization.maml.MAML": {"learned_rates": False, "step_losses": False, "step_losses_fade": 0.15},
}
# The keys that every job, or every DINOv2, gained after a release.
_LATER_KEYS: dict[str, Any] = {"pretrain": None, "overwrite": False, "backbone.registers": None}
_LATER_KEYS |= {"train.cuda_graph": False, "train.held_out": 0, "augment.zoom": 0, "augment.sizes": None}
_LATER_KEYS |= {"optimizer.nesterov": False, "optimizer.decay_vectors": True, "optimizer.rates": None}
_LATER_KEYS |= {"episode.sampler": "balanced", "episode.concentration": 2, "episode.unlabelled": 0}
_LATER_KEYS |= {"episode.distractors": 0, "eval.sampler": None, "eval.export": None, "eval.episodes_from": None}
_LATER_KEYS |= {"schedule.milestones": None, "backbone.weights": None, "tracker": None, "eval.protocol": None}
_FLAGS_IN_WORDS = {"untrained": "Untrained|No step of training beat", "unfinished": "The run is not finished"}
_LATER_NOTES = re.compile(
    r"are cut at \d+ tokens|has only \d+ test sentences|^(Warning: the p|P)retrained weights|^No step of training"
)


def upgraded(settings: Settings) -> Settings:
    def completed(section: dict[str, Any]) -> dict[str, Any]:
        later = (_LATER_OPTIONS | _OPTIONS_OF_THE_OLDEST).get(str(section.get("_target_")), {})
        return section | {name: value for name, value in later.items() if name not in section}

    backbone = _with_registers(completed(settings.backbone))
    return replace(
        settings, method=completed(settings.method), backbone=backbone | {"weights": backbone.get("weights")}
    )


def upgraded_results(results: dict[str, Any]) -> dict[str, Any]:
    if results["format"] > 1:
        return results
    said = str(results.get("notes"))
    flags = [flag for flag, words in _FLAGS_IN_WORDS.items() if re.search(words, said)]
    return {"recipe": {"budget": None, "kind": "own", "source": None, "changed": []}, "flags": flags} | results


def without_later_keys(config: dict[str, Any]) -> dict[str, Any]:
    """Without those that have their old value, so that a hash of the config stays what it was."""
    later, config = dict(_LATER_KEYS), deepcopy(config)
    for group in ("method", "backbone"):
        options = _LATER_OPTIONS.get(str(config[group].get("_target_")), {})
        later |= {f"{group}.{name}": value for name, value in options.items()}
    for key, old_value in later.items():
        group, _, name = key.rpartition(".")
        if (section := config[group] if group else config).get(name, ...) == old_value:
            del section[name]
    return config


def comparable_notes(notes: Iterable[str]) -> str:
    """Without those that depend on the release or on luck, so that a run's seeds still pool."""
    return " ".join(note for note in notes if not _LATER_NOTES.search(note))


def _with_registers(backbone: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 left DINOv2's registers out, whatever the name said, and so its checkpoints have none."""
    if backbone.get("_target_") != "fewshot.backbones.dinov2.DINOv2" or "registers" in backbone:
        return backbone
    return backbone | {"registers": 0 if "with-registers" in str(backbone.get("name")) else None}
