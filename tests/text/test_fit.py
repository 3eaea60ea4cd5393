"""A classifier of one's own sentences: sheets, several labels, the loop, and the saved file."""

import json
import shutil
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

import fewshot
from check_gpu.stand_ins import TOPICS, save_encoder, sentences_on
from fewshot.backbones.transformer import Transformer
from fewshot.modalities.text import Text
from tests.inference.serving import labels_from_the_example
from tests.support import csv_rows
from tests.text.made_up import labelled, save_table

A, B, C = TOPICS[:3]
MEAN = "backbone.pooling=mean"


@pytest.fixture(autouse=True)
def usual_encoder(texts, monkeypatch):
    def backbone(name):
        return ["backbone=transformer", *[f"backbone.name={texts / 'encoder'}"] * (not name)]

    monkeypatch.setattr(Text, "usual_backbone", staticmethod(backbone))


@pytest.fixture
def words():
    return "predict", MEAN, "method=prototypes"


def on(topic):
    return f"{topic} {topic} {topic}"


@pytest.mark.parametrize(("encoding", "written"), [("utf-8", "utf-8"), ("utf-16", "utf-8-sig")])
def test_a_csv_comes_back_with_every_cell_in_place(cli, words, encoding, written):
    lines = [
        ("Tickets of März", ""),
        ("id;Text;Label;confidence", ";confidence (2)"),
        (f"007;{on(A)};-1;high", ";"),
        ("", ""),
        (f' 008;"{on(B)}\r\nthe; one";b;=1+1', ";"),
        (f"009;{A} {A};{{}};", ";*"),
        (";;;", ""),
        ("total;;;3", ";"),
        (f"010;{B} {B};{{}};", ";*"),
    ]
    Path("in.csv").write_bytes("".join(f"{line.format('')}\r\n" for line, _ in lines).encode(encoding))
    assert cli(*words, "support=in.csv").status == 0
    copy = Path("predictions.csv").read_bytes().decode("utf-8")
    expected = "".join(f"{line}{more}\r\n" for line, more in lines).format("-1", "b").encode(written).decode("utf-8")
    first, second, end = expected.split("*")
    assert copy.startswith(first + "0.") and second + "0." in copy and copy.endswith(end)


def test_a_workbook_comes_back_with_its_sheets_formulas_and_formats(cli, refused, words):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Tickets")
    rows = [["Text"], ["id", "Text", "Label", "sum"], ["007", on(A), 7, "=1+1"], [], ["008", on(B), "=b", None, "note"]]
    for row in [*rows, [datetime(2020, 1, 2), f"{A} {A}"], ["010", f"{B} {B}"]]:
        sheet.append(row)
    sheet["C3"].number_format, sheet["C5"].data_type, sheet["B6"].font = "000", "s", Font(bold=True)
    book.save("in.xlsx")
    assert "\n007 " in cli(*words, "support=in.xlsx").out
    copy = openpyxl.load_workbook("predictions.xlsx")
    filled = {
        cell.coordinate: cell.value
        for row in copy["Tickets"]
        for cell in row
        if cell.value != sheet[cell.coordinate].value
    }
    assert filled.pop("F6") > 0.5 < filled.pop("F7") and filled == {"F2": "confidence", "C6": 7, "C7": "=b"}
    own = copy["Tickets"]
    assert (own["C6"].number_format, own["C7"].data_type, own["B6"].font.b, copy.sheetnames) == (
        "000",
        "s",
        True,
        book.sheetnames,
    )
    assert cli(*words, "support=in.xlsx", "out=as.csv").status == 0
    assert Path("as.csv").read_text().splitlines()[5].startswith(f"2020-01-02,{A} {A},007,,,0.")
    sheet.merge_cells("C6:C7")
    book.save("in.xlsx")
    assert "C6 is merged" in cli(*words, "support=in.xlsx").err
    assert "is one of the inputs" in refused(*words, "support=in.xlsx", "out=in.xlsx", "overwrite=true")


def test_a_query_table_of_other_column_names_keeps_its_columns_on_request(cli, words):
    save_table("s.csv", labelled([A, B], 2), ("Body", "Kind"))
    save_table("q.csv", [("1", on(B)), ("2", ""), ("=3", on(A))], ("id", "Message"))
    names = ("dataset.text_column=body", "dataset.label_column=kind", "query.text_column=message")
    assert cli(*words, "support=s.csv", "query=q.csv", *names, "keep_columns=true", "top_k=2", "out=o.xlsx").status == 0
    sheet = openpyxl.load_workbook("o.xlsx").active
    found = [(row[0], row[2], row[4]) for row in sheet.values]
    assert (found, sheet["A4"].data_type) == (
        [("id", "kind", "label_2"), ("1", B, A), ("2", None, None), ("=3", A, B)],
        "s",
    )


