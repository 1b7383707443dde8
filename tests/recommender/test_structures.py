from zlib import crc32

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender.structures import UNKNOWN, SparseRows, StringIndex, compute_offsets


@settings(max_examples=50)
@given(st.lists(st.text(), unique=True, min_size=1))
def test_a_string_index_behaves_like_a_list(texts):
    *present, absent = texts
    names = StringIndex.from_strings(present)
    assert list(names) == present
    assert [names.find(name) for name in texts] == [*range(len(present)), UNKNOWN]
    assert names.find_known([absent, *present[::-1]]) == list(range(len(present)))[::-1]


def test_hash_collisions_are_resolved():
    assert crc32(b"plumless") == crc32(b"buckeroo")
    assert StringIndex.from_strings(["plumless", "buckeroo"]).find_known(
        ["buckeroo", "plumless"]
    ) == [1, 0]
    assert StringIndex.from_strings(["plumless"]).find("buckeroo") == UNKNOWN


def test_none_does_not_match_the_empty_string():
    assert StringIndex.from_strings([""]).find(None) == UNKNOWN


def test_a_lone_surrogate_is_an_ordinary_name():
    assert list(StringIndex.from_strings(["\ud800"])) == ["\ud800"]


def test_rows_are_slices_and_the_unknown_row_is_empty():
    rows = SparseRows(
        compute_offsets(np.array([2, 0, 1])), np.array([7, 8, 9]), np.array([0.7, 0.8, 0.9])
    )
    assert len(rows) == 3
    assert [rows[row][0].tolist() for row in (0, 1, 2, UNKNOWN)] == [[7, 8], [], [9], []]
    assert rows[2][1].tolist() == [0.9]
