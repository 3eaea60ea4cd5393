"""Runs that earlier releases stored, in `released/`. They are never made anew."""

import json
import shutil
from pathlib import Path

import pytest

import fewshot
from fewshot.report.gather import gather
from fewshot.report.pooling import pooled
from fewshot.runs.stored_config import read_config
from tests.support import TINY, settings_of

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=sorted(path.name for path in RELEASED.iterdir()))
def run(request):
    return Path(shutil.copytree(RELEASED / request.param, Path("outputs", request.param)))


def command_of(run):
    return *TINY, "backbone.width=4", f"method={run.name.partition('-')[0]}"


def test_it_evaluates_as_it_did(run):
    stored = json.loads((run / "results.json").read_bytes())["results"]
    [again] = fewshot.evaluate(f"run={run}", "data_dir=null", "cache_dir=null")["results"]
    assert again == stored[0] | {"ci95": pytest.approx(stored[0]["ci95"])}


def test_its_command_finds_it_and_a_new_seed_pools_with_it(run):
    assert Path(fewshot.train(*command_of(run))["run_dir"]).name == run.name
    fewshot.train(*command_of(run), "seed=1")
    [configuration] = pooled(gather([Path("outputs")])[0])
    assert configuration.seeds == {0, 1}


def test_it_has_every_option_of_today(run):
    stored, today = read_config(run).settings, settings_of(*command_of(run))
    assert (stored.method, stored.backbone, stored.dataset) == (today.method, today.backbone, today.dataset)
