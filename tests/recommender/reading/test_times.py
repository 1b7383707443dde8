from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import ReadError
from recommender.reading.times import parse_time, parse_unix_times

DAY = datetime(2024, 1, 15, tzinfo=UTC).timestamp()
AFTERNOON = DAY + 14.5 * 3600


@pytest.fixture
def read_times(read_posts):
    def read(cells, **options):
        rows = "".join(f"{n}\t{cell}\tx\n" for n, cell in enumerate(cells))
        return [post.time for post in read_posts("id\ttime\ttag\n" + rows, **options)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1705329000",
        "1705329000.0",
        "1705329000000",
        "20240115143000",
        "2024-01-15T14:30:00Z",
        "2024-01-15 14:30",
        "2024-01-15 20:00:00+05:30",
        "2024-01-15 14:30:00 UTC",
        "2024/1/15 2:30 PM",
        "2024:01:15 14:30:00",
        "15.01.2024, 14:30",
        "1/15/24 2:30 pm",
        "Mon, 15 Jan 2024 09:30:00 EST",
        "Mon Jan 15 2024 15:30:00 GMT+0100 (Central European Time)",
    ],
)
def test_common_time_formats(read_times, text):
    assert read_times([text]) == [AFTERNOON]


def test_common_date_formats_and_missing_values(read_times):
    assert read_times(["20240115", "January 15, 2024", "15-Jan-24", "2024年1月15日"]) == [DAY] * 4
    assert read_times(["", "NULL", "NaN"]) == [None] * 3


def test_one_unambiguous_date_determines_the_order_for_all(read_times):
    assert read_times(["02/01/2024", "15/01/2024"]) == [DAY - 13 * 86400, DAY]
    assert read_times(["01/02/2024", "01/15/2024"]) == [DAY - 13 * 86400, DAY]


@pytest.mark.parametrize(
    "cells", [["01/01/2024", "02/01/2024"], ["", "15/01/2024", "01/15/2024"], ["", "24-01-15"]]
)
def test_an_ambiguous_order_names_the_option(read_times, cells):
    with pytest.raises(ReadError, match=r"line 3: .*--date-order"):
        read_times(cells)


def test_the_order_can_be_given(read_times):
    assert (
        read_times(["24-01-15"], date_order="ymd")
        == read_times(["15/1/24"], date_order="dmy")
        == [DAY]
    )


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(read_times):
    with pytest.raises(ReadError, match="--time-unit days"):
        read_times(["45306.5"])
    assert read_times(["45306.5"], time_unit="days") == [DAY + 12 * 3600]
    assert read_times(["45306.5"], time_unit="seconds") == [45306.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["2019", "2021"],
        ["2019.0", "", "0"],
        ["202401", "202312"],
        ["2024-01-15", "2019"],
        ["2024-01-15", "45306"],
        ["1705329000", "2019"],
    ],
)
def test_a_year_month_or_day_number_is_never_read_as_1970(read_times, cells):
    with pytest.raises(ReadError, match=r"line [23]: .*--time-unit years"):
        read_times(cells)


@pytest.mark.parametrize("cell", ["2019", "987", "240115", "15012024"])
def test_a_small_number_in_a_date_column_is_never_read_as_1970(read_posts, cell):
    with pytest.raises(ReadError, match="--time-unit"):
        read_posts(f"id,tag,date\n1,x,{cell}\n")


def test_a_year_is_read_as_its_first_day(read_times):
    cells = ["2024", "2024.0", "2024-01-15", "20240115"]
    assert read_times(cells, time_unit="years") == [DAY - 14 * 86400] * 2 + [DAY] * 2
    with pytest.raises(ReadError, match="not a whole year"):
        read_times(["2024.01"], time_unit="years")


def test_sequence_numbers_are_read_as_seconds(read_times):
    assert read_times(["1", "2019", "45306"]) == [1, 2019, 45306]


@pytest.mark.parametrize(
    "text",
    [
        "soon",
        "14:30",
        "Jan 2024",
        "01 02 2024",
        "2024-02-30",
        "31/31/2024",
        "1e999",
        "9" * 20,
        "1.705.329.000",
        "0001-01-01T00:00+05:00",
        "2024-01-15 14:30 IST",
    ],
)
def test_an_invalid_time_is_a_bad_row(read_times, text):
    with pytest.raises(ReadError, match=r"line 2: The (time|date)"):
        read_times([text])


@given(
    st.datetimes(timezones=st.just(UTC)).filter(lambda timestamp: timestamp.year >= 1000),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]),
)
def test_a_written_time_is_read_back(timestamp, pattern):
    assert (
        parse_time(timestamp.strftime(pattern), "dmy", None)
        == timestamp.replace(microsecond=0).timestamp()
    )


@given(
    st.lists(st.integers(10**8, 10**11 - 1) | st.integers(10**8, 10**13 - 1), min_size=1),
    st.sampled_from([None, "milliseconds"]),
)
def test_vectorised_parsing_matches_parse_time(numbers, unit):
    texts = list(map(str, numbers))
    assert parse_unix_times(texts, unit).tolist() == [parse_time(t, "dmy", unit) for t in texts]
