from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from check_gpu.stand_ins import chirp, save_wave
from fewshot.errors import UsageError
from fewshot.sound.decode import FULL_SCALE, PIECE, RATE, Recording, decode, piece_bounds


def samples_of(path):
    return decode(Recording("", Path(path), str(path))).samples


def encoded(path, codec, samples, rate):
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack([samples] * 2).astype(np.float32), "fltp", "stereo")
        frame.sample_rate = rate
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return Path(path)


def pitches(samples):
    """Of the two halves."""
    halves = np.array_split(samples.astype(float), 2)
    return [np.abs(np.fft.rfft(half)).argmax() * RATE / len(half) for half in halves]


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s24le", 44100),
        ("a.WAV", "pcm_u8", 8000),
        ("a.wav", "pcm_f32le", 96000),
        ("a.flac", "flac", 22050),
        ("a.mp3", "mp3", 44100),
        ("a.ogg", "libopus", 48000),
        ("a.m4a", "aac", 32000),
        ("a.webm", "libopus", 48000),
        ("a.caf", "pcm_s16le", 44100),
        ("a.aiff", "pcm_s16be", 11025),
    ],
)
def test_every_format_and_rate_gives_the_same_sound(name, codec, rate):
    samples = samples_of(encoded(name, codec, chirp(400, 0, 1, rate), rate))
    assert len(samples) == pytest.approx(RATE, rel=0.08) and np.abs(samples).max() == FULL_SCALE
    assert pitches(samples) == pytest.approx([400, 600], rel=0.02)


@pytest.mark.parametrize("gains", [[1], [0.1, 0.1], [0, 1], [1, -1], [1, 0, 0, 1, 0, 1], [0.5] * 9])
def test_neither_the_channels_nor_the_level_matter(gains):
    plain = samples_of(save_wave(Path("plain.wav"), chirp(400, 0)))
    other = samples_of(save_wave(Path("other.wav"), chirp(400, 0)[:, None] * gains))
    np.testing.assert_allclose(other, plain, atol=60)


def test_two_mp3_files_of_different_rates_may_be_joined():
    parts = (encoded("a.mp3", "mp3", chirp(400, 0, 1, rate), rate).read_bytes() for rate in (44100, 32000))
    Path("both.mp3").write_bytes(b"".join(parts))
    assert len(samples_of("both.mp3")) == pytest.approx(2 * RATE, rel=0.1)


def test_a_tag_at_the_end_of_an_mp3_is_no_damage():
    path = encoded("a.mp3", "mp3", chirp(400, 0, 1, 44100), 44100)
    path.write_bytes(path.read_bytes() + b"APETAGEX" + bytes(range(256)) * 4)
    assert pitches(samples_of(path)) == pytest.approx([400, 600], rel=0.02)


def test_what_cannot_be_heard_is_named_with_the_cause(monkeypatch):
    whole = encoded("whole.flac", "flac", chirp(400, 0, 4), RATE).read_bytes()
    Path("half.flac").write_bytes(whole[: len(whole) // 2])
    Path("half.wav").write_bytes(save_wave(Path("whole.wav"), chirp(400, 0)).read_bytes()[:4000])
    Path("nothing.wav").touch()
    Path("page.mp3").write_text("<html>Not found</html>")
    Path("list.wav").write_text("ffconcat version 1.0\nfile whole.flac\n")
    save_wave(Path("header.wav"), np.zeros(0))
    save_wave(Path("zeros.wav"), np.zeros(RATE))
    save_wave(Path("dither.wav"), np.random.default_rng(0).integers(-1, 2, RATE) / 32767)
    encoded("nan.wav", "pcm_f32le", np.full(RATE, np.nan), RATE)
    causes = {"half.flac": "damaged|breaks off", "nothing.wav": "empty", "page.mp3": "no sound", "list.wav": "no sound"}
    causes |= {"header.wav": "empty", "zeros.wav": "silent", "dither.wav": "silent", "nan.wav": "no numbers"}
    for name, cause in (causes | {"absent.wav": "No such file", "half.wav": "breaks off"}).items():
        with pytest.raises(UsageError, match=f"{name}.*({cause})"):
            samples_of(name)


def test_a_recording_past_the_limit_is_refused_by_its_header(monkeypatch):
    monkeypatch.setattr("fewshot.sound.decode._resampled", None)
    with pytest.raises(UsageError, match="over 2 hours"):
        samples_of(save_wave(Path("long.wav"), chirp(1, 0, 7300, 10), 10))


@given(st.integers(1, 100 * PIECE))
def test_pieces_cover_a_recording_evenly(samples):
    starts, stops = np.transpose(piece_bounds(samples))
    assert [*starts, samples] == [0, *stops]
    assert (stops - starts).max() <= min(PIECE, (stops - starts).min() + 1)
