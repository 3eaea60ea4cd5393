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
_WHISPERS_FRAMES = 1500
_KINDS = ("whisper", "wav2vec2")


class SoundBackbone(Backbone):
    """Takes [examples, 1, samples] of 16 bits, with zeros at the end. The features are a mean over time.

    A long recording is heard in pieces. How a piece is padded depends on its own length alone, and never on its batch.
    """

    modality, pieces_at_once = "sound", 64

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
            for first in range(0, len(alike), size := self.pieces_at_once):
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

    Departure: Whisper pads every piece to 30 seconds, and attends to that silence. While it is frozen, only the first
    `silent_frames` of that are computed anew. The keys and values of the rest are those that follow one fixed sound.
    """

    pieces_at_once = 8
    silence: Tensor | None

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        name: str,
        layer: Natural | None = None,  # whose output is read, where 0 is the first one's input; null: the last
        silent_frames: Count = 32,  # of 20 ms, for Whisper; 1500 is its own pipeline
    ) -> None:
        super().__init__()
        weights.require_extra("transformers", "sound", "Recordings")
        from transformers import AutoModel

        self.pretrained: str = name
        _forget_silence(self, None)
        self.register_load_state_dict_post_hook(_forget_silence)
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
        network, heard = self.network, spectrum.shape[-1] // 2 - 1
        frames = self._first_frames(spectrum, heard + self.silent_frames if self.is_frozen else _WHISPERS_FRAMES)
        if self.silence is None and frames.shape[1] < _WHISPERS_FRAMES:
            self.silence = self._keys_and_values_of_silence(spectrum)
        for place, layer in enumerate(network.layers):
            later = self.silence[place, ..., frames.shape[1] :, :] if frames.shape[1] < _WHISPERS_FRAMES else None  # type: ignore[index]
            frames = _through(layer, frames, later)[0]
        return network.layer_norm(frames[:, : heard + 1])

    def _first_frames(self, spectrum: Tensor, count: int) -> Tensor:
        """The last one differs from the other silent ones, as it meets the convolutions' own padding."""
        frames = F.gelu(self.network.conv2(F.gelu(self.network.conv1(spectrum)))).mT
        last = frames.shape[1] - 1
        places = [*range(last), *[last - 1] * (_WHISPERS_FRAMES - 1 - last), last][:count]
        return frames[:, places] + self.network.embed_positions.weight[:count]

    @torch.no_grad()
    def _keys_and_values_of_silence(self, like: Tensor) -> Tensor:
        """After half a second of a buzz like a voice's: [layers, 2, 1, heads, frames, size]."""
        assert self.spectrum
        phases, harmonics = (torch.arange(1, count, device=like.device).to(like.dtype) for count in (RATE // 2, 25))
        buzz = (1 / harmonics) @ (2 * math.pi * 120 / RATE * harmonics[:, None] * phases).sin()
        buzz = buzz * (math.pi * phases / len(phases)).sin().square()
        spectrum = self.spectrum(F.pad(buzz / buzz.abs().max(), (0, RATE - len(buzz)))[None])
        frames, kept = self._first_frames(spectrum, _WHISPERS_FRAMES), []
        for layer in self.network.layers:
            frames, own = _through(layer, frames, None)
            kept.append(own)
        return torch.stack(kept) if kept else like[:0]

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
        self.silence = None


def _through(layer: Any, frames: Tensor, later: Tensor | None) -> tuple[Tensor, Tensor]:
    """One of Whisper's layers, which also attends to the `later` keys and values. Returns the frames' own too."""
    attention, normed = layer.self_attn, layer.self_attn_layer_norm(frames)
    projected = torch.stack([each(normed) for each in (attention.q_proj, attention.k_proj, attention.v_proj)])
    queries, own = projected.unflatten(-1, (attention.num_heads, -1)).transpose(2, 3).tensor_split([1])
    seen = own if later is None else torch.cat([own, later.to(own.dtype).expand(-1, len(frames), -1, -1, -1)], 3)
    frames = frames + attention.out_proj(F.scaled_dot_product_attention(queries[0], *seen).transpose(1, 2).flatten(2))
    return frames + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(frames)))), own


def _forget_silence(backbone: nn.Module, _keys: object) -> None:
    backbone.register_buffer("silence", None, persistent=False)
