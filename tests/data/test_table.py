"""Tables as spreadsheets and data sets write them."""

import csv
import io
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot.data.lines import numbered_lines
from fewshot.data.table import read_columns
from fewshot.data.table.text_files import text_of
from fewshot.errors import UsageError


def read(content, *columns, name="a.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [row.cells for row in read_columns(Path(name), columns)]


def written(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def cells(alphabet):
    return st.text(alphabet, min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(cells("ab ,;\"'\né€"), cells("xy07. ")).map(list), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [["", "", ""]], [["Text", "", ""], ["", "", ""]], [["Text"]], [["Export", "2024"], []]]),
)
def test_what_a_spreadsheet_saves_comes_back(rows, delimiter, ending, quoting, encoding, above):
    table = [*above, ["id", " Text", "LABEL"], *([number, *row] for number, row in enumerate(rows)), ["", "", ""]]
    content = written(table, delimiter=delimiter, lineterminator=ending, quoting=quoting).encode(encoding)
    assert read(content, "text", "label") == rows
    assert read(content, "text") == [row[:1] for row in rows]


@given(st.lists(cells('ab "'), min_size=2, max_size=6), st.integers(0, 6))
def test_no_row_of_an_unquoted_tsv_is_swallowed(texts, place):
    lines = [f"{text}\t{number}" for number, text in enumerate(texts)]
    lines.insert(place, "a short row")
    labels = [label for _, label in read("\n".join(["text\tlabel", *lines]), "text", "label", name="a.tsv")]
    assert labels == [line.partition("\t")[2] for line in lines]


@given(st.binary(max_size=40), st.sampled_from([b"", b"text,label\n", b'{"text": ']), st.sampled_from(["csv", "json"]))
def test_any_bytes_give_rows_or_a_message_that_names_the_file(content, start, suffix):
    try:
        assert all(len(row) == 1 for row in read(start + content, "text", name=f"a.{suffix}"))
    except UsageError as error:
        assert str(error).startswith(f"a.{suffix}")


def test_a_title_that_is_the_columns_name_is_not_the_header():
    assert read("Description;;\n;;\nid;Description;who\n1;a refund;Ann\n", "Description") == [["a refund"]]


def test_a_markdown_fence_is_no_row():
    assert (
        read("```csv\ntext\na\n```\n", "text") == read('```json\n{"text": "a"}\n```', "text", name="a.json") == [["a"]]
    )


def test_a_sentence_that_holds_the_columns_name_is_not_the_header():
    sentences = ["hello", "call, text, or write", "yes, please"]
    assert read("\n".join(["text", *sentences]), "text") == [[sentence] for sentence in sentences]


def test_quotes_that_span_rows_of_a_tsv_are_text_and_that_is_told(caplog):
    content = 'text\tlabel\n"open\tx\nshort\nb\ty\nfive feet 5"\tz\n'
    assert read(content, "text", name="a.tsv") == [['"open'], ["short"], ["b"], ['five feet 5"']]
    assert "a.tsv, line 2" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["café", "I’d like a refund – it cost €5", "¿Dónde está mi niño? Das ist „groß“"])
def test_excels_encodings_are_read(text, encoding):
    assert read(f"text;label\n{text};a\n".encode(encoding), "text") == [[text]]


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1250", ["Proszę o zwrot pieniędzy za zamówienie", "Nie mogę się zalogować, hasło nie działa"]),
        ("cp1251", ["Верните мне деньги за заказ", "Не могу войти в свою учётную запись"]),
        ("cp1253", ["Θέλω τα χρήματά μου πίσω", "Δεν μπορώ να συνδεθώ στον λογαριασμό"]),
        ("cp1254", ["Paramı geri istiyorum, siparişim gelmedi", "Şifremi değiştiremiyorum"]),
        ("cp932", ["注文の代金を返金してください", "パスワードを忘れてログインできません"]),
        ("gb18030", ["请把订单的钱退给我", "我忘记了密码，无法登录我的账户"]),
        ("cp949", ["주문한 상품을 환불해 주세요", "비밀번호를 잊어서 로그인할 수 없습니다"]),
    ],
)
def test_the_code_pages_of_other_languages_are_read(encoding, texts):
    assert read(written([["text"], *zip(texts)]).encode(encoding), "text") == [[text] for text in texts]


def test_a_file_that_may_read_two_ways_names_the_key_that_decides():
    with pytest.raises(UsageError, match=r"may read .* or .* encoding="):
        read(content := "text\n登录\n".encode("gb18030"), "text")
    assert text_of(Path("a.csv"), content, "gb18030") == "text\n登录\n"


def test_a_stray_quote_swallows_no_rows():
    with pytest.raises(UsageError, match="line 2"):
        read('text,label\n"open,a\nsecond,b\nthird,a\nfive feet 5",b\n', "text", "label")


def test_a_very_long_cell_is_read_and_the_csv_module_is_left_as_it_was():
    limit = csv.field_size_limit()
    assert read(f"text,label\n{'a' * 144_000},x\n", "text") == [["a" * 144_000]]
    assert csv.field_size_limit() == limit


def test_a_key_that_one_object_lacks_is_an_empty_cell():
    assert read('{"text": "a"}\n{"id": 2}\n', "text", name="a.jsonl") == [["a"], [""]]


def test_a_pipe_that_nobody_writes_to_is_not_waited_on():
    os.mkfifo("a.csv")
    assert list(numbered_lines(Path("a.csv"))) == []
    with pytest.raises(UsageError, match="no header"):
        read_columns(Path("a.csv"), ["text"])
