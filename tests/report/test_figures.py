"""What is pool_seeds, chosen, paired and ranked."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

RNG = np.random.default_rng(0)
DIFFICULTY = RNG.uniform(-0.2, 0.2, 200)


def scores(level, seed=0):
    """Episodes differ much, and methods little: only a paired test tells them apart."""
    noise = np.random.default_rng([seed, round(1000 * level)]).normal(0, 0.01, 200)
    return level + DIFFICULTY - DIFFICULTY.mean() + noise - noise.mean()


def by_method(rows, column):
    return {row["method"]: row[column] for row in rows}


def test_seeds_pool_and_their_spread_stands_apart_from_the_interval(made_up, reported):
    seeds = [scores(level) for level in (0.6, 0.7, 0.74)]
    for seed, accuracies in enumerate(seeds):
        folder = made_up(f"seed{seed}", accuracies, seed=seed)
    shutil.copytree(folder, "outputs/a copy")
    made_up("again", seeds[0], verb="eval")

    shown, [row], _ = reported()
    low, high = stats.ttest_1samp(np.mean(seeds, 0), 0).confidence_interval()
    expected = [3, 0.68, (high - low) / 2, stats.tstd([0.6, 0.7, 0.74])]
    assert [float(row[key]) for key in ("seeds", "accuracy", "ci95", "seed_sd")] == pytest.approx(expected)
    assert f"68.00 ± {100 * expected[2]:.2f} (sd 7.21, 3 seeds)" in shown


def test_scores_that_are_in_no_figure_are_listed(made_up, reported):
    for seed in (0, 1):
        made_up(f"seed{seed}", scores(0.6, seed), seed=seed)
    made_up("apart", scores(0.9), seed=2, episodes_id="other")
    for name, level, step in (("a_early", 0.3, 2), ("b_late", 0.5, 9)):
        made_up(name, scores(level), "method=matching", verb="eval", step=step)
    shown, rows, _ = reported()
    assert [round(float(row["accuracy"]), 2) for row in rows] == [0.5, 0.6]
    assert re.search(r"outputs/apart +test 5w1s: scored on other episodes", shown)
    assert re.search(r"outputs/a_early +test 5w1s: outputs/b_late stands for", shown)


def test_a_longer_evaluation_of_one_method_leaves_it_paired(made_up, reported):
    made_up("a", scores(0.7))
    made_up("b", scores(0.6), "method=matching")
    made_up("longer", np.tile(scores(0.7), 2), verb="eval", episodes_id="more")
    assert len(reported()[2]) == 1
    made_up("longer too", np.tile(scores(0.6), 2), "method=matching", verb="eval", episodes_id="more")
    assert [row["episodes"] for row in reported()[1]] == ["400", "400"]


def test_bold_is_what_is_not_significantly_below_the_best(made_up, reported):
    levels = {"protonet": 0.7, "matching": 0.699, "siamese": 0.69}
    for method, level in levels.items():
        made_up(method, scores(level), f"method={method}")
    shown, rows, gaps = reported()

    assert by_method(rows, "among_the_best") == {"protonet": "True", "matching": "True", "siamese": "False"}
    assert shown.count(" *\n") == 2
    assert all(float(row["ci95"]) > 0.01 for row in rows)  # the three intervals overlap
    assert len(gaps) == 3
    for gap in gaps:
        test = stats.ttest_rel(scores(levels[gap["first"]]), scores(levels[gap["second"]]))
        size, half_width = float(gap["gap"]), float(gap["ci95"])
        assert (size - half_width, size + half_width) == pytest.approx(tuple(test.confidence_interval(1 - 0.05 / 3)))
        assert gap["significant"] == str(3 * test.pvalue < 0.05)


def test_other_episodes_are_not_paired_and_the_report_says_so(made_up, reported):
    made_up("a", scores(0.7))
    made_up("b", scores(0.6), "method=matching")
    made_up("c", scores(0.8), "method=siamese", episodes_id="other")
    shown, rows, [gap] = reported()
    assert {gap["first"], gap["second"]} == {"protonet", "matching"}
    assert by_method(rows, "among_the_best") == {"protonet": "True", "matching": "False", "siamese": "False"}
    assert all(words in shown for words in ("another episodes_id", "not paired\n", " †\n"))


def test_transductive_and_pretrained_runs_have_tables_of_their_own(made_up, reported):
    made_up("a", scores(0.6))
    made_up("b", scores(0.7), "method=maml", transductive=True)
    made_up("c", scores(0.8), "method=prototypes", pretrained="big-net")
    shown, _, gaps = reported()
    inductive, transductive, pretrained = shown.split("\n\n")[:3]
    assert " *\n" not in shown
    assert {gap["table"] for gap in gaps} == {"omniglot, test classes: across the tables"}
    assert re.search(r"maml \(transductive\) +short +\+10.00 ± 0.\d\d to protonet", shown)
    assert ": inductive\n" in inductive and "protonet" in inductive
    assert ": transductive\n" in transductive and "maml" in transductive
    assert "with pretrained weights" in pretrained and "big-net" in pretrained


def test_a_sweep_is_represented_by_its_best_on_validation_never_on_test(made_up, reported):
    for seed, val in enumerate((0.9, 0.7)):
        made_up(f"lucky{seed}", scores(0.8, seed), "optimizer.lr=0.1", seed=seed, val=val)
        made_up(f"steady{seed}", scores(0.6, seed), "optimizer.lr=0.2", seed=seed, val=0.85)
    shown, rows, _ = reported()
    main, varied, gaps = shown.split("\n\n")[:3]
    assert {row["optimizer.lr"]: row["in_main_table"] for row in rows} == {"0.1": "False", "0.2": "True"}
    assert "optimizer.lr=0.2" in main and "60.00" in main and "80.00" not in main
    assert varied.splitlines()[1].split()[:2] == ["optimizer.lr", "validation"]
    assert "85.00 chosen" in varied and "+20.00 ± " in gaps


def test_what_validation_cannot_rank_keeps_its_row(made_up, reported):
    made_up("a", scores(0.6), "method=maml")
    made_up("more steps", scores(0.7), "method=maml", "method.test_inner_steps=9", verb="eval")
    made_up("for 5 shots", scores(0.5), "method=maml", "episode.shot=5", val=0.99)
    made_up(
        "part of the data",
        scores(0.4),
        "method=maml",
        notes=["Not the benchmark."],
        val=0.99,
        data={"fingerprint": "part", "benchmark": False},
    )
    shown, rows, _ = reported()
    assert [row["in_main_table"] for row in rows] == ["True"] * 4
    assert "(1) Not the benchmark." in shown


def test_validation_compares_only_on_the_same_episodes_and_tells_of_other_seeds(made_up, reported):
    made_up("a", scores(0.6), "optimizer.lr=0.1", val=0.5)
    made_up("on two episodes", scores(0.7), "optimizer.lr=0.2", "train.val_episodes=2", val=1.0)
    shown, rows, _ = reported()
    assert [row["in_main_table"] for row in rows] == ["True"] * 2 and "chosen" not in shown

    made_up("c", scores(0.5), "optimizer.lr=0.3", val=0.6, seed=1)
    shown, rows, _ = reported()
    assert {row["optimizer.lr"] for row in rows if row["in_main_table"] == "True"} == {"0.2", "0.3"}
    assert "60.00 chosen" in shown and "different seeds" in shown


def test_the_winner_of_a_search_meets_its_later_test(made_up, reported):
    for rate, level in ((0.1, 0.6), (0.2, 0.7)):
        made_up(f"trial{rate}", scores(level), f"optimizer.lr={rate}", "eval.split=val", split="val", val=1 - level)
    made_up("final", scores(0.65), "optimizer.lr=0.2", verb="eval")
    _, rows, _ = reported()
    standing = [(row["split"], row["optimizer.lr"]) for row in rows if row["in_main_table"] == "True"]
    assert standing == [("test", "0.2"), ("val", "0.2")]


@pytest.mark.parametrize(
    ("overrides", "facts", "published"),
    [
        ((), {}, "0.988"),
        (("seed=1", "precision=bf16"), {}, "0.988"),
        (("method=maml",), {}, "0.987"),
        (("method=maml", "method.transductive=false"), {}, ""),
        (("method=maml", "episode=5w5s"), {}, ""),
        (("backbone=resnet12",), {}, ""),
        (("budget=short",), {}, ""),
        (("train.steps=100",), {}, ""),
        (("dataset.rotations=false",), {}, ""),
        ((), {"flags": ["untrained"]}, ""),
        ((), {"split": "val"}, ""),
        ((), {"data": {"fingerprint": "part", "benchmark": False}}, ""),
        ((), {"pretrained": "big-net"}, ""),
    ],
)
def test_a_published_figure_stands_only_beside_its_own_recipe(made_up, reported, overrides, facts, published):
    made_up("run", scores(0.7), "budget=paper", *overrides, **facts)
    shown, [row], _ = reported()
    assert (row["published"], "[98." in shown) == (published, bool(published))


def test_every_row_of_every_table_says_its_recipe_and_whether_it_is_untrained(made_up, reported):
    made_up("paper", scores(0.7), "budget=paper")
    made_up("short", scores(0.6), "budget=short")
    made_up("adapted", scores(0.5), "budget=paper", "method=feat", flags=["untrained"])
    for rate in (0.1, 0.2):
        made_up(
            f"changed{rate}",
            scores(rate + 0.2),
            "budget=paper",
            "method=maml",
            f"optimizer.lr={rate}",
            transductive=True,
        )
    shown, rows, gaps = reported()
    labels = {"paper", "short", "adapted, untrained", "paper, changed"}
    assert {row["recipe"] for row in rows} == labels
    assert {gap[key] for gap in gaps for key in ("first_recipe", "second_recipe")} == labels - {"adapted, untrained"}
    with_figures = [line for line in shown.splitlines() if re.search(r"\d ± \d", line)]
    assert len(with_figures) > 8 and all(any(label in line for label in labels) for line in with_figures)
    for name in ("table.tex", "report.tex"):
        lines = [line for line in Path("report", name).read_text().splitlines() if r"\scriptstyle\pm" in line]
        assert {
            next(label for label in sorted(labels, key=len, reverse=True) if label in line) for line in lines
        } == labels
