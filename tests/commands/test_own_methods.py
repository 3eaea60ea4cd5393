"""The ways in which a table of a user's own method could mislead."""

import json
import re
import subprocess
import sys
from importlib import invalidate_caches
from linecache import clearcache
from pathlib import Path
from unittest.mock import patch

import pytest

import fewshot
from fewshot import contract
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.runs.run import Run
from tests.support import ON_A_RUN, TINY, checkpoint_of, csv_rows, settings_of

METHOD = """
from fewshot import EmbeddingMethod
from fewshot.methods import among_present, class_means, cosines

def scale():
    return {scale}

class Mine(EmbeddingMethod):
    def classify(self, episode):  # {comment}
        query = {query}
        return among_present(scale() * cosines(query, class_means(episode)), episode)
"""
CENTRED = "episode.query - episode.query.mean(1, keepdim=True)"
TRAIN = ("train", "method=mine", "--config-dir", "own", *TINY)


@pytest.fixture
def write_method(monkeypatch):
    Path("own/method").mkdir(parents=True)
    Path("own/method/mine.yaml").write_text("_target_: my_method.Mine\n")
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(scale=10, comment="", query="episode.query", more=""):
        Path("my_method.py").write_text(METHOD.format(scale=scale, comment=comment, query=query) + more)
        sys.modules.pop("my_method", None)
        invalidate_caches(), clearcache()

    yield write
    sys.modules.pop("my_method", None)


def test_edited_code_is_another_run_and_never_pools(cli, refused, write_method):
    write_method()
    cli(*TRAIN)
    [first] = Path("outputs").iterdir()
    write_method(comment="only a comment", more="\ndef unrelated(): pass\n")
    assert "This run is finished" in cli(*TRAIN).err
    write_method(scale=20)
    assert "This run is finished" not in cli(*TRAIN).err
    assert "the code of method" in refused(*TRAIN, f"run_dir={first}")
    cli(*TRAIN, "seed=1")
    cli("report")
    assert sorted(row["seeds"] for row in csv_rows("report/results.csv") if row["way"] == "5") == ["1", "2"]
    assert "code of the method has changed" in cli("eval", f"run={first}", "--config-dir", "own").out


def test_the_commit_is_recorded(cli, write_method):
    write_method()
    git = "git -c user.name=a -c user.email=a@example.org"
    subprocess.run(f"git init -q && git add my_method.py && {git} commit -qm first", shell=True, check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    for name, suffix in (("clean", ""), ("edited", "-dirty")):
        cli(*TRAIN, f"run_dir={name}")
        assert json.loads(Path(name, "results.json").read_text())["code"]["method"]["commit"] == commit + suffix
        write_method(scale=20)


def test_a_method_that_centres_the_queries_is_reported_as_transductive(cli, write_method):
    write_method(query=CENTRED)
    assert "does not declare `transductive`" in cli(*TRAIN).out
    assert "test classes: inductive" not in cli("report").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "failed"), [("episode.query", []), (CENTRED, ["it is transductive exactly if it says so"])]
)
def test_check_names_what_a_method_breaks(cli, write_method, query, failed):
    write_method(query=query)
    outcome = cli("check", "method=mine", "backbone.width=16", "dataset.image_size=16", "--config-dir", "own")
    assert (outcome.status, re.findall(r"FAILED +(.*?):", outcome.out)) == (len(failed), failed)
    assert len(outcome.out.splitlines()) == 13
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("query", "check"),
    [
        ("episode.query - episode.query.mean(0)", "a_task_is_solved_alike_alone_and_beside_others"),
        ("episode.query.cumsum(1)", "permuting_the_queries_permutes_the_logits"),
        ("episode.query * self.backbone.blocks[0][1].running_var.add_(1).mean()", "testing_leaves_its_state_untouched"),
        ("episode.query / episode.membership().sum(1).min()", "it_takes_unequal_shots_and_an_empty_class"),
        ("episode.query + len(vars(self).setdefault('n', []).append(1) or self.n)", "a_resumed_run_goes_on_exactly"),
    ],
)
def test_the_contract_can_be_broken(cli, write_method, query, check):
    write_method(query=query)
    cli(*TRAIN, "run_dir=run")
    with pytest.raises(contract.Broken):
        getattr(contract, check)(contract.Trial(Run(Path("run"))))


