from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import fewshot
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.streams import rows_by_appearance
from fewshot.methods.memory.mann import MANN
from fewshot.stats import ci95
from tests.support import TINY, experiment_of


def right_at_even_steps(_, episode):
    steps = torch.arange(episode.support.shape[1])
    return F.one_hot((episode.support_labels + steps % 2) % episode.way, episode.way).float()


def test_each_answer_counts_at_its_classs_appearance():
    experiment = experiment_of(*TINY, "method=mann")
    split, expected = experiment.data.splits["test"], {1: [], 2: [], 5: [], 10: []}
    for stream in draw_episodes(split, EpisodeSpec(5, 20, 0), 3, range(130)).labels[:, :50].tolist():
        for number, accuracies in expected.items():
            if steps := [step for step, label in enumerate(stream) if stream[: step + 1].count(label) == number]:
                accuracies.append(np.mean([step % 2 == 0 for step in steps]))
    with patch.object(MANN, "classify_stream", right_at_even_steps):
        found = rows_by_appearance(experiment.method, experiment.loader, split, 5, 130, 3)
    assert [(row["appearance"], row["streams"], row["value"], row["ci95"]) for row in found] == [
        pytest.approx((number, len(each), np.mean(each), ci95(np.array(each)))) for number, each in expected.items()
    ]


def test_a_run_prints_and_stores_the_appearances_that_its_classes_are_large_enough_for(cli):
    shown = cli("train", *TINY, "method=mann", "dataset.drawings=4", "run_dir=run").out
    rows = fewshot.evaluate("run=run")["appearances"]
    assert [(row["appearance"], row["streams"]) for row in rows] == [(1, 6), (2, 6)]
    assert shown.splitlines()[5].split()[:5] == ["test", "5", "2", "6", f"{100 * rows[1]['accuracy']:.2f}"]
