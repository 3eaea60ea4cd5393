"""Every command, on small generated inputs. A scene returns figures that must be the same on each device."""

import csv
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from check_gpu import stand_ins
from fewshot.cli import main

_GLYPHS = "dataset.image_size=16 dataset.train_classes=9 dataset.val_classes=6 dataset.test_classes=10 backbone.width=8"
_BRIEF = "episode.train_way=5 train.steps=3 train.val_every=0 optimizer.name=sgd"
_TEST = "episode.query=3 eval.episodes=6 eval.shots=[1]"


def _run(command: str) -> None:
    with redirect_stdout(StringIO()), redirect_stderr(said := StringIO()):
        status = main(command.split())
    if status:
        raise AssertionError(f"fewshot {command[:40]}: {said.getvalue().rpartition('fewshot:')[2][:300]}")


def _tested(command: str, folder: str) -> Iterator[float]:
    _run(f"{command} run_dir={folder}")
    for row in json.loads(Path(folder, "results.json").read_text())["results"]:
        yield row.get("nll", row["value"])


def _column(command: str, name: str = "confidence") -> Iterator[float]:
    _run(f"{command} out=answers.csv")
    with Path("answers.csv").open(encoding="utf-8-sig") as file:
        yield from [float(row[name]) for row in csv.DictReader(file)]


