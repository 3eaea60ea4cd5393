"""A run folder that someone has edited, moved or handed on."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import fewshot
from fewshot.runs.run import Run
from fewshot.runs.upgrades import upgraded_settings
from tests.support import TINY


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("colleague")
    return fewshot.train(*TINY, f"run_dir={folder}/run", f"cache_dir={folder}/cache")["run_dir"]


@pytest.fixture
def run(trained):
    return shutil.copytree(trained, Path("run"))


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        *(("results.json", key, value) for key, value in [("results", []), ("notes", None), ("selection", {})]),
        ("results.json", "results.0.value", "high"),
        ("results.json", "results.0.value", float("nan")),
        *(("data.json", f"preprocessing.{key}", value) for key, value in [("size", -1), ("std", [0]), ("crop", 0)]),
        *(("data.json", key, value) for key, value in [("train.images", "abc"), ("train_classes", -1)]),
        *(("config.yaml", key, value) for key, value in [("verb", ["a"]), ("seed", "a"), ("method", None)]),
    ],
)
def test_a_wrong_value_is_named_with_its_file(run, name, key, value):
    content = section = yaml.safe_load((run / name).read_text())
    *parents, last = (int(part) if part.isdecimal() else part for part in key.split("."))
    for part in parents:
        section = section[part]
    section[last] = value
    (run / name).write_text(json.dumps(content))
    with pytest.raises(fewshot.UsageError, match=f"{name} is damaged"):
        _ = Run(run).config, Run(run).data_record, Run(run).results


@pytest.mark.parametrize("name", ["results.json", "data.json", "config.yaml"])
@pytest.mark.parametrize("text", ["[" * 100_000, "[]", "format: 1\nwhen: 2024-13-45"], ids=["deep", "a list", "a date"])
def test_nonsense_is_named_with_its_file(run, name, text):
    (run / name).write_text(text)
    with pytest.raises(fewshot.UsageError, match=name):
        _ = Run(run).config, Run(run).data_record, Run(run).results


def test_eval_keeps_edited_results(cli, refused, run):
    command = ("eval", "run=run", "run_dir=again")
    assert cli(*command).status == cli(*command).status == 0
    Path("again/classes.csv").write_text("my notes")
    assert "overwrite=true" in refused(*command)
    assert cli(*command, "overwrite=true").status == 0
    assert Path("again/classes.csv").read_bytes() == (run / "classes.csv").read_bytes()


def test_eval_writes_to_the_users_cache_and_not_to_the_runs(trained, monkeypatch):
    shutil.rmtree(cache := Path(trained).with_name("cache"))
    cache.mkdir()
    monkeypatch.setenv("FEWSHOT_CACHE", "mine")
    fewshot.evaluate(f"run={trained}")
    assert (list(cache.iterdir()), any(Path("mine").iterdir())) == ([], True)


@pytest.mark.parametrize("name", ["Bob's", "${x"])
@pytest.mark.parametrize("flags", [(), ("-m",)])
def test_a_run_is_found_in_a_folder_of_any_name(cli, run, name, flags):
    Path(name).mkdir()
    run.rename(f"{name}/run")
    assert cli("eval", *flags, f"run={name}/run", f"run_dir={name}/again").status == 0
    assert list(Path(name, "again").rglob("results.json"))


@pytest.mark.parametrize("flags", [(), ("-m",)])
def test_a_command_works_inside_a_folder_of_any_name(cli, run, monkeypatch, flags):
    Path("${x's").mkdir()
    monkeypatch.chdir("${x's")
    Path("own").mkdir()
    assert cli("eval", *flags, "run=../run", "--config-dir", "own").status == 0


@pytest.mark.parametrize(("name", "registers"), [(None, None), ("facebook/dinov2-with-registers-small", 0)])
def test_a_dinov2_run_of_release_0_1_has_no_registers(name, registers):
    backbone = {"_target_": "fewshot.backbones.dinov2.DINOv2", "name": name}
    assert upgraded_settings({"method": {}, "backbone": backbone}, 1)["backbone"]["registers"] == registers
