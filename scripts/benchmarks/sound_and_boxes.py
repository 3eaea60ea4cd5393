"""usage: python scripts/benchmarks/sound_and_boxes.py whisper | head EXAMPLES IMAGES

whisper: backbone=audio beside transformers' own padded pipeline, on FSDD's test digits.
head: the share of a detector's time for an image that its head takes.
"""

import sys
import time
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional as F

from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.detection.detector import Detector, image_files
from fewshot.detection.regions import RegionFinder, Regions
from fewshot.detection.scenes import Scene
from fewshot.engine.arithmetic import arithmetic
from fewshot.experiment import Experiment
from fewshot.sound.decode import FULL_SCALE, RATE
from fewshot.stats import ci95


def whisper() -> None:
    from transformers import WhisperFeatureExtractor, WhisperModel

    words = ["dataset=fsdd", "backbone=audio", "method=prototypes", "dataset.max_recordings=40"]
    experiment = Experiment.from_settings(compose_job(words, Catalog()).settings)
    split, ours = experiment.data.splits["test"], experiment.method.backbone
    inputs, name = experiment.protocol.inputs.inputs(split, np.arange(len(split))), str(ours.pretrained)
    extractor, encoder = WhisperFeatureExtractor.from_pretrained(name), WhisperModel.from_pretrained(name).encoder

    def padded(batch: torch.Tensor) -> torch.Tensor:
        waves = [np.trim_zeros(row[0].numpy(), "b") / FULL_SCALE for row in batch]
        frames = encoder(extractor(waves, sampling_rate=RATE, return_tensors="pt").input_features).last_hidden_state
        return torch.stack([own[: -(-len(wave) // 320)].mean(0) for own, wave in zip(frames, waves, strict=True)])

    for side, embed in (("padded", padded), ("ours", ours)):
        started = time.process_time()
        features = torch.cat([embed(batch) for batch in inputs.split(8)])
        line = f"{side}: {1000 * (time.process_time() - started) / len(split):.1f} ms of CPU a recording"
        for shot in (1, 5):
            draw = draw_episodes(split, EpisodeSpec(5, shot, 5), 0, range(2000))
            episode, labels = experiment.loader.assembled(split, draw, features[draw.examples])
            means = episode.membership().float().mT @ episode.support
            right = ((episode.query @ F.normalize(means, dim=-1).mT).argmax(-1) == labels).double().mean(1).numpy()
            line += f", 5w{shot}s {100 * right.mean():.2f} ± {100 * ci95(right):.2f}"
        print(line)


def head(examples: str, images: str) -> None:
    detector, files, seconds, find = Detector().fit(examples), image_files(images), [], RegionFinder.__call__

    def timed(finder: RegionFinder, scene: Scene) -> Regions:
        started, regions = time.process_time(), find(finder, scene)
        seconds.append(time.process_time() - started)
        return regions

    with patch.object(RegionFinder, "__call__", timed):
        started = time.process_time()
        detector.predict(files)
        added = (time.process_time() - started) / sum(seconds) - 1
    print(f"{detector.summary()}\n{1000 * np.mean(seconds):.0f} ms of CPU an image, and all the rest adds {added:.1%}")


if __name__ == "__main__":
    with arithmetic(), torch.no_grad():
        {"whisper": whisper, "head": head}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
