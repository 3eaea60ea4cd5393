import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fewshot
from fewshot.data.datasets.cifar_fs import CifarFS
from tests.data.datasets import layouts
from tests.support import TINY, noise


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_rows_of_queries_and_of_classes_give_the_headline_figure():
    fewshot.train(*TINY, "run_dir=run")
    results = fewshot.evaluate("run=run", "eval.per_query=true", "eval.shots=[1,2]", "eval.episodes=300", "run_dir=e")
    queries, classes = rows_of("e/queries.csv"), rows_of("e/classes.csv")
    assert not Path("run/queries.csv").exists()

    for row in results["results"]:
        own = [query for query in queries if int(query["shot"]) == row["shot"]]
        assert len(own) == 300 * 5 * 3
        assert np.mean([query["class"] == query["predicted"] for query in own]) == pytest.approx(row["accuracy"])
        by_class = defaultdict(list)
        for query in own:
            by_class[query["class"]].append(int(query["correct"]))
            assert 1 / 5 <= float(query["confidence"]) <= 1
        listed = {
            c["class"]: (int(c["queries"]), float(c["accuracy"])) for c in classes if int(c["shot"]) == row["shot"]
        }
        assert listed == {name: (len(right), np.mean(right)) for name, right in by_class.items()}
    assert results["hardest_classes"][0]["accuracy"] == min(float(c["accuracy"]) for c in classes if c["shot"] == "1")
    assert Image.open("e/mistakes.png").size == (12 * 18 + 2, 3 * 18 + 2)


def test_a_query_is_named_by_its_file_and_its_true_class(tmp_path):
    names = CifarFS(image_size=32).splits()["test"][:3]
    layouts.class_folders(
        tmp_path / "copy", {"test": {n: [noise(9 * c + i, 32) for i in range(4)] for c, n in enumerate(names)}}
    )
    data = ("dataset=cifar_fs", "dataset.root=copy", "dataset.allow_incomplete=true", "dataset.download=false")
    fewshot.evaluate(*data, "episode.way=3", "episode.query=2", "eval.episodes=4", "eval.per_query=true", "run_dir=e")
    queries = rows_of("e/queries.csv")
    assert {query["class"] for query in queries} == set(names)
    assert all(
        Path(query["input"]).is_file() and Path(query["input"]).parent.name == query["class"] for query in queries
    )
