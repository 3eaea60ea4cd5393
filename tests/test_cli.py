import subprocess
import sys

import pytest
import yaml

from fewshot.config.catalog import Catalog
from tests.support import SMALL_DATA


@pytest.mark.parametrize("arguments", [["--help"], ["train", "-h"], ["list"], ["--version"], ["train", "method=typo"]])
def test_quick_answers_do_not_wait_for_torch(arguments):
    program = f"import sys; from fewshot.cli import main; main({arguments}); sys.exit('torch' in sys.modules)"
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    assert outcome.stdout or "typo" in outcome.stderr


def test_list_describes_every_option(cli):
    shown = cli("list").out
    for group in ("method", "dataset", "backbone", "episode"):
        for name, summary in Catalog().summaries(group).items():
            assert summary
            assert any(line.split(maxsplit=1) == [name, summary] for line in shown.splitlines())


def test_cfg_job_shows_the_composed_config_and_does_nothing(cli, tmp_path):
    outcome = cli("train", "method=maml", "--cfg", "job", "dataset=omniglot")
    assert yaml.safe_load(outcome.out)["backbone"]["_target_"].endswith("StridedConv4")
    assert list(tmp_path.iterdir()) == []


def test_prepare_fills_the_cache_and_shows_the_splits(cli, tmp_path):
    outcome = cli("prepare", *SMALL_DATA, "cache_dir=cache")
    assert ["train", "24", "480"] in [line.split() for line in outcome.out.splitlines()]
    assert next(tmp_path.glob("cache/*/pixels.u8")).stat().st_size == (24 + 6 + 8) * 20 * 16 * 16
