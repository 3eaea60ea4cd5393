from pathlib import Path

import pytest

from fewshot.data.class_vectors import attributes_of, word_vectors_of
from fewshot.data.datasets.cifar_fs import CifarFS
from fewshot.errors import UsageError


def lists(vectors):
    return {name: vector.tolist() for name, vector in vectors.items()}


@pytest.mark.parametrize(
    "content",
    [
        "class,big,wet\nblue whale,1,1\n007,0,0.5\nother,0,0\n",
        "\ufeffWet; Class ;Big;\r\n0.5;007;FALSE;\r\n1;Blue+Whale;TRUE;\r\n;;;\r\n",
    ],
)
def test_an_attribute_table_however_it_was_saved(content):
    Path("a.csv").write_bytes(content.encode())
    found, attributes = attributes_of(["whale", "007", "7"], Path("a.csv"), {"whale": "blue_whale"})
    assert (lists(found), attributes) == ({"whale": [1, 1], "007": [0, 0.5]}, ["big", "wet"])


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("name,big\ncat,1\n", "column class"),
        ("class\ncat\n", "no attribute"),
        ("class;big\ncat;0,5\n", "line 2, column 'big': every value must be a number, with a decimal point"),
        ("class,big,wet\ncat,1,0\ndog,,1\n", "line 3"),
        ("class,big\n,1\n", "'class' is empty"),
        ("class,big\ncat,nan\n", "line 2"),
        ("class,big\ncat,1\nCat,0\n", "several rows for cat"),
    ],
)
def test_a_wrong_attribute_table_gets_a_message_with_the_cause(content, told):
    Path("a.csv").write_text(content)
    with pytest.raises(UsageError, match=told):
        attributes_of(["cat"], Path("a.csv"), {})


def test_animals_with_attributes_in_percent_and_in_the_order_that_a_table_would_have(tmp_path):
    (tmp_path / "classes.txt").write_text("  1\tzebra\n  2\tgrizzly+bear\n")
    (tmp_path / "predicates.txt").write_text("  1\tstripes\n  2\tbrown\n")
    (tmp_path / "predicate-matrix-continuous.txt").write_text(" 50.0  -1.00\n 0  25\n")
    assert lists(attributes_of(["grizzly bear", "zebra"], tmp_path, {})[0]) == {
        "grizzly bear": [0.25, 0],
        "zebra": [0, 0.5],
    }
    (tmp_path / "predicate-matrix-binary.txt").write_text("1 0\n")
    with pytest.raises(UsageError, match="each of the 2"):
        attributes_of(["zebra"], tmp_path, {})


def test_the_real_table_describes_twenty_of_cifars_classes(real_data):
    dataset = CifarFS()
    found = [attributes_of(names, real_data("awa"), dataset.other_names)[0] for names in dataset.splits().values()]
    assert [len(each) for each in found] == [13, 3, 4]
    assert found[2]["whale"].shape == (85,)


@pytest.mark.parametrize("header", ["", "6 2\n"])
def test_word_vectors_of_words_and_phrases(header):
    Path("w.txt").write_text(f"{header}Oak 9 9\noak 1 0\ntree 0 1 \ntree . . 7 7\npalm_tree 5 5\nOak 8 8\n")
    found = word_vectors_of(["oak_tree", "Palm tree", "oak", "pine_tree"], Path("w.txt"))
    assert lists(found) == {"oak_tree": [0.5, 0.5], "Palm tree": [5, 5], "oak": [1, 0]}


@pytest.mark.parametrize(
    ("content", "told"),
    [(b"2 3\noak \xf0\x81", "not UTF-8"), (b"a 1 2\noak 1", "line 2 has 1"), (b"oak,1,2", "spaces")],
)
def test_wrong_word_vectors_get_a_message_with_the_cause(content, told):
    Path("w.txt").write_bytes(content)
    with pytest.raises(UsageError, match=told):
        word_vectors_of(["oak"], Path("w.txt"))