def _save_photos() -> None:
    random = np.random.default_rng(0)
    for name in stand_ins.NAMES[1:5]:
        colour = random.integers(0, 128, 3)
        Path("photos", name).mkdir(parents=True)
        for number in range(5):
            pixels = colour + random.integers(0, 128, (32, 32, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(f"photos/{name}/{number}.png")


def _own_classifier(given: str, backbone: str, on: str) -> Iterator[float]:
    _run(f"fit support={given} {backbone} reject=0.1 out=own.fewshot {on}")
    yield from _column(f"predict model=own.fewshot query={given} {on}")
    yield from _column(f"predict model=own.fewshot more_support={given} query={given} to_label=2 {on}")
    yield from _column(f"embed query={given} {backbone} {on}", "feature_0")


def _train_and_eval(on: str) -> Iterator[float]:
    yield from _tested(f"train {_GLYPHS} {_BRIEF} {_TEST} train.held_out=5 eval.per_query=true {on}", "run")
    yield from _tested(f"eval run=run eval.sampler=dirichlet {on}", "uneven")
    for protocol in ("joint", "open_set", "clustering"):
        yield from _tested(f"eval run=run eval.protocol={protocol} {on}", protocol)
    second_stage = f"{_GLYPHS.partition(' ')[2]} {_TEST} backbone.init_from=run"
    yield from _tested(f"train method=simpleshot train.steps=0 train.val_episodes=2 {second_stage} {on}", "second")
    _save_photos()
    yield from _column(f"predict run=run support=photos query=photos sheet=sheet.html {on}")
    _run("report runs=. out=report")


def _bandits(on: str) -> Iterator[float]:
    """Rewards are random numbers, which differ between devices."""
    for method, more in (("rl2", "train.steps=2 train.val_every=0"), ("classic_bandit", "")):
        yield len([*_tested(f"train method={method} dataset=bandits eval.episodes=4 {more} {on}", method)])


def _pretrained_images(on: str) -> Iterator[float]:
    _save_photos()
    stand_ins.save_networks(Path())
    yield from _own_classifier("photos", "backbone=timm backbone.name=./test_resnet", on)
    Path("pairs.csv").write_text("left,right\nphotos/cat/0.png,photos/cat/1.png\nphotos/cat/0.png,photos/dog/1.png\n")
    yield from _column(f"verify model=own.fewshot pairs=pairs.csv {on}", "probability")
    tuned = "method=finetune method.tune_backbone=true method.inner_epochs=1 backbone.trained_blocks=1 calibrate=false"
    yield from _column(f"predict support=photos query=photos backbone=timm backbone.name=./test_vit {tuned} {on}")


def _images_and_names(on: str) -> Iterator[float]:
    _save_photos()
    stand_ins.save_image_text(Path("clip"))
    words = f"backbone=image_text backbone.name=./clip query=photos {on}"
    yield from _column(f"predict method=class_names classes=cat,dog,fox {words}")
    yield from _column(f"predict method=tip_adapter support=photos {words}")
    data = (
        f"dataset=folder dataset.root=photos backbone=image_text backbone.name=./clip eval.shots=[1] eval.draws=2 {on}"
    )
    adapters = "lp_pp method.inner_steps=3", "coop method.context=2 method.inner_epochs=2", "lora method.inner_steps=1"
    for folder, method in enumerate(adapters):
        yield len([*_tested(f"eval method={method} eval.protocol=base_to_new {data}", f"adapted{folder}")])
    sessions = "eval.protocol=incremental eval.base_classes=2 eval.ways=[2] budget=short"
    yield len([*_tested(f"eval method=finetune {sessions} {data}", "sessions")])


def _text(on: str) -> Iterator[float]:
    stand_ins.save_encoder(Path("encoder"))
    rows = (f"{text},{topic}\n" for topic in stand_ins.TOPICS for text in stand_ins.sentences_on(topic, 6))
    Path("texts.csv").write_text("text,label\n" + "".join(rows))
    encoder = "backbone=transformer backbone.name=./encoder"
    yield from _own_classifier("texts.csv", encoder, on)
    data = f"dataset=text_table dataset.root=texts.csv {encoder} episode.query=2 eval.episodes=4 eval.shots=[1]"
    yield from _tested(f"eval method=protonet backbone.frozen=true {data} {on}", "frozen")
    small = "train.tasks_per_step=1 episode.train_shot=2 episode.train_query=2"
    inner_loop = "method=maml method.inner_steps=1 method.test_inner_steps=1"
    for folder, method in enumerate(("method=protonet", inner_loop)):  # dropout differs between devices
        yield len([*_tested(f"train {method} {data} {_BRIEF} {small} {on}", f"run{folder}")])


def _sound(on: str) -> Iterator[float]:
    stand_ins.save_chirps(Path("tones"), 3)
    for kind in ("whisper", "wav2vec2"):
        stand_ins.save_speech_encoder(Path(kind), kind)
        yield from _column(f"predict support=tones query=tones/tone0 backbone.name=./{kind} backbone.layer=1 {on}")
    data = "dataset=folder dataset.root=tones eval.protocol=speaker_adaptation episode.way=3 episode.query=2"
    brief = "train.steps=2 train.val_every=0 backbone.width=8 method.inner_steps=1 eval.episodes=2 eval.shots=[1]"
    yield from _tested(f"train method=conservative optimizer.name=sgd {data} {brief} {on}", "run")


def _boxes(on: str) -> Iterator[float]:
    stand_ins.save_detector(Path("owl"))
    stand_ins.save_scenes(Path("scenes"), 4)
    _run(f"fit support=scenes backbone.name=./owl out=own.fewshot {on}")
    yield from _column(f"predict model=own.fewshot query=scenes {on}", "left")
    data = f"dataset=boxes dataset.root=scenes backbone.name=./owl eval.episodes=2 {on}"
    yield from _tested(f"eval method=repmet method.inner_steps=2 eval.shots=[2] {data}", "examples")
    yield from _tested(f"eval method=class_names {data}", "names")


def _translation(on: str) -> Iterator[float]:
    """Its noise differs between devices."""
    stand_ins.save_parallel(Path("texts"), 60)
    small = "budget=short backbone.vocabulary=300 backbone.width=16 backbone.layers=1 train.steps=2 eval.episodes=2"
    yield len([*_tested(f"train method=translation dataset=parallel dataset.root=texts {small} {on}", "run")])
    _run(f"predict run=run query=texts/train.de to=fr {on}")


SCENES: dict[str, Callable[[str], Iterator[float]]] = {
    "train, eval and report": _train_and_eval,
    "bandits": _bandits,
    "fit, predict, embed and verify": _pretrained_images,
    "a model of images and text": _images_and_names,
    "text": _text,
    "sound": _sound,
    "boxes": _boxes,
    "translation": _translation,
}


def figures_of(scene: str, device: str) -> np.ndarray:
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.dict(os.environ, FEWSHOT_CACHE=f"{folder}/cache"),
    ):
        return np.array([*SCENES[scene](f"device={device}")])


def agrees_with_the_cpu(scene: str, device: str) -> str:
    on_device, on_cpu = figures_of(scene, device), figures_of(scene, "cpu")
    np.testing.assert_allclose(on_device, on_cpu, rtol=0.01, atol=0.01)
    return f"{len(on_cpu)} figures within {np.abs(on_device - on_cpu).max():.0e}"
