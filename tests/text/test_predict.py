"""What `predict` does with the sentences that people really have."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import fewshot
from check_gpu.stand_ins import TOPICS
from tests.support import csv_rows, experiment_of, settings_of
from tests.text.made_up import labelled, save_table

SUPPORT = {topic: [topic] for topic in TOPICS[:2]}


@pytest.fixture(scope="module")
def predictor(encoder):
    return fewshot.Predictor("method=prototypes", *encoder).fit(SUPPORT)


def test_an_empty_query_costs_its_own_row(cli, encoder):
    save_table("support.csv", labelled(TOPICS[:2], 2))
    save_table("query.csv", [(1, TOPICS[0]), (2, " "), (3, TOPICS[1])], ("id", "text"))
    outcome = cli("predict", "method=prototypes", *encoder, "support=support.csv", "query=query.csv")
    assert (outcome.status, "query.csv, line 3: the text is empty" in outcome.err) == (1, True)
    assert [row["input"] for row in csv_rows("predictions.csv")] == TOPICS[:2]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"t1": "give me a refund"}, "not in a dict"),
        (SimpleNamespace(columns=["text"]), "one of its columns"),
        ("queries.txt", "is a file, not a sentence"),
        (["queries.txt"], "is a file, not a sentence"),
        (b"bytes", "must be text"),
    ],
)
def test_what_is_not_understood_is_refused(predictor, given, told):
    Path("queries.txt").write_text("kabar")
    with pytest.raises(fewshot.UsageError, match=told):
        predictor.predict(given)
    with pytest.raises(fewshot.UsageError, match=told):
        predictor.fit(SUPPORT | {"other": given})


def test_two_keys_of_one_name_are_refused(predictor):
    with pytest.raises(fewshot.UsageError, match="same class name"):
        predictor.fit({1: "a", "1": "b", 2: "c"})


def test_predict_reads_as_far_as_the_model_can_and_counts_the_rest(encoder, caplog):
    encoder = (*encoder, "cache_dir=cache")  # features that other tests left were padded, and so rounded, otherwise
    predictor = fewshot.Predictor("method=prototypes", *encoder).fit(SUPPORT)
    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/short.yaml").write_text("# @package _global_\nbackbone: {max_tokens: 10}")
    sentences = ["the " * 20 + TOPICS[0], "the " * 100, "one"]
    short = fewshot.Predictor("method=prototypes", *encoder, "experiment=short", config_dir="own").fit(SUPPORT)
    assert short.predict(sentences) == predictor.predict(sentences)
    assert {each for each in caplog.messages if "cut" in each} == {"1 of 3 queries are cut at 80 tokens."}
    fewshot.Predictor("method=prototypes", *encoder, "backbone.max_tokens=10").fit(SUPPORT).predict(sentences)
    assert caplog.messages[-1] == "2 of 3 queries are cut at 10 tokens."


def test_results_say_how_many_sentences_are_cut(on):
    experiment = experiment_of(*on("text_table"), "backbone.max_tokens=9")
    split = experiment.data.splits["test"]
    long = sum(len(text.split()) + 2 > 9 for text in experiment.data.origins(split))
    assert f"{long} of 80 test sentences are cut at 9 tokens (backbone.max_tokens)." in [
        note.sentence for note in experiment.protocol.notes()
    ]


@pytest.mark.parametrize(
    ("word", "start"),
    [
        ("backbone.trained_blocks=1", ("random", 2e-5)),
        ("method.tune_backbone=false", ("prototypes", 1e-3)),
        ("backbone.frozen=true", ("prototypes", 1e-3)),
    ],
)
def test_the_text_recipe_keeps_berts_rate_for_a_backbone_that_is_tuned(word, start):
    method = settings_of("dataset=text_table", "method=finetune", word).method
    assert (method["init"], method["inner_lr"]) == start


def test_a_head_that_would_stay_random_is_told(encoder, caplog):
    fewshot.Predictor(
        "method=finetune", *encoder, "method.tune_backbone=false", "method.init=random", "method.inner_lr=2e-5"
    )
    assert "stays nearly random" in caplog.text


def test_a_task_with_a_handful_of_test_sentences_has_a_note(on):
    caveats = experiment_of(*on("leopard")).data.caveats
    assert "Warning: two has only 17 test sentences, so its accuracy says little." in caveats
