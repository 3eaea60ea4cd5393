import errno
from pathlib import Path

import pytest

from fewshot.report.plots import Plot

FILES = ["report.md", "report.tex", "report.html", "results.csv", "gaps.csv", "plots/learning.png"]
FILES += ["table.tex", "plots/learning.pdf"]


@pytest.fixture(autouse=True)
def one_run(made_up, monkeypatch):
    made_up("first", [0.5, 0.6])
    monkeypatch.setattr(
        "fewshot.commands.report.plots_of", lambda runs, _: [Plot("learning", "", *[repr(runs).encode()] * 2)]
    )


def contents():
    return {path: path.read_bytes() for path in Path("paper").rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_the_users_refuses_the_whole_report(cli, refused, name):
    Path("paper/plots").mkdir(parents=True)
    Path("paper", name).write_text("mine")
    assert "overwrite=true" in refused("report", "out=paper")
    assert contents() == {Path("paper", name): b"mine"}
    assert cli("report", "out=paper", "overwrite=true").status == cli("report", "out=paper").status == 0
    assert set(contents()) == {Path("paper", name) for name in FILES}


def test_a_full_disk_leaves_the_whole_old_report(cli, made_up, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cli("report", "out=paper")
    old = contents()
    made_up("second", [0.7, 0.9], "method=maml")
    monkeypatch.setattr("fewshot.commands.report.write_gaps", fail)
    outcome = cli("report", "out=paper")
    assert (outcome.status, "paper/gaps.csv: No space" in outcome.err, contents()) == (1, True, old)


def test_folders_that_are_too_deep_are_listed_and_left_out(cli):
    Path("outputs", *"a" * 210).mkdir(parents=True)
    assert "folders deep" in cli("report").out


def test_seeds_pool_although_a_later_release_adds_a_note(made_up, reported):
    made_up("second", [0.7, 0.9], seed=1, notes=["3 of 9 test sentences are cut at 128 tokens (backbone.max_tokens)."])
    [row] = reported()[1]
    assert (row["seeds"], row["notes"][:6]) == ("2", "3 of 9")