def test_a_data_frame_is_filled_in_place_and_keeps_its_types():
    frame = pd.DataFrame({"text": [on(A), f"{B} {B}", None, on(B)], "label": [7, None, None, 8]}, index=[9, 9, 3, 1])
    predictor = fewshot.Predictor(MEAN).fit(frame)
    filled = predictor.fill(frame)
    assert filled["label"].fillna(0).tolist() == [7, 8, 0, 8] and filled.index.equals(frame.index)
    assert filled["confidence"].notna().tolist() == [False, True, False, False] and frame["label"].isna().sum() == 2
    assert [answer.label for answer in predictor.predict(frame.iloc[:2])] == ["7", "8"]
    with pytest.raises(fewshot.UsageError, match="line 3: the text is empty"):
        predictor.predict(frame)


def test_several_labels_in_a_cell_need_a_separator(caplog):
    def both(one, other):
        return [f"{first} {second}" for first, second in zip(sentences_on(one, 6), sentences_on(other, 6), strict=True)]

    support = {name: sentences_on(name, 6) for name in (A, B, C)} | {
        f"{A}; {B}": both(A, B),
        f"['{C}'; '{B}']": both(C, B),
    }
    fewshot.Predictor(MEAN).fit(support)
    assert "look like lists" in caplog.text and "'separator=;'" in caplog.text
    caplog.clear()
    answers = fewshot.Predictor(MEAN, "separator=;").fit(support).predict([sentences_on(C, 1, 1)[0], both(B, A)[0]])
    assert [set(answer.label.split(";")) for answer in answers] == [{C}, {A, B}]
    assert "two classes" not in caplog.text and "lists" not in caplog.text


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
    assert embedded == [2] and C not in csv_rows("to_label_2.csv")[0]["input"]  # the two that measure the features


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
def test_onnx_runtime_alone_gives_the_labels_of_predict_by_the_docs_example(cli):
    support = {name: sentences_on(name, 7) for name in (A, B, C)}
    predictor = fewshot.Predictor(MEAN, "method=setfit", "method.rounds=1", "method.inner_lr=1e-2", "reject=0.1").fit(
        support
    )
    predictor.save("m")
    assert cli("export", "model=m", "out=tickets.onnx").status == 0
    sentences = [*(text for text, _ in labelled([A, B, C], 2, 1)), "zebra", "the " * 200]
    expected = [answer.label for answer in predictor.predict(sentences)]
    assert labels_from_the_example("name_sentences.py", sentences) == expected and set(expected) == {A, B, C, ""}


def test_a_formula_is_never_replaced_and_an_error_cell_is_named(cli, words):
    book = openpyxl.Workbook()
    for row in [("text", "label"), (on(A), A), (on(B), B), (on(C), "#N/A"), (f"{A} {A}", '=LOWER("X")')]:
        book.active.append(row)
    book.save("in.xlsx")
    told = cli(*words, "support=in.xlsx").err
    assert "B5 holds a formula" in told and "line 4: a spreadsheet's error" in told
    assert not Path("predictions.xlsx").exists()


def test_a_dropdown_that_the_copy_loses_is_named(cli, words):
    book = openpyxl.Workbook()
    for row in [("text", "label"), (on(A), A), (on(B), B), (f"{A} {A}",)]:
        book.active.append(row)
    book.save("plain.xlsx")
    extension = b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst></worksheet>'
    with ZipFile("plain.xlsx") as plain, ZipFile("in.xlsx", "w") as extended:
        for name in plain.namelist():
            extended.writestr(name, plain.read(name).replace(b"</worksheet>", extension))
    assert "Data Validation" in cli(*words, "support=in.xlsx").err


def test_a_carriage_return_in_a_cell_does_not_split_its_row(cli, words):
    Path("in.csv").write_bytes(f'text,label\n{on(A)},{A}\n{on(B)},{B}\n"{A}\r=1+1",\n'.encode())
    cli(*words, "support=in.csv")
    assert [row["text"] for row in csv_rows("predictions.csv")] == [on(A), on(B), f"{A}\r=1+1"]


def test_a_copy_in_another_format_keeps_names_and_numbers_and_a_querys_label_is_not_read(cli, words):
    entries = [{"Text": on(A), "label": A, "Sum": -5.5}, {"Text": on(B), "label": B, "Sum": "-x"}, {"Text": A}]
    Path("s.json").write_text(json.dumps(entries))
    cli(*words, "support=s.json", "data_dir=elsewhere")
    assert [row["Sum"] for row in csv_rows("predictions.csv")] == ["-5.5", "'-x", ""]
    Path("q.json").write_text(json.dumps([{"text": A, "label": ["one", "two"]}]))
    assert cli(*words, "support=s.json", "query=q.json", "out=o.csv").status == 0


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
