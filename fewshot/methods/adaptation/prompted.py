"""What the methods share that train through the text encoder."""

from dataclasses import replace

import torch
from torch import Tensor

from fewshot.backbones.image_text import ImageText, TextEncoder
from fewshot.backbones.precision import computed_in
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Method, Setup, Traits


class Prompted(Method):
    """It solves one task at a time, whose classes are named in `episode.class_names`."""

    traits = Traits(classes_from="support and names", trains_on="nothing")

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup)
        if not isinstance(backbone, ImageText) or not backbone.is_frozen:
            raise UsageError(f"{type(self).__name__} needs backbone=image_text, frozen, for its text encoder.")
        self.text = TextEncoder(backbone.pretrained)

    def tokens(self, prompt: str, episode: Episode, room: int = 0) -> Tensor:
        assert episode.class_names and episode.tasks == 1
        prompts = [prompt.replace("{}", name) for name in episode.class_names]
        return self.text.tokenize(prompts, room).to(episode.support.device)

    def read(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        return computed_in(self.backbone.precision, self.text, tokens, context)


def among_its_own(episode: Episode) -> tuple[Episode, Tensor]:
    """The task with just the classes that have examples, and their labels in the whole one."""
    present, labels = torch.unique(episode.support_labels, return_inverse=True)
    return replace(episode, support_labels=labels, way=len(present)), present
