from unittest.mock import patch

import pytest

import fewshot
from fewshot.protocols.leakage import FROM_A_FIRST_STAGE
from results_table import PAGE, PAPERS_QUERIES, with_gaps, with_papers_queries, with_rows

RESULTS = {
    "results": [{"way": 5, "shot": 1, "accuracy": 0.5, "ci95": 0.0123}],
    "transductive": True,
    "train_seconds": 90,
    "hardware": "abacus",
    "precision": "fp32",
    "notes": [],
}


def test_the_page_has_a_row_for_each_experiment():
    page = PAGE.read_text(encoding="utf-8")
    assert with_rows(page, {}) == page


def new_rows(fresh):
    page = PAGE.read_text(encoding="utf-8")
    before, after = set(page.splitlines()), set(with_rows(page, fresh).splitlines())
    assert len(before - after) <= 1
    return after - before


def test_a_run_changes_its_own_row_and_nothing_else():
    assert new_rows({"omniglot_maml_paper": RESULTS}) == {
        "| `omniglot_maml_paper` | 50.00 ± 1.23 (98.7) | (99.9) |  |  | yes | 1,920,000 tasks | 1.5 min | abacus |"
    }


def test_a_start_from_pretrained_weights_is_marked_as_a_departure_and_its_time_is_counted():
    results = RESULTS | {"pretrain_seconds": 600, "notes": [f"{FROM_A_FIRST_STAGE} (pretrain=x)."]}
    [line] = new_rows({"mini_imagenet_baseline_pp_fast": results})
    assert "| 50.00 ± 1.23 (48.2†) |" in line
    assert "| 1.5 min, after 10.0 of pretraining |" in line


def test_a_run_is_tested_again_with_its_papers_queries():
    rows = [{"way": 5, "shot": shot, "query": 15} for shot in (1, 5)]
    with patch("fewshot.evaluate", lambda *words: {"results": [words[2:4]]}):
        again = with_papers_queries("omniglot_maml_fast", {"results": rows, "run_dir": "run"})
        assert with_papers_queries("omniglot_protonet_fast", {"results": rows, "run_dir": "run"}) is None
    assert again["results"] == [("eval.shots=[1]", "eval.query=1"), ("eval.shots=[5]", "eval.query=5")]
    with patch("fewshot.evaluate", lambda *words: {"results": [words[2:]]}):
        on_photos = with_papers_queries("mini_imagenet_maml_fast", {"results": rows, "run_dir": "run"})
    assert on_photos["results"] == [("eval.shots=[1]", "eval.query=1", "eval.episodes=2000")]
    [line] = new_rows({"omniglot_maml_fast" + PAPERS_QUERIES: RESULTS})
    assert line.startswith("| `omniglot_maml_fast`, with its paper's queries | 50.00")


def test_a_gap_is_paired_with_the_control_on_as_many_episodes(tiny_run):
    control = tiny_run("protonet")
    fewer = fewshot.evaluate(f"run={control['run_dir']}", "eval.episodes=4")
    assert set(with_gaps(fewer, control)["gaps"].values()) == {"+0.00 ± 0.00"}


def test_a_run_on_an_incomplete_copy_stays_out():
    with pytest.raises(fewshot.UsageError, match="Not the benchmark"):
        with_rows(PAGE.read_text(encoding="utf-8"), {"omniglot_maml_fast": RESULTS | {"notes": ["Not the benchmark."]}})
