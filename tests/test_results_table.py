import pytest

import fewshot
from results_table import PAGE, with_gaps, with_rows

RESULTS = {
    "results": [{"way": 5, "shot": 1, "metric": "accuracy", "value": 0.5, "ci95": 0.0123}],
    "metrics": [{"name": "accuracy", "in_percent": True}],
    "transductive": True,
    "train_seconds": 90,
    "hardware": "abacus",
    "precision": "fp32",
    "notes": [],
    "flags": [],
}


def test_the_pages_rows_are_those_of_experiments_and_in_order():
    page = PAGE.read_text(encoding="utf-8")
    assert with_rows(page, {}) == page


def new_rows(fresh):
    page = PAGE.read_text(encoding="utf-8")
    before, after = set(page.splitlines()), set(with_rows(page, fresh).splitlines())
    assert len(before - after) <= 1
    return after - before


def test_a_run_changes_its_own_row_and_nothing_else():
    assert new_rows({"omniglot_maml_paper": RESULTS}) == {
        "| `omniglot_maml_paper` | paper, transductive | 50.00 ± 1.23 [98.7] |  |  |  | 1.5, abacus |"
    }


def test_a_short_recipe_has_no_published_figure_and_its_first_stage_counts():
    results = RESULTS | {"pretrain_seconds": 600, "flags": ["first_stage"]}
    [line] = new_rows({"mini_imagenet_baseline_pp_fast": results})
    assert "| short, transductive | 50.00 ± 1.23 |" in line
    assert "| 10.0 + 1.5, abacus, fp32 |" in line


def test_a_kept_start_is_marked_and_has_no_published_figure():
    [line] = new_rows({"omniglot_maml_paper": RESULTS | {"flags": ["untrained"]}})
    assert "| paper, untrained, transductive | 50.00 ± 1.23 |" in line


def test_a_gap_is_paired_with_the_control_on_as_many_episodes(tiny_run):
    control = tiny_run("protonet")
    fewer = fewshot.evaluate(f"run={control['run_dir']}", "eval.episodes=4")
    assert set(with_gaps(fewer, control)["gaps"].values()) == {"+0.00 ± 0.00"}


def test_a_run_on_an_incomplete_copy_stays_out():
    with pytest.raises(fewshot.UsageError, match="Not the benchmark"):
        with_rows(
            PAGE.read_text(encoding="utf-8"),
            {"omniglot_maml_fast": RESULTS | {"notes": ["Not the benchmark."], "flags": ["data"]}},
        )
