"""What is taken for the same run, the same features and the same configuration, and what is not."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import reduce
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from torch import nn

import fewshot
from fewshot.backbones.conv4 import Conv4
from fewshot.methods.metric.protonet import ProtoNet
from fewshot.report.gather import gather
from fewshot.report.pooling import pool_seeds
from tests.support import ON_A_RUN, SMALL_EVAL, TINY, Crash, assert_same_run, before_step, coloured_classes, crash

INPUTS = Path(__file__).parent / "inputs"
ON_ANY_NETWORK = [word for word in TINY if "width" not in word]


class Pooled(nn.Module):
    """No hash can look into its option."""

    def __init__(self, pool):
        super().__init__()
        torch.manual_seed(0)
        self.option, self.conv = Exception(pool), nn.Conv2d(1, 8, 5, 2)

    def forward(self, images):
        return reduce(lambda maps, _: getattr(maps, str(self.option))(-1), "hw", self.conv(images).relu())


def test_a_change_that_only_behaviour_shows_is_another_run_and_the_first_is_still_found(refused):
    def run(pool, *more):
        return fewshot.train(*ON_ANY_NETWORK, *more, backbone=Pooled(pool))["run_dir"]

    first, other = run("mean"), run("amax")
    assert other == f"{first}-2"
    with before_step(0, crash):
        assert (run("amax"), run("mean")) == (other, first)
    with pytest.raises(fewshot.UsageError, match="the code gave other"):
        run("amax", f"run_dir={first}")


@pytest.mark.parametrize("name", ["loss", "classify"])
def test_an_edit_of_a_built_in_method_is_another_run(name):
    first, own = fewshot.train(*TINY), getattr(ProtoNet, name)
    with patch.object(ProtoNet, name, lambda *arguments: 1.1 * own(*arguments)):
        assert fewshot.train(*TINY)["run_dir"] != first["run_dir"]


def test_features_are_not_reused_after_a_change_that_only_behaviour_shows():
    words = ("method=protonet", *TINY[:-3], "backbone.frozen=true", "eval.episodes=30")
    before, forward = fewshot.evaluate(*words)["results"], Conv4.forward
    with patch.object(Conv4, "forward", lambda self, inputs: forward(self, inputs) * (torch.arange(8) < 2)):
        assert before != fewshot.evaluate(*words)["results"] == fewshot.evaluate(*words, "cache_dir=new")["results"]


def test_an_encoders_config_is_part_of_the_run():
    shutil.copytree(INPUTS / "encoder", "encoder")
    words = ("dataset=text_table", f"dataset.root={INPUTS / 'table.csv'}", "backbone.name=encoder", *SMALL_EVAL)
    words += ("backbone.frozen=true", "episode.query=2")
    first, config = fewshot.train(*words), Path("encoder/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"hidden_dropout_prob": 0.3}))
    assert not fewshot.train(*words)["run_dir"].startswith(first["run_dir"])


def test_a_damaged_row_of_the_cache_of_given_inputs_is_computed_again(timm_folders):
    words, photos = (f"backbone.name={timm_folders / 'test_resnet'}", "cache_dir=cache"), coloured_classes("a", "bc", 1)
    features = fewshot.Predictor(*words).embed([photos])
    with closing(sqlite3.connect(*Path("cache").rglob("*.sqlite"))) as database, database:
        database.execute("update features set vector = zeroblob(length(vector))")
    assert fewshot.Predictor(*words).embed([photos]).equal(features)


def test_tests_of_runs_on_other_data_or_of_other_code_are_not_seeds_of_one_another():
    coloured_classes("photos", [f"class{n}" for n in range(15)])

    def tested(*words):
        run = fewshot.train(*TINY, "episode.train_way=5", *words)["run_dir"]
        return Path(fewshot.evaluate(f"run={run}", "dataset=folder", "dataset.root=photos")["run_dir"])

    folders = [tested(), tested("seed=1"), tested("seed=2", "dataset.train_classes=6")]
    with patch("fewshot.experiment.built_in_fingerprint", lambda *_: "edited"):
        folders.append(tested("seed=3"))
    assert sorted(sorted(each.seeds) for each in pool_seeds(gather(folders)[0])) == [[(0,), (1,)], [(2,)], [(3,)]]


def test_a_run_goes_on_by_its_folder_alone_even_without_its_first_stage(cli, refused):
    parent = fewshot.train(*TINY, "run_dir=parent")["run_dir"]
    words = (*ON_A_RUN, f"backbone.init_from={parent}")
    whole = fewshot.train(*words, "run_dir=whole")
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*words, "run_dir=broken")
    shutil.rmtree(parent)
    assert "fixed by the run" in refused("train", "run=broken", "train.steps=9")
    assert cli("train", "run=broken", "device=cpu").status == 0
    assert_same_run("whole", "broken")
    assert fewshot.train("run=broken")["parent"] == whole["parent"]


def test_a_run_that_saved_nothing_starts_from_its_settings_and_other_data_is_refused(refused):
    words = ("budget=short", "dataset=folder", "dataset.root=photos", "dataset.image_size=16", *TINY[4:])
    coloured_classes("photos", [f"class{n}" for n in range(15)])
    with before_step(1, crash), pytest.raises(Crash):
        fewshot.train(*words, "run_dir=broken")
    shutil.copytree("photos", "fewer")
    Path("fewer/class3/0.png").unlink()
    assert "The data differs" in refused("train", "run=broken", "dataset.root=fewer")
    assert fewshot.train("run=broken")["results"] == fewshot.train(*words)["results"]


@pytest.mark.filterwarnings("ignore:.*weight_norm")
def test_a_module_with_a_computed_weight_trains():
    module = nn.Sequential(nn.utils.weight_norm(nn.Conv2d(1, 8, 5, 2)), nn.ReLU())
    assert fewshot.train(*ON_ANY_NETWORK, backbone=module)["step"]


@pytest.mark.parametrize("word", ["optimizer.lr=0.1", "augment.flip=true", "train.batch_size=8", "method.mixup=0.2"])
def test_a_key_of_training_is_refused_where_there_is_no_step(refused, word):
    assert "train.steps is 0" in refused("train", *TINY, "method=prototypes", "train.steps=0", word)
