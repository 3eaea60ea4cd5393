"""What `predict` does with the sentences that people really have."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewshot
from check_gpu.stand_ins import TOPICS, sentences_on
from fewshot.data.text.sentences import Sentence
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
    assert [row["input"] for row in csv_rows("predictions.csv")] == [TOPICS[0], "", TOPICS[1]]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"t1": "give me a refund"}, "not in a dict"),
        (SimpleNamespace(columns=["text"]), "one of its columns"),
        (b"bytes", "must be text"),
    ],
)
def test_what_is_not_understood_is_refused(predictor, given, told):
    with pytest.raises(fewshot.UsageError, match=told):
        predictor.predict(given)
    with pytest.raises(fewshot.UsageError, match=told):
        predictor.fit(SUPPORT | {"other": given})


def test_a_string_is_a_text_and_a_path_is_a_file(predictor):
    save_table("q.csv", [(TOPICS[1],)], ["text"])
    found = [predictor.predict(given)[0].input for given in ("q.csv", ["q.csv"], "see my cat.png", Path("q.csv"))]
    assert found == ["q.csv", "q.csv", "see my cat.png", TOPICS[1]]


def test_two_keys_of_one_name_are_refused(predictor):
    with pytest.raises(fewshot.UsageError, match="same class name"):
        predictor.fit({1: "a", "1": "b", 2: "c"})


def test_predict_reads_as_far_as_the_model_can(encoder, caplog):
    encoder = (*encoder, "cache_dir=cache")  # features that other tests left were padded, and so rounded, otherwise
    predictor = fewshot.Predictor("method=prototypes", *encoder).fit(SUPPORT)
    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/short.yaml").write_text("# @package _global_\nbackbone: {max_tokens: 10}")
    sentences = ["the " * 20 + TOPICS[0], "the " * 100, "one"]
    short = fewshot.Predictor("method=prototypes", *encoder, "experiment=short", config_dir="own").fit(SUPPORT)
    assert short.predict(sentences) == predictor.predict(sentences)
    assert "cut" not in caplog.text


@pytest.mark.parametrize("place", [0, 20, 40])
def test_a_request_counts_wherever_it_stands_in_a_long_text(encoder, place):
    predictor = fewshot.Predictor(*encoder).fit({name: sentences_on(name, 4) for name in TOPICS[:3]})
    padding = ["the one was very near the one by the one."] * 40
    texts = [" ".join([*padding[:place], f"{name} " * 6 + ".", *padding[place:]]) for name in TOPICS[:3]]
    assert [answer.label for answer in predictor.predict(texts)] == TOPICS[:3]


@given(st.text("ab .。\n", min_size=1, max_size=700).filter(str.strip))
def test_the_passages_of_a_text_hold_all_of_it_and_none_is_cut(predictor, text):
    classifier = predictor._fitted()
    parts = classifier.encoder.reader.parts(Sentence(text))
    assert "".join("".join(part.text for part in parts).split()) == "".join(text.split())
    assert not any(map(classifier.method.backbone.cuts, parts))


def test_a_pair_that_is_cut_is_counted(encoder, caplog):
    predictor = fewshot.Predictor("method=prototypes", *encoder).fit({name: [(name, "the")] for name in TOPICS[:2]})
    predictor.predict([("the " * 100, "one"), ("the", "one")])
    assert caplog.messages[-1] == "1 of 2 texts are cut at 80 tokens."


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