@pytest.mark.parametrize("dataset", ["omniglot", "cifar_fs", "fc100", "mini_imagenet"])
def test_it_gets_the_data_sets_recipe_for_new_methods(write_method, dataset):
    settings = compose_job(["method=mine", f"dataset={dataset}"], Catalog([Path("own")])).settings
    assert (settings.augment.is_on, settings.schedule.name) == (True, "linear")


def test_the_report_says_where_the_rows_differ_in_training(cli, write_method):
    write_method()
    cli(*TRAIN)
    cli("train", *TINY, "augment.affine=0.1", "backbone=conv4_strided")
    shown = cli("report").out
    assert "differ in backbone, examples seen, augmentation" in shown
    assert re.search(r"protonet +conv4_strided +own, changed +360 +affine=0.1", shown)


@pytest.mark.parametrize("recorded", [True, False])
def test_second_stages_pool_where_their_parents_differ_only_in_seed(cli, recorded):
    for name, words in {"s0": ["seed=0"], "s1": ["seed=1"], "other": ["seed=2", "optimizer.lr=1e-4"]}.items():
        fewshot.train(*TINY, "method=prototypes", *words, f"run_dir=pre/{name}")
        path = Path(fewshot.train(*ON_A_RUN, words[0], f"backbone.init_from=pre/{name}")["run_dir"], "results.json")
        if not recorded:  # as by release 0.1.0
            path.write_text(
                json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "parent"})
            )
    cli("report")
    assert sorted(row["seeds"] for row in csv_rows("report/results.csv") if row["way"] == "5") == ["1", "2"]


def test_a_second_stage_cannot_end_below_its_parent():
    words = (*TINY, "train.val_episodes=40")
    first = fewshot.train(*words, "train.steps=30", "train.val_every=30")
    second = fewshot.train(
        *words[1:],
        f"backbone.init_from={first['run_dir']}",
        "optimizer.name=sgd",
        # Each step wipes the weights out. A huge rate would overflow on some processors and not on others.
        *("optimizer.lr=1", "optimizer.weight_decay=1", "optimizer.momentum=0"),
        "train.val_every=6",
    )
    assert (second["step"], second["results"]) == (0, first["results"])
    assert checkpoint_of(second["run_dir"])["step"] == 6
    assert second["examples_seen"] == first["examples_seen"] * 36 / 30
    assert any("step 0 is tested" in note for note in second["notes"])


def test_a_tracker_gets_the_scalars_and_is_not_imported_from_a_stored_run(monkeypatch):
    Path("my_tracker.py").write_text(
        "SEEN = []\ndef start(folder, settings):\n    return lambda *given: SEEN.append((settings['seed'], *given))\n"
    )
    monkeypatch.syspath_prepend(".")
    results = fewshot.train(*TINY, "tracker=my_tracker.start", "run_dir=run")
    seen = sys.modules.pop("my_tracker").SEEN
    assert (0, 3, {"val/accuracy": results["validations"][0]["accuracy"]}) in seen
    assert seen[-1][2]["test/5w1s"] == results["results"][0]["accuracy"]
    fewshot.evaluate("run=run")
    assert "my_tracker" not in sys.modules


@pytest.mark.slow
def test_a_method_that_is_slow_to_learn_gets_more_steps_and_one_that_never_does_fails():
    def learns(*words):
        small = ("dataset.image_size=16", "backbone.width=16", "eval.ways=[5]", "eval.shots=[1]", "eval.episodes=60")
        contract.it_learns(settings_of(*small, "train.val_every=0", *words), Path("outputs"))

    with patch.object(contract, "_LONGER", (1,)), pytest.raises(contract.Broken, match=r"raise train\.steps"):
        learns("train.steps=1", "optimizer.lr=1e-4", "method=relation")
    with patch.object(contract, "_LONGER", (1, 250)):
        learns("train.steps=1", "method=relation")
