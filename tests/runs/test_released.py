"""Runs that earlier releases stored, in `released/`, by the release's commit. They are never made anew.

`halfway/` has the last checkpoints of some at step 3 of 6.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

import fewshot
from fewshot.report.gather import gather
from fewshot.report.pooling import pool_seeds
from fewshot.runs.results import ProtocolRecord
from fewshot.runs.run import Run
from fewshot.runs.upgrades import upgraded_results
from tests.support import TINY, before_step, checkpoint_of, coloured_classes, crash, settings_of

HERE = Path(__file__).parent
RUNS = {"-".join(path.name.split("-")[:2]): path for path in sorted(HERE.glob("released/*/*"))}
TRAINED = [name for name in RUNS if not name.startswith("eval")]
HALFWAY = sorted(path.stem for path in HERE.glob("halfway/*"))
HERE_NOW = ("data_dir=null", "cache_dir=null")


def copy_of(name):
    return Path(shutil.copytree(RUNS[name], Path("outputs", RUNS[name].name)))


@pytest.mark.parametrize("name", TRAINED)
def test_it_evaluates_as_it_did(name):
    stored = json.loads(((run := copy_of(name)) / "results.json").read_bytes())
    again = fewshot.evaluate(f"run={run}", *HERE_NOW)
    for row, old in zip(again["results"], stored["results"], strict=True):
        assert {key: row[key] for key in old} == pytest.approx(old, abs=1e-3)
    assert ProtocolRecord.of(Run(run).results) == ProtocolRecord.of(again)
    assert again["flags"] == Run(run).results["flags"]


@pytest.mark.parametrize("name", HALFWAY)
def test_it_resumes_to_the_weights_that_it_ended_with(name):
    end, halfway = checkpoint_of(run := copy_of(name)), HERE / "halfway" / f"{name}.pt"
    (run / "results.json").unlink()
    shutil.copy(halfway, run / "checkpoints" / "last.pt")
    with before_step(0, crash):
        assert Path(fewshot.train(f"run={run}", *HERE_NOW)["run_dir"]) == run.absolute()

    def distance(checkpoint):
        return sum(
            (checkpoint["weights"][name] - value).abs().sum() for name, value in end["weights"].items() if value.ndim
        )

    # Not to the bit, as another processor rounds differently.
    assert distance(checkpoint_of(run)) < 0.01 * distance(torch.load(halfway, weights_only=True))
    assert [each.folder for each in gather([run])[0]] == [run]


@pytest.mark.parametrize("name", TRAINED)
def test_it_has_every_option_of_today(name):
    stored = Run(RUNS[name]).config.settings
    today = settings_of(f"method={stored.choices.method}", f"backbone={stored.choices.backbone}")
    assert (stored.method.keys(), stored.backbone.keys()) == (today.method.keys(), today.backbone.keys())


def test_all_are_reported_and_a_test_joins_its_run():
    runs, skipped = gather([HERE / "released"])
    assert (len(runs), skipped) == (len(RUNS), [])
    [siamese] = [each for each in pool_seeds(runs) if each.values["method"] == "siamese"]
    assert ({condition.shot for condition in siamese.estimates}, siamese.seeds) == ({2, 3}, {(0, 0)})


def test_a_new_seed_pools_with_an_old_one_and_its_command_does_not_take_the_old_folder(refused):
    run, words = copy_of("protonet-glyphs"), (*TINY, "backbone.width=4")
    assert "fewshot train run=RUN" in refused("train", *words, f"run_dir={run}")
    fewshot.train(*words, "seed=1")
    [configuration] = pool_seeds(gather([Path("outputs")])[0])
    assert configuration.seeds == {(0,), (1,)}


def test_an_old_run_is_a_new_ones_first_stage():
    words = ("backbone.width=4", *TINY[5:], "episode.train_way=5", "dataset.train_classes=8", "dataset.test_classes=5")
    results = fewshot.train(*words, f"backbone.init_from={copy_of('prototypes-glyphs')}")
    assert results["parent"]["name"].startswith("prototypes-")


def test_a_classifier_keeps_the_rule_that_it_was_fitted_with():
    """Its Siamese network compared a query with the nearest example, which is no longer the default."""
    answers = fewshot.Predictor.load(HERE / "classifier-siamese.fewshot").predict([coloured_classes("query", "abc", 2)])
    assert [answer.label for answer in answers] == [*"aabbcc"]
    assert [answer.confidence for answer in answers[::2]] == pytest.approx([0.9064, 0.8115, 0.5675], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "labels", "confidences"),
    [
        ("text", "kabar kadex kadex", [0.938, 0.8445, 0.9338]),
        ("transductive", "kabar kafum kadex", [0.6388, 0.6164, 0.7018]),
    ],
)
def test_a_classifier_of_text_answers_as_it_did(name, labels, confidences):
    """Without its classes' names, with a long text cut, and with the queries taken for balanced."""
    queries = ["kabar", "the kadex kadex", "kadex " * 100 + "kafum " * 300]
    fewshot.Predictor.load(HERE / f"classifier-{name}.fewshot").save("again")
    for file in (HERE / f"classifier-{name}.fewshot", "again"):
        answers = fewshot.Predictor.load(file).predict(queries)
        assert [answer.label for answer in answers] == labels.split()
        assert [answer.confidence for answer in answers] == pytest.approx(confidences, abs=1e-3)


def test_released_results_of_fixed_tasks_belong_in_leopards_table():
    results = {"format": 1, "results": [{"task": "airline", "way": 3, "shot": 4}]}
    assert ProtocolRecord.of(upgraded_results(results)) == ProtocolRecord("fixed_tasks", task_benchmark="leopard")


def test_the_sentences_of_format_1_get_their_codes():
    notes = ["Warning: 2 of the 5 test classes share their name, or an image, with...", "A subset.", "Untrained: the"]
    assert upgraded_results({"format": 1, "notes": notes})["note_codes"] == ["leaked", "data", "untrained"]
