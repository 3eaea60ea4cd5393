import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from fewshot.config.options import Fraction
from fewshot.methods.base import Episode, Method, Setup, Traits
from fewshot.translation.network import END, FIRST_TAG, MASK, PAD, START, Decoder, Encoder

_DROPPED, _MASKED, _FARTHEST_MOVE = 0.1, 0.1, 3  # the noise of Lample et al. 2018 (arXiv 1711.00043)
_SENTENCES_OF_A_LENGTH = {"cpu": 24}  # elsewhere, padding costs less than further calls
_LENGTH_STEP = 4


class Translation(Method):
    """One model for all directions (Johnson et al. 2017, arXiv 1611.04558), which a tag tells the language to write.

    The paper puts the tag before the source, and is `tag=source denoising=0`. At this scale it then answers in the
    wrong language. So by default the tag starts the decoder, and a share of the examples ask it to mend a sentence that
    has words dropped, masked and moved. That keeps it from guessing the output's language by the input's.

    With `decoders=each`, only the encoder and the table of words are shared (Dong et al. 2015).

    Departure: a Transformer in place of LSTMs, and greedy decoding in place of a beam.
    """

    traits = Traits(targets=("tokens",), classes_from="training", trains_on="examples", has_learned_head=True)
    backbone: Encoder

    def __init__(
        self,
        backbone: Encoder,
        setup: Setup,
        *,
        tag: Literal["decoder", "source"] = "decoder",  # where the language to write is named: decoder or source
        denoising: Fraction = 0.3,  # the share of the examples that mend a sentence, in place of translating one
        decoders: Literal["shared", "each"] = "shared",  # shared, or one for each language
        label_smoothing: Fraction = 0.1,
    ) -> None:
        super().__init__(backbone, setup)
        self.tag, self.denoising, self.label_smoothing = tag, denoising, label_smoothing
        self.decoders = nn.ModuleList(
            Decoder(backbone) for _ in range(len(backbone.languages) if decoders == "each" else 1)
        )

    def forward(self, episode: Episode) -> Tensor:
        """[tasks, pairs, 1]: the mean log-probability of each translation's tokens."""
        pairs = episode.query.flatten(0, 1)
        scores = pairs.new_zeros(len(pairs), dtype=self.backbone.words.weight.dtype)
        for rows in self._groups(pairs):
            scores[rows] = -self._losses(pairs[rows], 0).sum(1)
        return (scores / (pairs[:, 1, 1:] != PAD).sum(1)).view(*episode.query.shape[:2], 1)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        pairs = episode.query[0]
        mended = round(self.denoising * len(pairs))  # a batch is in random order
        pairs = torch.cat([torch.stack([noised(pairs[:mended, 1]), pairs[:mended, 1]], 1), pairs[mended:]])
        total = sum(self._losses(pairs[rows], self.label_smoothing).sum() for rows in self._groups(pairs))
        return total / (pairs[:, 1, 1:] != PAD).sum()

    @torch.no_grad()
    def translate(self, sources: Tensor, language: str) -> Tensor:
        """[sentences, tokens], each after its tag -> the likeliest next token again and again, then padding."""
        tags = torch.full_like(sources[:, :1], FIRST_TAG + self.backbone.languages.index(language))
        sources, last = self._tagged(sources, tags)
        decoder, limits = self._decoder(tags), 2 * (sources != PAD).sum(1) + 10
        written, rows = (
            sources.new_zeros(len(sources), int(limits.max())),
            torch.arange(len(sources), device=tags.device),
        )
        with self._arithmetic(tags):
            caches, is_padding = decoder.started(self.backbone.encode(sources)), sources == PAD
            for place in range(written.shape[1]):
                states = decoder.step(self.backbone.embedded(last, place), caches, is_padding)
                written[rows, place] = (last := F.linear(states, self.backbone.words.weight).argmax(-1))[:, 0]
                if not (goes_on := (last[:, 0] != END) & (limits[rows] > place + 1)).all():
                    rows, last, is_padding = rows[goes_on], last[goes_on], is_padding[goes_on]
                    caches = [{name: kept[goes_on] for name, kept in cache.items()} for cache in caches]
                if not len(rows):
                    break
        return written

    def _losses(self, pairs: Tensor, smoothing: float) -> Tensor:
        """[pairs, tokens]: the cross-entropy of each token of the translation, given those before it."""
        source, target = map(_trimmed, pairs.unbind(1))
        (source, first), wanted = self._tagged(source, target[:, :1]), target[:, 1:]
        with self._arithmetic(pairs):
            before = self.backbone.embedded(torch.cat([first, wanted[:, :-1]], 1))
            states = self._decoder(target[:, :1])(before, self.backbone.encode(source), source == PAD)
            logits = F.linear(states, self.backbone.words.weight).flatten(0, 1).to(before.dtype)
        losses = F.cross_entropy(
            logits, wanted.flatten(), reduction="none", ignore_index=PAD, label_smoothing=smoothing
        )
        return losses.view(wanted.shape)

    def _tagged(self, sources: Tensor, tags: Tensor) -> tuple[Tensor, Tensor]:
        """What the encoder reads, and the decoder's first token. The source's own language is never told."""
        if self.tag == "source":
            return torch.cat([tags, sources[:, 1:]], 1), torch.full_like(tags, START)
        return sources[:, 1:], tags

    def _decoder(self, tags: Tensor) -> Decoder:
        return self.decoders[int(tags[0]) - FIRST_TAG if len(self.decoders) > 1 else 0]  # type: ignore[return-value]

    def _groups(self, pairs: Tensor) -> Iterator[Tensor]:
        """Rows of one decoder, and of about one length."""
        order = (pairs != PAD).sum((1, 2)).argsort(stable=True)
        decoders = pairs[order, 1, 0] * (len(self.decoders) > 1)
        for decoder in decoders.unique():
            rows = order[decoders == decoder]
            yield from rows.split(_SENTENCES_OF_A_LENGTH.get(pairs.device.type, len(pairs)))

    @contextmanager
    def _arithmetic(self, like: Tensor) -> Iterator[None]:
        """On sentences this short, a CPU's fused attention is several times slower than the plain one."""
        attention = sdpa_kernel(SDPBackend.MATH) if like.device.type == "cpu" else nullcontext()
        with torch.autocast(like.device.type, torch.bfloat16, enabled=self.backbone.precision != "fp32"), attention:
            yield


def _trimmed(sentences: Tensor) -> Tensor:
    """To one of a few lengths, as a CPU compiles its products anew for each shape."""
    length = 1 + _LENGTH_STEP * math.ceil((int((sentences != PAD).sum(1).max()) - 1) / _LENGTH_STEP)
    return F.pad(sentences, (0, length - sentences.shape[1]))


def noised(sentences: Tensor) -> Tensor:
    """[sentences, tokens]. The tag, the end and the padding keep their order."""
    is_word = (sentences != PAD) & (sentences != END)
    is_word[:, 0] = False
    chance, move = torch.rand(2, *sentences.shape, device=sentences.device)
    is_dropped, is_masked = is_word & (chance < _DROPPED), is_word & (chance > 1 - _MASKED)
    tokens = sentences.masked_fill(is_masked, MASK).masked_fill(is_dropped, PAD)
    places = torch.arange(sentences.shape[1], device=sentences.device) + (_FARTHEST_MOVE + 1) * move * is_word
    places = places.masked_fill(tokens == END, 2 * sentences.shape[1] + 10).masked_fill(tokens == PAD, torch.inf)
    return tokens.gather(1, places.argsort(stable=True))
