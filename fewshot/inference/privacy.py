"""What leaves the machine, as a saved classifier or a graph, names no folder of it and holds no example."""

import os
from collections import Counter
from copy import copy
from pathlib import PurePath
from typing import Any

import torch

from fewshot.backbones.joined_encoders import BETWEEN_NAMES
from fewshot.errors import UsageError
from fewshot.inference.classifier import Classifier
from fewshot.inference.support import Known, SupportSet


def without_folders(value: Any) -> Any:
    """Of plain values. An absolute path keeps only its last name."""
    if isinstance(value, dict):
        return {key: without_folders(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_folders, value))
    if isinstance(value, str) and any(map(os.path.isabs, parts := value.split(BETWEEN_NAMES))):
        return BETWEEN_NAMES.join(PurePath(part).name if PurePath(part).is_absolute() else part for part in parts)
    return value


def without_examples(classifier: Classifier) -> Classifier:
    """It answers alike. Features stay, but texts, paths and a backbone's inputs do not."""
    support, twin, seen = classifier.support, copy(classifier), Counter[str]()
    if classifier.options.keep_examples or not support.examples:
        return classifier
    examples = []
    for name, _, digest in support.examples:
        seen[name] += 1
        examples.append(Known(name, f"example {seen[name]} of {name}", digest))
    if classifier.encoder.gives_features or support.is_blank:
        twin.support = SupportSet(examples, support.encoded, is_blank=support.is_blank)
        return twin
    trial, blank = classifier.encoder.model.modality.trial_inputs()[0], torch.zeros_like(support.encoded[0])
    blank[..., : trial.shape[-1]] = trial.to(blank.device)
    twin.support = SupportSet(examples, blank.expand_as(support.encoded), is_blank=True)
    if classifier.method.traits.transductive or not _answer_alike(classifier, twin):
        raise UsageError(
            f"method={classifier.method_name} needs the {classifier.noun}s of the support set for every answer. "
            "keep_examples=true puts them into the file, for anyone who has it to see."
        )
    return twin


@torch.no_grad()
def _answer_alike(one: Classifier, other: Classifier) -> bool:
    return torch.allclose(one.logits(probe := one.support.encoded[:4]), other.logits(probe), rtol=1e-4, atol=1e-5)
