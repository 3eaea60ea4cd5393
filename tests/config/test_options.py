from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot.config.options import Count, checked_options
from fewshot.errors import UsageError


def checked(hint, value):
    class Part:
        def __init__(self, *, option: hint): ...

    return checked_options(Part, {"option": value}, "method.")["option"]


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (Literal[1, 2], 2, 2),
        (Literal["a", 1] | None, None, None),
        (int | list[int], 3, 3),
        (list[int] | int, 3, 3),
        (int | list[int], [1, 2], [1, 2]),
        (float | int, 3, 3),
        (None | float, 3, 3.0),
        (float | Literal["auto"], "auto", "auto"),
        (tuple[int, str], [1, "a"], (1, "a")),
    ],
)
def test_a_fitting_value_arrives_in_its_type(hint, value, expected):
    assert repr(checked(hint, value)) == repr(expected)


@pytest.mark.parametrize(
    ("hint", "value", "wording"),
    [
        (Literal[1, 2], 3, "one of 1, 2"),
        (Literal[1, 2], True, "one of 1, 2"),
        (int | list[int], "banana", "a whole number or a list"),
        (int | list[int], [1, "banana"], "a whole number"),
        (int | list[int], None, "a whole number or a list"),
        (Count | Literal["all"] | None, 0, "at least 1 or one of all"),
        (tuple[int, str], [1], "a longer list"),
    ],
)
def test_any_other_is_refused_with_what_would_fit(hint, value, wording):
    with pytest.raises(UsageError, match=f"'method.option' must be {wording}"):
        checked(hint, value)


@given(st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4))
def test_a_union_takes_just_the_values_of_its_members(value):
    fits = type(value) is int or (isinstance(value, list) and value and all(type(each) is int for each in value))
    if fits:
        assert checked(int | list[int], value) == value
    else:
        with pytest.raises(UsageError):
            checked(int | list[int], value)
