import io
import os
import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fewshot.data.pickles import load_data_pickle


def round_trip(value, protocol=4):
    return load_data_pickle(io.BytesIO(pickle.dumps(value, protocol)))


@given(arrays(st.sampled_from(["u1", "i8", "f4", "U3"]), array_shapes(max_dims=4)), st.integers(0, 5), st.booleans())
def test_arrays_come_back_under_every_protocol(array, protocol, transposed):
    array = array.T if transposed else array
    np.testing.assert_array_equal(round_trip({"data": array}, protocol)["data"], array, strict=True)


@pytest.mark.parametrize("protocol", range(2, 6))
def test_the_containers_and_scalars_of_real_copies_come_back(protocol):
    value = [OrderedDict(a=[np.int64(3)]), defaultdict(list, b=[np.str_("n01")])]
    assert round_trip(value, protocol) == [{"a": [3]}, {"b": ["n01"]}]


def test_a_python_2_pickle_comes_back():
    # {'data': array([1, 200], uint8)}, whose text and bytes are both Python 2 strings.
    written = (
        b"\x80\x02}U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x02\x85cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
        b"\x89U\x02\x01\xc8tbs."
    )
    assert load_data_pickle(io.BytesIO(written))["data"].tolist() == [1, 200]


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize(
    "value",
    [Calls(os.mkdir, "ran"), Calls(np.savetxt, "ran", [1]), np.array([Calls(os.mkdir, "ran")]), np.array([None])],
)
def test_nothing_that_a_pickle_names_is_run(value):
    with pytest.raises(pickle.UnpicklingError, match="plain"):
        round_trip(value)
    assert not Path("ran").exists()
