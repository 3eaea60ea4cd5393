"""Sound files -> 16-bit samples of one channel, at one rate and one peak level."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from fewshot import weights
from fewshot.data.cache import stamp
from fewshot.data.decode import in_threads
from fewshot.errors import UsageError

RATE = 16_000
FULL_SCALE = 2**15 - 1
PIECE = 10 * RATE  # the most that a backbone hears at once
MOST_HOURS = 2
# FFmpeg also knows playlists, which name further files and addresses to open.
_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,aac,aiff,matroska,caf,amr"
_GUESS_THEIR_LENGTH = ("mp3", "aac")
_SILENCE = 1e-4  # -80 dB: three steps of 16 bits, which dither may fill
_FEWEST_SAMPLES, _MOST_IN_MEMORY = RATE // 100, 60 * RATE
_TOO_LONG = f"it is over {MOST_HOURS} hours long, the limit for a recording"


@dataclass(frozen=True)
class Recording:
    class_name: str
    path: Path
    origin: str
    speaker: str = ""
    split: str | None = None  # where its data set brings one


@dataclass(frozen=True)
class Wave:
    samples: np.ndarray
    digest: str = ""

    def pieces(self) -> list["Wave"]:
        return [
            Wave(piece) for start, stop in piece_bounds(len(self.samples)) if (piece := self.samples[start:stop]).any()
        ]


def piece_bounds(samples: int) -> list[tuple[int, int]]:
    """Equally long, and as few as can be."""
    count = math.ceil(samples / PIECE)
    return [(samples * place // count, samples * (place + 1) // count) for place in range(count)]


def decode(recording: Recording) -> Wave:
    weights.require_extra("av", "sound", "Recordings")
    import av

    stamp(recording.path)
    try:
        samples = _at_full_scale(_one_channel(recording.path))
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = "it is damaged, or no sound file" if isinstance(error, av.FFmpegError) else error
        raise UsageError(f"Cannot read the recording {recording.origin}: {cause}.") from error
    digest = hashlib.sha256(samples.data).hexdigest()
    if len(samples) > _MOST_IN_MEMORY:  # many may be open at once
        with TemporaryFile() as file:
            samples.tofile(file)
            samples = np.memmap(file, np.int16, "r")
    return Wave(samples, digest)


def decode_all(recordings: Iterable[Recording]) -> Iterator[Wave | UsageError]:
    """In their order. An unreadable one does not stop the others."""
    weights.require_extra("av", "sound", "Recordings")
    for _, wave in in_threads(decode, recordings, threads=4, in_flight=64):
        yield wave


def _one_channel(path: Path) -> np.ndarray:
    """The mean of all; or the first, where a miswired cable has made them cancel."""
    import av

    if not (size := path.stat().st_size):
        raise ValueError("it is empty")
    with path.open("rb") as file:  # FFmpeg reads a WAV as far as it goes. A stream's header states a huge size
        if file.read(4) == b"RIFF" and size / 0.9 < int.from_bytes(file.read(4), "little") < 2**31 - 2**16:
            raise ValueError("it breaks off before the end that its header states")
    only_sound = {"format_whitelist": _CONTAINERS}
    with (
        path.open("rb") as file,
        av.open(file, "r", container_options=only_sound, metadata_errors="ignore") as container,
    ):
        if not container.streams.audio:
            raise ValueError("it holds no sound")
        stated = 0 if container.format.name in _GUESS_THEIR_LENGTH else (container.duration or 0) / av.time_base
        if stated > 3600 * MOST_HOURS:
            raise ValueError(_TOO_LONG)
        parts, count = [np.empty((0, 2), np.float32)], 0
        for frame in _resampled(container):
            channels = frame.to_ndarray().reshape(frame.samples, -1)
            parts.append(np.stack([channels.mean(1), channels[:, 0]], 1))
            if (count := count + frame.samples) > 3600 * MOST_HOURS * RATE:
                raise ValueError(_TOO_LONG)
    if count < (0.9 * stated - 0.1) * RATE:
        raise ValueError(f"it breaks off after {count / RATE:.1f} of {stated:.1f} seconds")
    mean, first = np.concatenate(parts).T
    return first if mean @ mean < 0.01 * (first @ first) else mean


def _resampled(container: Any) -> Iterator[Any]:
    import av

    for _, frames in groupby(_frames(container), lambda each: (each.sample_rate, each.layout.name, each.format.name)):
        resampler = av.AudioResampler("flt", rate=RATE)
        yield from (each for frame in chain(frames, [None]) for each in resampler.resample(frame))


def _frames(container: Any) -> Iterator[Any]:
    import av

    faults = 0
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # Taggers leave a block at either end of an MP3 file that is no sound.
            if (faults := faults + 1) > 2 * (container.format.name == "mp3"):
                raise


def _at_full_scale(samples: np.ndarray) -> np.ndarray:
    if len(samples) < _FEWEST_SAMPLES:
        raise ValueError("it is empty")
    if not np.isfinite(samples).all():
        raise ValueError("some of its samples are no numbers")
    if np.ptp(samples[len(samples) // 100 : -len(samples) // 100]) < 2 * _SILENCE and samples.std() < _SILENCE:
        raise ValueError("it is silent")
    scaled = np.rint(samples * (FULL_SCALE / np.abs(samples).max())).astype(np.int16)
    return scaled[(scaled != 0).argmax() : len(scaled) - (scaled[::-1] != 0).argmax()]
