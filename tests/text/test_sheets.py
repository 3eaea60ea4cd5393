"""A user's table comes back whole, with its empty labels filled in."""

import json
import re
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

from tests.support import csv_rows
from tests.text.made_up import A, B, C, labelled, on, save_table

pytestmark = pytest.mark.usefixtures("usual_encoder")
SHEET = "xl/worksheets/sheet1.xml"
EXAMPLES = [("text", "label"), (on(A), A), (on(B), B)]


def save_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("in.xlsx")
    return book


def parts_of(name):
    with ZipFile(name) as archive:
        return {part: archive.read(part) for part in archive.namelist()}


def amend(change, **added):
    """With what Excel writes, and openpyxl cannot."""
    parts = parts_of("in.xlsx")
    with ZipFile("in.xlsx", "w") as archive:
        for name, content in (parts | {SHEET: change(parts[SHEET])} | added).items():
            archive.writestr(name, content)


def filled(sheet):
    return [row[1] for row in openpyxl.load_workbook("predictions.xlsx", data_only=True)[sheet].values][1:]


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
    assert "the answers go into 'label (2)'" in cli(*words, "support=in.xlsx").err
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


def test_a_formula_keeps_its_value_and_an_error_cell_is_no_class(cli, words):
    save_workbook(own=[*EXAMPLES, (f"{B} {B}", "#N/A"), (f"{A} {A}", f'=LOWER("{A}")')])
    saved = f'<c r="B5" t="str"><f>LOWER("{A}")</f><v>{A}</v></c>'.encode()
    amend(lambda sheet: re.sub(rb'<c r="B5".*?</c>', saved, sheet))
    assert "2 classes, 3 sentences" in cli(*words, "support=in.xlsx").out
    assert filled("own") == [A, B, B, A] and saved in parts_of("predictions.xlsx")[SHEET]


def test_what_we_know_nothing_of_stays_as_it_was(cli, words):
    save_workbook(own=[*EXAMPLES, (f"{A} {A}",)], other=[("sum", "=1+1")])
    dropdown = b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst></worksheet>'
    amend(lambda sheet: sheet.replace(b"</worksheet>", dropdown), **{"xl/charts/chart1.xml": b"<chart/>"})
    assert cli(*words, "support=in.xlsx").status == 0
    before, after = parts_of("in.xlsx"), parts_of("predictions.xlsx")
    assert after[SHEET].endswith(dropdown) and b'fullCalcOnLoad="1"' in after["xl/workbook.xml"]
    assert {name for name in before if after[name] != before[name]} <= {SHEET, "xl/workbook.xml"}


def test_every_visible_sheet_is_filled_and_a_hidden_one_is_named(cli, words):
    book = save_workbook(may=EXAMPLES, june=[("text", "label"), (f"{B} {B}",)], old=[EXAMPLES[0], (on(C), C)])
    book["old"].sheet_state = "hidden"
    book.save("in.xlsx")
    outcome = cli(*words, "support=in.xlsx")
    assert filled("june") == [B] and "2 classes" in outcome.out and "'old' is hidden" in outcome.err


def test_a_merged_label_is_that_of_each_row_and_an_escaped_line_break_is_a_space(cli, words):
    book = save_workbook(own=[*EXAMPLES, (f"{B} {B}",), (f"{A}_x000D_\n{A}", f"{A}_x000D_\n")])
    book["own"].merge_cells("B3:B4")
    book.save("in.xlsx")
    assert "2 classes, 4 sentences" in cli(*words, "support=in.xlsx", "query=in.xlsx").out
    assert csv_rows("predictions.csv")[-1]["input"].split() == [A, A]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.csv", pd.read_csv),
        ("o.tsv", pd.read_table),
        ("o.json", pd.read_json),
        ("o.jsonl", lambda name: pd.read_json(name, lines=True)),
        ("o.xlsx", pd.read_excel),
    ],
)
@pytest.mark.parametrize("query", [(), ("query=s.csv",)])
def test_out_has_the_format_of_its_name_and_minus_one_stays_a_number(cli, words, name, read, query):
    save_table("s.csv", [(on(A), "-1"), (on(B), "1"), (f"{A} {A}", "")])
    assert cli(*words, "support=s.csv", *query, f"out={name}").status == 0
    assert [*map(str, read(name)["label"])] == ["-1", "1", "-1"]


def test_an_empty_cell_of_a_single_column_keeps_its_place(cli, words):
    save_table("s.csv", EXAMPLES[1:])
    Path("q.csv").write_text(f'text\n{B}\n""\n{A}\n')
    assert cli(*words, "support=s.csv", "query=q.csv").status == 1
    assert [row["label"] for row in csv_rows("predictions.csv")] == [B, "", A]
