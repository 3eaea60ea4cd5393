"""The `preprocessing.*` keys."""

import json
from pathlib import Path

import pytest
import torch

import fewshot
from tests.support import ON_A_RUN, TINY, coloured_classes, experiment_of

RECIPE = "# @package _global_\ndefaults:\n  - /backbone: conv4\npreprocessing: {mean: [0.3], crop: 0.5}\n"


def stored(results):
    return json.loads(Path(results["run_dir"], "data.json").read_text())["preprocessing"]


def first_inputs(*words):
    experiment = experiment_of(*TINY, *words)
    return experiment.protocol.probe_episode().query


def test_mean_and_std_reach_the_inputs():
    pixels = first_inputs("preprocessing.mean=[0]", "preprocessing.std=[1]")
    assert 0 <= pixels.min() < pixels.max() <= 1
    torch.testing.assert_close(first_inputs("preprocessing.mean=[0.2]", "preprocessing.std=[4]"), (pixels - 0.2) / 4)


@pytest.mark.parametrize("key", ["preprocessing.crop=0.5", "preprocessing.filter=nearest"])
def test_a_key_of_decoding_changes_the_pixels(key):
    assert not torch.equal(first_inputs(key), first_inputs())


def test_one_number_serves_three_channels():
    coloured_classes("photos", "abcdefghijklmnopqrst")
    words = ("dataset=folder", "dataset.root=photos", "dataset.image_size=16", "preprocessing.mean=[0.1]")
    experiment = experiment_of("method=protonet", "backbone=conv4", "episode.query=2", *words)
    assert experiment.data.preprocessing.mean == (0.1, 0.1, 0.1)


def test_a_run_stores_the_keys_and_fixes_them(refused):
    results = fewshot.train(*TINY, "preprocessing.crop=0.75", "preprocessing.std=[2]")
    assert (stored(results)["crop"], stored(results)["std"]) == (0.75, [2])
    assert fewshot.evaluate(f"run={results['run_dir']}")["results"] == results["results"]
    assert "the run's own preprocessing is kept" in refused("eval", f"run={results['run_dir']}", "preprocessing.crop=1")


def test_a_parent_wins_over_a_recipe_and_yields_to_the_user(cli):
    Path("own/recipe").mkdir(parents=True)
    Path("own/recipe/cropped.yaml").write_text(RECIPE)
    parent = fewshot.train(*TINY, "preprocessing.crop=0.75")
    recipe = ("--config-dir", "own", "recipe=cropped")
    assert cli("train", *recipe, *TINY, "run_dir=fresh").status == 0
    start = (f"backbone.init_from={parent['run_dir']}", "preprocessing.mean=[0.4]")
    assert cli("train", *recipe, *ON_A_RUN, *start, "run_dir=child").status == 0
    fresh, child = stored({"run_dir": "fresh"}), stored({"run_dir": "child"})
    assert [(each["mean"], each["crop"]) for each in (fresh, child)] == [([0.3], 0.5), ([0.4], 0.75)]


@pytest.mark.parametrize(
    ("key", "message"),
    [("mean=[0,0,0]", "the images are grey"), ("std=[0]", "cannot be 0"), ("crop=1.5", "share of the side")],
)
def test_bad_values_are_refused(refused, key, message):
    assert message in refused("train", *TINY, f"preprocessing.{key}")


def test_bandits_refuse_the_keys(refused):
    assert "no effect" in refused("train", "method=rl2", "dataset=bandits", "preprocessing.crop=0.5")
