"""The image side's methods and verbs, on sentences."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

import fewshot
from check_gpu.stand_ins import TOPICS, sentences_on
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.methods.inner_loop import adapt
from tests.support import (
    DESCRIBED,
    FOR_IMAGES,
    METHODS,
    ZERO_SHOT_METHODS,
    Crash,
    assert_same_run,
    before_step,
    crash,
    csv_rows,
    experiment_of,
    mostly_slow,
    settings_of,
)
from tests.text.made_up import labelled, save_table


@pytest.mark.parametrize("name", sorted(FOR_IMAGES))
def test_a_method_for_images_is_refused(on, name):
    with pytest.raises(fewshot.UsageError, match=r"feature maps|convolutional|images"):
        experiment_of(f"method={name}", *on("text_table"))


@pytest.mark.parametrize("name", mostly_slow(sorted({*METHODS} - {*FOR_IMAGES, *ZERO_SHOT_METHODS})))
def test_every_method_on_vectors_runs_on_text_and_a_query_is_answered_alike_under_other_padding(on, texts, name):
    words = (f"method={name}", *on("text_table"), "episode.train_shot=2", "episode.train_query=1")
    words += (f"class_vectors.encoder={texts / 'encoder'}",) * (name in DESCRIBED)
    settings = settings_of(*words)
    few = [
        f"method.{key}=1"
        for key in ("inner_steps", "test_inner_steps", "inner_epochs", "samples")
        if key in settings.method
    ]
    experiment = experiment_of(*words, *few)
    episode, labels, _ = next(experiment.training_batches().of_step(0))
    experiment.method.train().loss(episode, labels).backward()
    assert experiment.method.backbone.network.embeddings.word_embeddings.weight.grad is not None

    split, method = experiment.data.splits["test"], experiment.method.double().eval()
    episode, _ = experiment.loader.episode(split, draw_episodes(split, EpisodeSpec(5, 2, 1), 0, range(2)))
    padded = {name: torch.nn.functional.pad(getattr(episode, name)[1:], (0, 3)) for name in ("support", "query")}
    with torch.no_grad():
        alone = method(replace(episode.of_tasks(slice(1, None)), **padded))
        torch.testing.assert_close(alone, method(episode)[1:])


@pytest.mark.slow
def test_training_on_text_learns(on):
    words = ("method=protonet", *on("text_table"), "backbone.pooling=cls", "eval.episodes=30", "eval.split=train")
    trained = fewshot.train(*words, "train.steps=120", "train.val_every=0", "optimizer.lr=1e-3")
    assert trained["results"][0]["accuracy"] > fewshot.evaluate(*words)["results"][0]["accuracy"] + 0.05


def test_a_run_with_dropout_on_mixed_tasks_resumes_exactly(on):
    command = ("method=protonet", *on("hybrid"), "train.steps=4", "train.val_every=2", "eval.shots=[4]")
    fewshot.train(*command, "run_dir=unbroken")
    with before_step(3, crash), pytest.raises(Crash):
        fewshot.train(*command, "run_dir=broken")
    fewshot.train(*command, "run_dir=broken")
    assert_same_run("unbroken", "broken")


@pytest.mark.parametrize("dataset", ["text_table", "smlmt"])
def test_a_frozen_encoders_features_give_the_same_results(on, dataset):
    plain = fewshot.evaluate("method=prototypes", *on(dataset))
    assert fewshot.train("method=prototypes", *on(dataset), "backbone.frozen=true")["results"] == plain["results"]


@pytest.mark.parametrize(("word", "told"), [("augment.flip=true", "for images"), ("train.compile=true", "compiled")])
def test_what_is_only_for_images_is_refused(on, refused, word, told):
    assert told in refused("train", *on("text_table"), word)


@pytest.mark.parametrize("method", ["prototypes", "finetune method.init=prototypes method.inner_epochs=1"])
def test_predict_takes_tables(encoder, cli, method):
    save_table("support.tsv", labelled(TOPICS[:3], 2), ("sentence", "label"), delimiter="\t")
    queries = [*labelled(TOPICS[:3], 3, seed=1), ("=kabar kabar kabar", "kabar")]
    save_table("query.csv", [[text] for text, _ in queries], ("sentence",))
    words = ("support=support.tsv", "query=query.csv", "dataset.text_column=sentence")
    assert "3 classes, 6 sentences" in cli("predict", *f"method={method}".split(), *encoder, *words).out
    assert [(row["input"], row["label"]) for row in csv_rows("predictions.csv")] == [
        *(*queries[:-1], ("'=kabar kabar kabar", "kabar"))
    ]


def test_predict_overwrites_no_input_and_draws_no_sheet(encoder, refused):
    save_table("table.csv", [(*row, 1) for row in labelled(TOPICS[:2], 2)], ("input", "label", "confidence"))
    words = (
        "predict",
        "method=prototypes",
        *encoder,
        "support=table.csv",
        "query=table.csv",
        "dataset.text_column=input",
    )
    assert "one of the inputs" in refused(*words, "out=table.csv")
    assert "shows images" in refused(*words, "sheet=sheet.html")
    assert not Path("predictions.csv").exists()


def test_the_predictor_takes_sentences_and_pairs(encoder):
    predictor = fewshot.Predictor("method=prototypes", *encoder).fit(
        {name: sentences_on(name, 3) for name in TOPICS[:2]}
    )
    answers = predictor.predict(["kadex kadex", ("kabar", "the kabar")])
    assert [(each.input, each.label) for each in answers] == [("kadex kadex", "kadex"), ("kabar | the kabar", "kabar")]
    assert predictor.leave_one_out() == 1
    with pytest.raises(fewshot.UsageError, match="pairs of sentences in the queries, and single ones in the support"):
        predictor.predict([("kabar", "the kabar")])
    with pytest.raises(fewshot.UsageError, match="must be text"):
        predictor.predict([None])


def test_a_method_that_fine_tunes_the_encoder_does_so_only_a_few_times_in_predict(encoder, cli):
    save_table("support.csv", labelled(TOPICS[:3], 8))
    save_table("query.csv", labelled(TOPICS[:3], 50, seed=1))
    words = ("method=finetune", "method.tune_backbone=true", "method.inner_epochs=1", *encoder)
    with patch("fewshot.methods.finetune.finetune.adapt", side_effect=adapt) as fits:
        outcome = cli("predict", *words, "support=support.csv", "query=query.csv")
    assert "of 12, one of each class at a time" in outcome.out
    assert (fits.call_count, len(csv_rows("predictions.csv"))) == (5, 150)
