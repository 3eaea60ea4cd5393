import os
import shutil
from pathlib import Path

import pytest
import torch

import fewshot
from tests.data.datasets import layouts
from tests.data.datasets.test_cifar_fs import IMAGES
from tests.data.test_pickles import Calls
from tests.support import METHODS, TINY, Crash, before_step, crash, mostly_slow, table_of


@pytest.fixture
def run(tiny_run):
    return Path(shutil.copytree(tiny_run("maml")["run_dir"], "run")).absolute()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("method", mostly_slow(METHODS))
def test_eval_repeats_a_moved_run_exactly_and_leaves_it_alone(method, tiny_run):
    trained = tiny_run(method)
    moved = Path(shutil.copytree(trained["run_dir"], "moved (1), ünï"))
    before = contents(moved)
    again = fewshot.evaluate(f"run={moved}")
    for key in ("results", "step", "method", "transductive", "selection", "data", "notes"):
        assert again[key] == trained[key]
    assert Path(again["run_dir"], "episodes.csv").read_bytes() == before[moved / "episodes.csv"]
    assert contents(moved) == before


def test_eval_finds_the_data_from_another_folder_and_after_the_data_has_moved(tmp_path, monkeypatch):
    layouts.class_folders(tmp_path / "copy", IMAGES)
    data = ("dataset=cifar_fs", "dataset.root=copy", "dataset.allow_incomplete=true", "dataset.download=false")
    shapes = ("episode.way=3", "episode.query=2", "episode.train_way=3", "episode.train_query=2", "eval.ways=[3]")
    trained = fewshot.train(*data, *TINY[4:], *shapes)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    run = f"run={trained['run_dir']}"
    assert fewshot.evaluate(run)["results"] == trained["results"]

    moved = shutil.move(tmp_path / "copy", "cifar_fs")
    assert fewshot.evaluate(run, "data_dir=.")["results"] == trained["results"]
    next(Path(moved).glob("train/*/*")).unlink()
    assert "The data differs" in fewshot.evaluate(run, "data_dir=.")["notes"][-1]


def test_eval_takes_another_grid_and_other_test_options(run, cli):
    results = fewshot.evaluate(f"run={run}", "eval.shots=[2,3]", "eval.split=val", "method.transductive=false")
    assert [(row["split"], row["shot"]) for row in results["results"]] == [("val", 2), ("val", 3)]
    assert not results["transductive"]
    assert "inductive" in cli("eval", f"run={run}", "method.transductive=false").out


@pytest.mark.parametrize(
    ("override", "told"),
    [
        ("eval.ways=[6]", "fixed head of 5"),
        ("method=protonet", "fixed by the run"),
        ("dataset.seed=1", "fixed by the run"),
        ("train.steps=9", "no effect"),
        ("seed=1", "eval.seed"),
        ("method.first_order=true", "test_inner_steps"),
        ("eval.wais=[5]", "Did you mean 'eval.ways'?"),
        ("run_dir=run", "fewshot train"),
        ("run_dir=run restart=true", "holds a training run"),
        ("run=nowhere", "not a run folder"),
    ],
)
def test_a_mistake_in_eval(run, refused, override, told):
    before = contents(run)
    assert told in refused("eval", f"run={run}", *override.split())
    assert contents(run) == before


def test_a_method_without_a_learned_head_is_evaluated_untrained_and_says_so(cli):
    outcome = cli("eval", "method=finetune", "method.classifier=cosine", *TINY[:-3])
    assert outcome.status == 0
    assert "step 0" in outcome.out
    assert "Untrained" in outcome.out


def test_an_unfinished_run_is_evaluated_and_says_so():
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*TINY, "run_dir=run")
    results = fewshot.evaluate("run=run")
    assert (results["step"], results["notes"][-1]) == (3, "The run is not finished.")


@pytest.mark.parametrize("damage", ["empty", "truncated", "flipped", "missing", "code"])
def test_a_damaged_checkpoint_is_named(run, refused, damage):
    path = run / "checkpoints" / "best.pt"
    content = bytearray(path.read_bytes())
    if damage == "missing":
        path.unlink()
    elif damage == "code":
        torch.save(Calls(os.mkdir, "ran"), path)
    elif damage == "flipped":
        weights = torch.load(path)["weights"]["head.weight"].numpy().tobytes()
        content[content.index(weights)] ^= 1
        path.write_bytes(content)
    else:
        path.write_bytes(content[: len(content) // 2 if damage == "truncated" else 0])
    assert "best.pt" in refused("eval", f"run={run}")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("format: 2", "format: 3", "Upgrade fewshot"),
        ("width: 8", "width: 9", "does not fit"),
        ("seed: 0\ndevice", "seed: [\ndevice", "damaged"),
        ("precision: fp32", "precision: !!python/object/apply:os.mkdir [ran]", "damaged"),
        ("fewshot.methods.optimization.maml.MAML", "planted.MAML", "--config-dir"),
    ],
)
def test_a_changed_config_is_refused_and_runs_no_code(run, refused, monkeypatch, old, new, told):
    Path("planted.py").write_text("import os; os.mkdir('ran')")
    monkeypatch.syspath_prepend(".")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace(old, new))
    assert told in refused("eval", f"run={run}")
    assert not Path("ran").exists()


def test_before_the_first_validation_eval_points_to_the_last_checkpoint(refused):
    with before_step(2, crash), pytest.raises(Crash):
        fewshot.train(*TINY, "run_dir=run", "train.checkpoint_seconds=0")
    assert "eval.checkpoint=last" in refused("eval", "run=run")
    assert fewshot.evaluate("run=run", "eval.checkpoint=last")["step"] == 2


def test_eval_sweeps_over_runs(run, cli):
    fewshot.train(*TINY, "run_dir=other")
    shown = cli("eval", "-m", "run=run,other", "eval.split=val,test").out
    rows = [(row["run"], row["transductive"], bool(row["val 5w1s"]), bool(row["test 5w1s"])) for row in table_of(shown)]
    assert rows == [(*run, *split) for run in (("run", "yes"), ("other", "no")) for split in ((1, 0), (0, 1))]


def test_a_pretraining_head_keeps_its_size_on_a_copy_with_fewer_classes(tmp_path):
    layouts.class_folders(tmp_path / "copy", IMAGES)
    data = (
        "budget=short",
        "dataset=cifar_fs",
        "dataset.root=copy",
        "dataset.allow_incomplete=true",
        "dataset.download=false",
    )
    fewshot.train("method=prototypes", *data, *TINY[4:], "episode.way=3", "train.batch_size=4", "run_dir=run")
    shutil.rmtree("copy/train/train")
    assert "The data differs" in fewshot.evaluate("run=run")["notes"][-1]
