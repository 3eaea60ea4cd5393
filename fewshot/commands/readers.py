"""How `predict` gets from what a caller gives to a backbone's inputs: one reader for images, one for text."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.base import TextBackbone
from fewshot.data.decode import Pixels, decode_all
from fewshot.data.given import pictures_of, support_pictures
from fewshot.data.inputs import InputMaker, from_pixels
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.source import Picture
from fewshot.data.text.given import sentences_of, support_sentences
from fewshot.data.text.sentences import Columns, Sentence
from fewshot.errors import UsageError

Example = Picture | Sentence


class ImageReader:
    noun, needs = "image", "a folder of images for each of two or more classes"

    def __init__(self, preprocessing: Preprocessing, device: torch.device) -> None:
        self.shape: tuple[int, ...] = preprocessing.shape
        self._format, self._device = preprocessing.held_format, device
        self._as_inputs = InputMaker(preprocessing, device)

    def support(self, given: Any) -> Sequence[Example]:
        return support_pictures(given)

    def queries(self, given: Any) -> Sequence[Example]:
        return pictures_of(given)

    def decoded(self, pictures: Sequence[Any]) -> Sequence[Pixels | UsageError]:
        return [pixels for _, pixels in decode_all(pictures, self._format)]

    def inputs(self, decoded: Sequence[Any]) -> Tensor:
        values = torch.frombuffer(bytearray().join(pixels.values for pixels in decoded), dtype=torch.uint8)
        size = self._format.size
        return self._as_inputs(from_pixels(values.view(len(decoded), size, size, -1).to(self._device)))


class TextReader:
    noun, needs = "sentence", "two or more labels"
    shape = ()

    def __init__(self, backbone: TextBackbone, columns: Columns, device: torch.device) -> None:
        self._backbone, self._columns, self._device = backbone, columns, device

    def support(self, given: Any) -> Sequence[Example]:
        return support_sentences(given, self._columns)

    def queries(self, given: Any) -> Sequence[Example]:
        return sentences_of(given, self._columns)

    def decoded(self, sentences: Sequence[Any]) -> Sequence[Sentence]:
        return sentences

    def inputs(self, decoded: Sequence[Any]) -> Tensor:
        """All of one length, so that batches can be joined. The backbone cuts the padding off again."""
        tokens = self._backbone.tokenize(decoded)
        return F.pad(tokens, (0, self._backbone.max_tokens - tokens.shape[-1])).to(self._device)


Reader = ImageReader | TextReader
