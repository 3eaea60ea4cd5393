import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from check_gpu.stand_ins import TOPICS
from fewshot.data.table import read_columns
from fewshot.data.text.sentences import Columns
from fewshot.data.text.table import Banking77, TextTable
from tests.text.made_up import labelled, save_table

LABELS = ["NA", "007", "7", "1.10", "None", "null", "true", "é"]
ROWS = [(f'{label}: a "b", c;\nd {number}', label) for label in LABELS for number in range(3)]


def load(path, **options):
    return TextTable(root=Path(path), **options).load(Path(), Path())


def json_lines(path, rows):
    Path(path).write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda: save_table("a.csv", ROWS[::-1] + ROWS[:2]),
        lambda: save_table("a.csv", ROWS, encoding="utf-8-sig", delimiter=";"),
        lambda: save_table("a.tsv", ROWS, delimiter="\t", lineterminator="\n"),
        lambda: save_table(
            "a.csv", [(n, f" {b} ", a, "") for n, (a, b) in enumerate(ROWS)], ("", "Label", "TEXT ", "")
        ),
        lambda: json_lines("a.jsonl", ROWS),
    ],
)
def test_however_a_table_was_saved_it_is_the_same_data_with_labels_as_typed(save):
    clean, saved = load(save_table("clean.csv", ROWS)), load(save())
    assert saved.splits["test"].classes == sorted(LABELS)
    assert saved.fingerprint == clean.fingerprint


@pytest.mark.parametrize("texts", [['"Great" film', "b"], ['"an open quote', "b", 'five feet 5"']])
def test_in_a_tsv_file_that_was_written_without_quoting_a_quote_is_text(texts):
    Path("a.tsv").write_text("text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts))
    assert [each.text for each in Columns().read(Path("a.tsv"))] == texts


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_single_column_is_read_whichever_separator_the_spreadsheet_had_in_mind(delimiter):
    texts = ["a, b", "c; d", 'e "f"\ng']
    save_table("a.csv", [[text] for text in texts], ["text"], delimiter=delimiter)
    assert [row.cells[0] for row in read_columns(Path("a.csv"), ["text"])] == texts


def test_a_number_in_json_stays_as_it_was_written():
    Path("a.jsonl").write_text('{"text": "a", "label": 1.10}\n{"text": "b", "label": 0}\n{"text": "c", "label": false}')
    assert load("a.jsonl").splits["test"].classes == ["0", "1.10", "false"]


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(str.strip), min_size=1, max_size=4)
)
def test_any_text_comes_back_from_a_table(sentences):
    rows = [(text, "x") for text in sentences]
    for path in (save_table("a.csv", rows), json_lines("a.jsonl", rows)):
        assert [each.text for each in Columns().read(Path(path))] == [text.strip() for text in sentences]


def test_columns_can_be_named_and_a_second_sentence_makes_a_pair():
    save_table("a.csv", [("p", "h1", "yes"), ("p", "h2", "no")], ("premise", "hypothesis", "gold"))
    data = load("a.csv", text_column="premise", second_column="hypothesis", label_column="gold")
    assert data.origins(data.splits["test"]) == ["p | h2", "p | h1"]


def test_the_splits_share_no_class_and_a_sentence_with_two_labels_is_told():
    data = load(save_table("a.csv", [*labelled(TOPICS, 2), ("twice", "kabar"), ("twice", "lodex")]))
    assert sorted(name for split in data.splits.values() for name in split.classes) == sorted(TOPICS)
    assert [len(split.classes) for split in data.splits.values()] == [15, 5, 5]
    assert data.caveats == ["The same sentence is in several classes: 'twice' (kabar, lodex)."]


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.csv", "text,label\ncafé,a\n".encode() + b"caf\xe9,b\n", "line 3 is not UTF-8"),
        ("a.csv", b"sentence,class\na,b\n", "dataset.text_column"),
        ("a.csv", b"text,label\na,b\nc, d,e\n", "line 3"),
        ("a.csv", b"text,label\na,b\nc,\n", "line 3: the column 'label' is empty"),
        ("a.csv", b"text,label\na,b\n", "only the class 'b'"),
        ("a.xlsx", b"PK", "workbook"),
        ("a.jsonl", b'{"text": "a", "label": "b"}\n{"text": ', "line 2: not valid JSON"),
        ("a.jsonl", b'{"text": "a", "label": ["b", "c"]}', "Give it one label"),
    ],
)
def test_a_table_that_cannot_be_read_gets_a_message_with_the_cause(encoder, refused, name, content, told):
    Path(name).write_bytes(content)
    assert told in refused("prepare", "dataset=text_table", *encoder, f"dataset.root={name}")


def test_the_real_banking77(real_data):
    split = Banking77(root=real_data("banking77"), file="test", test_classes=77).load(Path(), Path()).splits["test"]
    assert (len(split.classes), split.sizes.max()) == (77, 40)
