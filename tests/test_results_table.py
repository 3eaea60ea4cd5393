import pytest

import fewshot
from results_table import PAGE, with_rows

RESULTS = {
    "results": [{"way": 5, "shot": 1, "accuracy": 0.5, "ci95": 0.0123}],
    "transductive": True,
    "train_seconds": 90,
    "hardware": "abacus",
    "notes": [],
}


def test_the_page_has_a_row_for_each_experiment():
    page = PAGE.read_text(encoding="utf-8")
    assert with_rows(page, {}) == page


def test_a_run_changes_its_own_row_and_nothing_else():
    page = PAGE.read_text(encoding="utf-8")
    before, after = set(page.splitlines()), set(with_rows(page, {"omniglot_maml_paper": RESULTS}).splitlines())
    assert after - before == {"| `omniglot_maml_paper` | 50.00 ± 1.23 (98.7) | (99.9) |  |  | yes | 1.5 min | abacus |"}
    assert len(before - after) == 1


def test_a_run_on_an_incomplete_copy_stays_out():
    with pytest.raises(fewshot.UsageError, match="Not the benchmark"):
        with_rows(PAGE.read_text(encoding="utf-8"), {"omniglot_maml_fast": RESULTS | {"notes": ["Not the benchmark."]}})
