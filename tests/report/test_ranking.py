"""What may be called best or significant."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fewshot
from tests.support import TINY

NOISE = np.random.default_rng(0).normal(0, 0.05, 400)


def test_the_variance_between_seeds_is_in_a_gap(made_up, reported):
    levels = {"protonet": [0.58, 0.6, 0.64], "matching": [0.57, 0.61, 0.6]}
    for method, own in levels.items():
        for seed, level in enumerate(own):
            made_up(f"{method}{seed}", level + NOISE, f"method={method}", seed=seed)
    _, rows, [gap] = reported()
    low, high = stats.ttest_ind(*levels.values(), equal_var=False).confidence_interval()
    assert (float(gap["ci95"]), gap["significant"]) == (pytest.approx((high - low) / 2), "False")
    assert [row["among_the_best"] for row in rows] == ["True", "True"]


def test_a_single_run_is_taken_to_vary_as_its_rivals_seeds_do(made_up, reported):
    for seed, level in enumerate([0.58, 0.6, 0.62]):
        made_up(f"a{seed}", level + NOISE, seed=seed)
    made_up("b", 0.63 + NOISE, "method=matching")
    low, high = stats.ttest_ind([0.58, 0.6, 0.62], [0.63]).confidence_interval()
    assert float(reported()[2][0]["ci95"]) == pytest.approx((high - low) / 2)


@pytest.mark.parametrize("flag", ["leaked", "untrained", "unfinished"])
def test_a_flagged_row_is_marked_everywhere_and_never_ranked(made_up, reported, flag):
    made_up("a", 0.6 + NOISE)
    made_up("b", 0.5 + NOISE, "method=matching")
    made_up("c", 0.9 + NOISE, "method=siamese", flags=[flag])
    made_up("d", 0.95 + NOISE, "optimizer.lr=0.5", flags=[flag], val=0.99)
    shown, rows, gaps = reported()
    assert [round(float(row["accuracy"]), 1) for row in rows if row["among_the_best"] == "True"] == [0.6]
    assert len(gaps) == 1 and "not ranked" in shown
    for name in ("results.csv", "table.tex", "report.tex", "report.md", "report.html"):
        text = re.sub(r"\{\\penalty\d+\}", "", Path("report", name).read_text(encoding="utf-8"))
        assert re.search(rf"siamese[^\n]*short, {flag}", text.replace("\n<td", "<td")), name


def test_a_first_stage_is_its_second_stages_control(reported):
    Path("own/experiment").mkdir(parents=True)
    first = "# @package _global_\ndefaults: [{override /method: prototypes}]\ntrain: {steps: 4, val_every: 0}\n"
    Path("own/experiment/first.yaml").write_text(first + "episode: {query: 3}\neval: {episodes: 6, shots: [1]}\n")
    words = (*TINY, "pretrain=first", "train.val_every=0")
    words = [word for word in words if "val_episodes" not in word]
    seconds = [fewshot.train(*words, f"seed={seed}", config_dir="own")["results"][0]["accuracy"] for seed in (0, 1)]
    shown, rows, _ = reported()
    [control] = [row for row in rows if row["method"] == "prototypes"]
    main, controls, gains = shown.split("\n\n")[:3]
    assert "prototypes" not in main and "first stages, as controls" in controls and control["seeds"] == "2"
    assert f"prototypes   {100 * (np.mean(seconds) - float(control['accuracy'])):+.2f} ± " in gains
