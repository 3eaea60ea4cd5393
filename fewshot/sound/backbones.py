"""Networks that hear recordings: pretrained encoders of speech, and a small one to train from scratch."""

import json
import math
from abc import abstractmethod
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot import weights
from fewshot.backbones.base import Backbone
from fewshot.backbones.hub_models import config_of, pretrained_model
from fewshot.backbones.transformer import PLAIN, quietly
from fewshot.config.options import Count, Natural
from fewshot.errors import UsageError
from fewshot.sound.decode import FULL_SCALE, RATE, piece_bounds

_WINDOW, _HOP = 400, 160  # 25 and 10 ms
_STEP = RATE // 5
_SAMPLES_AT_ONCE = 60 * RATE
_KINDS = ("whisper", "wav2vec2")


class SoundBackbone(Backbone):
    """Takes [examples, 1, samples] of 16 bits, with zeros at the end. The features are a mean over time.

    A long recording is heard in pieces. How a piece is padded depends on its own length alone, and never on its batch.
    """

    modality = "sound"

    @abstractmethod
    def frames(self, waves: Tensor, lengths: Tensor) -> Tensor:
        """[pieces, samples] from -1 to 1 -> [pieces, frames, features]"""

    def padded_length(self, samples: int) -> int:
        return math.ceil(samples / _STEP) * _STEP

    def forward(self, inputs: Tensor) -> Tensor:
        pieces = defaultdict(list)
        ends = inputs.shape[-1] - (inputs[:, 0].flip(-1) != 0).byte().argmax(-1)
        for row, end in enumerate(ends.tolist()):
            for start, stop in piece_bounds(end):
                pieces[self.padded_length(stop - start)].append((row, start, stop))
        rows, shares = [], []
        for length, alike in pieces.items():
            for first in range(0, len(alike), size := max(1, _SAMPLES_AT_ONCE // length)):
                batch = alike[first : first + size]
                waves = [F.pad(inputs[row, 0, start:stop], (0, length - stop + start)) for row, start, stop in batch]
                own, starts, stops = torch.tensor(batch, device=inputs.device).T
                rows.append(own)
                shares.append(self._mean(torch.stack(waves), stops - starts) * ((stops - starts) / ends[own])[:, None])
        weighted = torch.cat(shares)
        return (torch.cat(rows) == torch.arange(len(inputs), device=inputs.device)[:, None]).to(
            weighted.dtype
        ) @ weighted

    def _mean(self, waves: Tensor, lengths: Tensor) -> Tensor:
        frames = self.frames(waves.to(next(self.parameters()).dtype) / FULL_SCALE, lengths)
        return mean_before(frames, lengths * frames.shape[1] / waves.shape[1])[:, 0]


def mean_before(values: Tensor, ends: Tensor) -> Tensor:
    """[pieces, time, size] -> [pieces, 1, size]"""
    is_heard = (torch.arange(values.shape[1], device=values.device) < ends[:, None])[..., None]
    return (values * is_heard).sum(1, keepdim=True) / is_heard.sum(1, keepdim=True)


class LogMelSpectrum(nn.Module):
    """Whisper's: [pieces, samples] -> [pieces, bands, frames], down to 80 dB below each piece's loudest."""

    filters: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        weights.require_extra("transformers", "sound", "Recordings")
        from transformers.audio_utils import mel_filter_bank

        filters = mel_filter_bank(_WINDOW // 2 + 1, bands, 0, RATE / 2, RATE, norm="slaney", mel_scale="slaney")
        self.register_buffer("filters", torch.tensor(filters.T, dtype=torch.float32), persistent=False)

    def forward(self, waves: Tensor) -> Tensor:
        window = torch.hann_window(_WINDOW, dtype=waves.dtype, device=waves.device)
        power = torch.stft(waves, _WINDOW, _HOP, window=window, return_complex=True)[..., :-1].abs().square()
        logs = (self.filters @ power.contiguous()).to(waves.dtype).clamp_min(1e-10).log10()
        return (logs.maximum(logs.amax((1, 2), keepdim=True) - 8) + 4) / 4


class LogMel(SoundBackbone):
    """Four times [convolution along time, group norm, ReLU], on a log-mel spectrum less its mean over time."""

    def __init__(self, example_shape: tuple[int, ...], *, width: Count = 96, bands: Count = 40) -> None:
        super().__init__()

        def block(channels: int, stride: int) -> nn.Module:
            return nn.Sequential(nn.Conv1d(channels, width, 5, stride, 2), nn.GroupNorm(1, width), nn.ReLU())

        self.spectrum = LogMelSpectrum(bands)
        self.blocks = nn.Sequential(block(bands, 1), block(width, 2), block(width, 2), block(width, 1))

    def frames(self, waves: Tensor, lengths: Tensor) -> Tensor:
        spectrum = self.spectrum(waves)
        return self.blocks(spectrum - mean_before(spectrum.mT, lengths / _HOP).mT).mT


class Audio(SoundBackbone):
    """The encoder of Whisper (Radford et al. 2022, arXiv 2212.04356) or wav2vec 2.0 (Baevski et al. 2020).

    Departure: Whisper pads every piece to 30 seconds, and attends to that silence. Here a few of its frames stand for
    the rest, each in its own place and weighted by their number.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        name: str,
        layer: Natural | None = None,  # whose output is read, where 0 is the first one's input; null: the last
        silent_frames: Count = 64,  # that Whisper reads after a piece; 1500 is its own pipeline
    ) -> None:
        super().__init__()
        weights.require_extra("transformers", "sound", "Recordings")
        from transformers import AutoModel

        self.pretrained: str = name
        with quietly(), weights.loading(name):
            if (config := config_of(name)).model_type not in _KINDS:
                raise UsageError(f"backbone.name={name} is a {config.model_type}, and not one of {', '.join(_KINDS)}.")
            self.depth: int = config.num_hidden_layers
            self.layer, self.silent_frames = self.depth if layer is None else layer, silent_frames
            if self.layer > self.depth:
                raise UsageError(f"{name} has {self.depth} layers. Lower backbone.layer.")
            self.spectrum = LogMelSpectrum(config.num_mel_bins) if config.model_type == "whisper" else None
            if self.spectrum:
                config.decoder_layers, config.vocab_size, config.pad_token_id = 0, 1, 0  # only to be dropped
            self._adopt(AutoModel.from_config(config, **PLAIN))
            self.built_from = weights.packed_files(name, "config.json", "preprocessor_config.json")
            stated = json.loads(weights.weights_file(name, "preprocessor_config.json").read_bytes())
        self.standardises = stated.get("do_normalize", True)

    def load_pretrained(self) -> None:
        unneeded = ("masked_spec_embed", "lm_head", "quantizer", "project_", "proj_out")
        self._adopt(pretrained_model(self.pretrained, unneeded))

    def alternatives(self) -> list[dict[str, Any]]:
        """The last layers tell words apart, and earlier ones voices and other sounds."""
        return [{"layer": layer} for layer in dict.fromkeys(self.depth * quarter // 4 for quarter in (3, 2, 1))]

    @property
    def label(self) -> str:
        return f"layer {self.layer} of {self.pretrained}"

    def padded_length(self, samples: int) -> int:
        return super().padded_length(samples + _STEP * bool(self.spectrum))

    def frames(self, waves: Tensor, lengths: Tensor) -> Tensor:
        return self._of_whisper(self.spectrum(waves)) if self.spectrum else self._of_wav2vec(waves, lengths)

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        if not self.layer:
            return [list(self.parameters())]
        layers = [list(layer.parameters()) for layer in self._encoder.layers]
        later = {parameter for layer in layers for parameter in layer}
        return [[parameter for parameter in self.parameters() if parameter not in later], *layers]

    @property
    def _encoder(self) -> Any:
        return self.network if self.spectrum else self.network.encoder

    def _of_whisper(self, spectrum: Tensor) -> Tensor:
        """Its own `forward` takes nothing but 30 seconds."""
        network = self.network
        frames = F.gelu(network.conv2(F.gelu(network.conv1(spectrum)))).mT
        heard, last = frames.shape[1] - 1, len(network.embed_positions.weight) - 1
        count = min(self.silent_frames, last - heard)
        silent = [heard + (2 * place + 1) * (last - heard) // (2 * count) for place in range(count)]
        # The last frame differs from the other silent ones, as it meets the convolutions' own padding.
        frames = frames[:, [*range(heard), *[heard - 1] * count, heard]]
        frames = frames + network.embed_positions.weight[[*range(heard), *silent, last]]
        weight = frames.new_tensor([0] * heard + [math.log((last - heard) / count)] * count + [0])
        for layer in network.layers:
            output = layer(frames, weight.expand(len(frames), 1, len(weight), -1))
            frames = output[0] if isinstance(output, tuple) else output
        return network.layer_norm(frames[:, : heard + 1])

    def _of_wav2vec(self, waves: Tensor, lengths: Tensor) -> Tensor:
        if self.standardises:
            centred = waves - mean_before(waves[..., None], lengths)[..., 0]
            waves = centred * (mean_before(centred.square()[..., None], lengths)[..., 0] + 1e-7).rsqrt()
        return self.network(waves).last_hidden_state

    def _adopt(self, model: Any) -> None:
        self.network = model.encoder if self.spectrum else model
        model.config.apply_spec_augment, model.config.layerdrop = False, 0  # they draw from NumPy's own generator
        if hasattr(model, "masked_spec_embed"):
            del model.masked_spec_embed
        del self._encoder.layers[self.layer :]
        if self.layer < self.depth and (self.spectrum or model.config.do_stable_layer_norm):
            self._encoder.layer_norm = nn.Identity()  # it belongs to the last layer
