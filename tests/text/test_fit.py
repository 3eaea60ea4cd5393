"""A classifier of one's own sentences: several labels, the loop, and the saved file."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fewshot
from check_gpu.stand_ins import save_encoder, sentences_on
from fewshot.backbones.transformer import Transformer
from tests.inference.serving import labels_from_the_example
from tests.support import ROOT, csv_rows
from tests.text.made_up import MEAN, A, B, C, labelled, on, save_table

pytestmark = pytest.mark.usefixtures("usual_encoder")


def test_a_data_frame_is_filled_in_place_and_keeps_its_types():
    frame = pd.DataFrame({"text": [on(A), f"{B} {B}", None, on(B)], "label": [7, None, None, 8]}, index=[9, 9, 3, 1])
    predictor = fewshot.Predictor(MEAN).fit(frame)
    filled = predictor.fill(frame)
    assert filled["label"].fillna(0).tolist() == [7, 8, 0, 8] and filled.index.equals(frame.index)
    assert filled["confidence"].notna().tolist() == [False, True, False, False] and frame["label"].isna().sum() == 2
    assert [answer.label for answer in predictor.predict(frame.iloc[:2])] == ["7", "8"]
    with pytest.raises(fewshot.UsageError, match="line 3: the text is empty"):
        predictor.predict(frame)


def test_a_query_gets_several_labels_where_the_examples_have_several(caplog):
    def both(one, other):
        return [f"{first} {second}" for first, second in zip(sentences_on(one, 6), sentences_on(other, 6), strict=True)]

    support = {name: sentences_on(name, 6) for name in (A, B, C)} | {
        f"{A}; {B}": both(A, B),
        f"['{C}'; '{B}']": both(C, B),
    }
    answers = fewshot.Predictor(MEAN).fit(support).predict([sentences_on(C, 1, 1)[0], both(B, A)[0]])
    assert [set(answer.label.split(";")) for answer in answers] == [{C}, {A, B}]
    assert "two classes" not in caplog.text
    assert len(fewshot.Predictor(MEAN, "separator=none").fit(support).classes_) == 5


def test_the_second_round_takes_the_corrections_and_embeds_nothing(cli, words, monkeypatch, tmp_path):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    save_table("s.csv", [*labelled([A, B], 4), (f"-{on(C)}", ""), *((text, "") for text, _ in labelled([A, B], 3, 1))])
    assert "more_support=to_label_1.csv" in cli(*words, "support=s.csv", "to_label=1").out
    [row] = csv_rows("to_label_1.csv")
    assert row["input"] == f"'-{on(C)}"
    save_table("to_label_1.csv", [(row["input"], "other", row["confidence"])], row)
    forward, embedded = Transformer.forward, []
    monkeypatch.setattr(
        Transformer, "forward", lambda self, inputs: embedded.append(len(inputs)) or forward(self, inputs)
    )
    assert cli(*words, "support=s.csv", "to_label=1", "more_support=to_label_1.csv").status == 0
    assert list(csv_rows("predictions.csv")[8].values()) == [f"-{on(C)}", "other", "1.0"]
    assert embedded == [2, 1]  # the two that measure the features, and the new class's name
    assert C not in csv_rows("to_label_2.csv")[0]["input"]


def test_the_better_of_two_backbones_is_chosen_and_saved_whole(cli, texts):
    from safetensors.torch import load_file, save_file

    weights = load_file(save_encoder(Path("blind")) / "model.safetensors")
    save_file(
        weights | {"embeddings.word_embeddings.weight": 0 * weights["embeddings.word_embeddings.weight"]},
        "blind/model.safetensors",
    )
    shutil.copytree(texts / "encoder", "good")
    save_table("s.csv", labelled([A, B, C], 5), ("body", "label"))
    told = cli("fit", "support=s.csv", MEAN, "backbone.name=blind,good", "dataset.text_column=body").out
    assert f"Chosen: prototypes on {Path('good').absolute()}," in told
    shutil.rmtree("good")
    save_table("q.csv", [(on(C),)], ["body"])
    assert cli("predict", "model=model.fewshot", "query=q.csv").status == 0
    assert csv_rows("predictions.csv")[0]["label"] == C


@pytest.mark.slow
def test_onnx_runtime_alone_gives_the_labels_of_predict_by_the_docs_example(cli, joined):
    support = {name: sentences_on(name, 7) for name in (A, B, C)}
    predictor = fewshot.Predictor(
        *joined, "method=setfit", "method.rounds=1", "method.inner_lr=1e-2", "reject=0.1"
    ).fit(support)
    predictor.save("m")
    assert cli("export", "model=m", "out=tickets.onnx").status == 0
    sentences = [
        *(text for text, _ in labelled([A, B, C], 2, 1)),
        "zebra",
        f" {B}\u00a0\x1c{B} ",
        "the one was near. " * 40 + on(C),
    ]
    expected = [answer.label for answer in predictor.predict(sentences)]
    assert labels_from_the_example("name_sentences.py", sentences) == expected and set(expected) == {A, B, C, ""}
    written = b"".join(path.read_bytes() for path in Path().glob("tickets.*"))
    assert [each for each in (ROOT, Path.cwd().parent, *support[A]) if str(each).encode() in written] == []


def test_a_named_label_column_goes_before_the_usual_one(cli):
    save_table("s.csv", [(on(A), "0", A), (on(B), "1", B)], ("input", "label", "intent"))
    cli("fit", MEAN, "support=s.csv", "dataset.label_column=intent")
    assert fewshot.Predictor.load("model.fewshot").predict([A])[0].label == A


def test_a_copy_of_the_query_table_serves_as_more_support_and_the_corrections_are_saved(cli, words):
    save_table("s.csv", [(on(A), "-1"), (f"{A} {A}", "-1"), (on(B), "1")])
    save_table("q.csv", [(A,), (f"{A} {A} {A} {A}",)], ["body"])
    given = ("support=s.csv", "query.text_column=body")
    cli(*words, *given, "query=q.csv", "keep_columns=true", "out=copy.csv")
    first, second = csv_rows("copy.csv")
    save_table("copy.csv", [first.values(), (second["body"], "1", "")], first)
    assert cli("fit", *words[1:], *given, "more_support=copy.csv").status == 0
    [answer] = fewshot.Predictor.load("model.fewshot").predict([second["body"]])
    assert (answer.label, answer.confidence, set(answer.probabilities)) == ("1", 1, {"-1", "1"})


def test_repeats_do_not_crowd_out_what_to_label_and_bytes_in_a_frame_do_no_harm():
    frame = pd.DataFrame({"text": [on(A), on(B)], "label": [A, B], "blob": [b"\xff"] * 2})
    assert len(fewshot.Predictor(MEAN).fit(frame).to_label([f"{A} {B}"] * 60 + [A, f"{B} {B}", B], 3)) == 3


def test_our_own_guesses_are_no_truth_until_a_person_changes_or_confirms_them(cli, words):
    save_table("s.csv", [*labelled([A, B], 3), (f"{A} {B} {A}", ""), (f"{B} {A} {B}", ""), (f"{B} {B}", "")])
    cli(*words, "support=s.csv", "out=first.csv")
    assert "6 sentences" in cli(*words, "support=first.csv", "out=second.csv").out
    rows = csv_rows("second.csv")
    assert rows == csv_rows("first.csv")
    rows[-2]["label"], rows[-1]["confidence"] = A, ""
    save_table("third.csv", [row.values() for row in reversed(rows)], rows[0])
    assert "8 sentences" in cli(*words, "support=third.csv").out


def test_folders_of_text_files_are_examples_and_queries(cli, words):
    for number, (text, name) in enumerate(labelled([A, B], 3)):
        Path("mail", name).mkdir(parents=True, exist_ok=True)
        Path("mail", name, f"{number}.txt").write_text(text, encoding="utf-16" if number % 2 else "utf-8")
    assert cli(*words, "support=mail", "query=mail").status == 0
    found = [(row["input"], row["label"]) for row in csv_rows("predictions.csv")]
    assert found == [(str(path), path.parent.name) for path in sorted(Path("mail").glob("*/*"))]


def test_a_long_fit_shows_its_progress(cli, monkeypatch):
    monkeypatch.setattr("fewshot.inference.fitting._TAKES_LONG", 5)
    save_table("s.csv", labelled([A, B], 3))
    assert "Embedding 6 sentences" in cli("fit", MEAN, "support=s.csv").err


@pytest.mark.slow
def test_a_saved_classifier_answers_without_the_libraries_that_are_slow_to_import():
    fewshot.Predictor(MEAN, "method=kernel_ridge").fit({A: sentences_on(A, 3), B: sentences_on(B, 3)}).save("m")
    save_table("q.csv", [(on(B),)], ["text"])
    command = [sys.executable, "-X", "importtime", "-m", "fewshot", "predict", "model=m", "query=q.csv"]
    imported = set(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split())
    assert imported & {"torch", "transformers", "torchvision", "scipy.special", "torch._dynamo"} == {"torch"}
    assert csv_rows("predictions.csv")[0]["label"] == B
