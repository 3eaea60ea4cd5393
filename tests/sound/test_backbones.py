from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import Wav2Vec2FeatureExtractor, WhisperFeatureExtractor

from check_gpu.stand_ins import chirp, save_speech_encoder
from fewshot.backbones.freezing import freeze
from fewshot.errors import UsageError
from fewshot.sound.backbones import Audio, LogMel
from fewshot.sound.data import padded
from fewshot.sound.decode import FULL_SCALE, RATE


def whole(samples):
    return np.rint(FULL_SCALE * samples).astype(np.int16)


@torch.no_grad()
def features(backbone, *waves):
    return backbone.eval()(torch.from_numpy(padded(waves)))


def audio(kind, **options):
    published = save_speech_encoder(Path(kind), kind)
    backbone = Audio((1,), name=str(Path(kind).absolute()), **options)
    backbone.load_pretrained()
    return published, backbone


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_with_all_its_silence_whisper_is_its_own_pipeline(layer):
    published, backbone = audio("whisper", layer=layer, silent_frames=1500)
    wave = whole(chirp(300, 0, 0.5))
    spectrum = WhisperFeatureExtractor()(wave / FULL_SCALE, sampling_rate=RATE, return_tensors="pt").input_features
    with torch.no_grad():
        expected = published.encoder(spectrum, output_hidden_states=True).hidden_states[layer][:, :25].mean(1)
    torch.testing.assert_close(features(backbone, wave), expected, atol=2e-4, rtol=1e-3)


def test_whispers_stored_silence_is_exact_after_the_sound_that_it_follows():
    (_, backbone), times = audio("whisper"), np.arange(1, RATE // 2) / RATE
    buzz = sum(np.sin(2 * np.pi * 120 * k * times) / k for k in range(1, 25)) * np.sin(2 * np.pi * times) ** 2
    expected = features(backbone, wave := whole(buzz / np.abs(buzz).max()))
    freeze(backbone)
    torch.testing.assert_close(features(backbone, wave), expected, atol=5e-3, rtol=0)
    assert backbone.silence is not None


def test_whispers_silence_is_heard_anew_with_new_weights():
    (_, one), (_, other), wave = audio("whisper"), audio("whisper"), whole(chirp(300, 0))
    for backbone in (one, other):
        freeze(backbone)
    features(one, wave)
    changed = {name: 1.5 * value for name, value in one.state_dict().items()}
    for backbone in (one, other):
        backbone.load_state_dict(changed)
    assert features(one, wave).equal(features(other, wave))


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_wav2vec_is_its_own_pipeline(layer):
    published, backbone = audio("wav2vec2", layer=layer)
    wave = whole(chirp(300, 0, 0.4))
    values = Wav2Vec2FeatureExtractor()(wave / FULL_SCALE, sampling_rate=RATE, return_tensors="pt").input_values
    with torch.no_grad():
        expected = published(values, output_hidden_states=True).hidden_states[layer].mean(1)
    torch.testing.assert_close(features(backbone, wave), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "log_mel"])
def test_a_recording_is_heard_whole_and_alike_in_any_batch(kind):
    backbone = LogMel((1,), width=8) if kind == "log_mel" else audio(kind)[1]
    short, first, second = (whole(chirp(pitch, 0, seconds)) for pitch, seconds in ((300, 0.03), (500, 6), (900, 6)))
    both = features(backbone, short, np.concatenate([first, second]))
    torch.testing.assert_close(both[:1], features(backbone, short), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(both[1], features(backbone, first, second).mean(0), atol=1e-4, rtol=1e-4)


def test_a_layer_that_is_not_there_is_refused():
    with pytest.raises(UsageError, match="has 2 layers"):
        audio("whisper", layer=3)
