"""Labels as people type them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot.data.table.labels import is_missing, labels_in, usual_spellings
from fewshot.errors import UsageError
from fewshot.modalities.guesses import guessed_lines, marked


def read(*cells, separator=None):
    places = {cell: f"line {line}" for line, cell in enumerate(cells, 2)}
    return [*labels_in(places, (), separator).by_cell.values()]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["a", "b", "a; b"], ["a", "b"]),
        (["a|b", "b|a"], ["b", "a"]),
        (["a", "b", "a, b"], ["a", "b"]),
        (["Paris, France", "Lyon, France"], ["Lyon, France"]),
        (["['a']", "['b' 'c']"], ["b", "c"]),
        (["[0, 1, 0]", "[1.0, 0.0, 1.0]"], ["0", "2"]),
        (["[0]", "[1]", "[0, 1]"], ["0", "1"]),
        (["[draft]", "[to do]"], ["[to do]"]),
    ],
)
def test_a_cell_is_read_as_it_was_meant(cells, last):
    assert read(*cells)[-1] == last


@given(st.lists(st.lists(st.text("ab;,'\"é\\", min_size=1), min_size=1, unique=True), min_size=1, unique_by=tuple))
def test_json_lists_come_back(lists):
    assert read(*map(json.dumps, lists)) == lists


def test_a_cell_that_may_be_a_list_is_refused_with_its_row():
    with pytest.raises(UsageError, match=r"line 3.*separator=;"):
        read("a", "a; b")
    assert (read("a", "a; b", separator=";")[1], read("a", "a; b", separator="")[1]) == (["a", "b"], ["a; b"])


def test_a_spreadsheets_error_is_no_label():
    cells = ["#N/A", "#NV", "#REF!", "#NAME?", "#DIV/0!", "[]", "NA", "#metoo", "#1"]
    assert [cell for cell in cells if not is_missing(cell)] == ["NA", "#metoo", "#1"]


def test_case_and_spaces_make_no_class_except_of_a_letter():
    found = usual_spellings(["Log  in", "log in", "log in", "LOG\N{NO-BREAK SPACE}IN", "refund.", "a", "A"], ["Refund"])
    assert set(found.values()) == {"log in", "Refund", "a", "A"}


@given(st.floats(0, 1, exclude_max=True), st.text("ab ", min_size=1).filter(str.strip), st.sampled_from(".,"))
def test_a_guess_is_known_again_and_its_confidence_barely_moves(confidence, label, point):
    cell = f"{marked(confidence, label):.8f}".replace(".", point)
    assert marked(confidence, label) == pytest.approx(confidence, abs=1e-5)
    assert guessed_lines({1: (label, cell), 2: (label, ""), 3: (label, "0.9"), 4: ("other", cell)}) == {1}
