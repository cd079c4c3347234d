import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_io.numbers import parse_degrees, parse_metres, parse_position
from waysight_io.tables import parse_table


def rows(content):
    content = content.encode() if isinstance(content, str) else content
    return parse_table(content, "shops.csv", ("place", "name", "lat", "lon"), any_of=["place", "name"])


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nBar,45.5,-9.25",
        "```csv\nname,lat,lon\nBar,45.5,-9.25\n```\n",
        "\ufeffsep=;\r\nOur shops;;\r\n;;\r\nName;Latitude;lng\r\n\r\nBar;45,5;−9,25\r\n;;\r\n",
        'Name\nLongitude\tLatitude\tPlace name\r9.25 W\t"45°30\'00""N"\tBar',
        'name, lat, lon,\n Bar , "45,5", -9.25,',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    [row] = rows(text)
    assert (row.text("name"), row.position(), row.extras) == ("Bar", Position(45.5, -9.25), {})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Bar,45,5,9,25", "more cells than the header"),
        ("Bar,121.5,25.0", "may be swapped"),
        ("Bar,9.2 E,45.1 N", "may be swapped"),
        ("Bar,45,190", "longitude 190.0 is outside"),
        ("Bar,45,", "longitude is missing"),
        ("Bar,45.123.456,9", "not a number of degrees"),
        ('"Bar,45,9', "never closed"),
    ],
)
def test_a_bad_row_names_its_number_and_cause(line, cause):
    good, bad = rows(f"name,lat,lon\nCafe,1,2\n\n{line}")
    assert (good.position(), bad.label) == (Position(1, 2), "shops.csv row 4")
    with pytest.raises(WaysightError, match=cause):
        bad.position()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name\nCaffè".encode("latin-1"), "line 2 is not UTF-8"),
        ("a,b\n1,2", "no header row"),
        ("name,lat\nBar,1", "both a 'lat' and a 'lon'"),
        ("name,lat,lon,lat\n", "two columns"),
    ],
)
def test_an_unusable_file_says_why(content, cause):
    with pytest.raises(WaysightError, match=cause):
        rows(content)


def test_a_distance_that_may_have_a_thousands_separator_is_not_guessed():
    assert [parse_metres(text, "range") for text in ("60 m", "1,5 km", "1 200", "N/A")] == [
        60,
        1500,
        1200,
        None,
    ]
    for text, mark in (("1,200", "."), ("1.200", ",")):
        with pytest.raises(WaysightError, match="ambiguous"):
            parse_metres(text, "range", decimal_mark=mark)


NAMES = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(NAMES, st.floats(0.001, 90), st.floats(-180, -0.001)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_writes_is_read_exactly(places, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("name", "lat", "lon"), *places])
    assert [(r.text("name"), r.position().lat, r.position().lon) for r in rows(text.getvalue())] == places


@given(st.text('name,lat;lon"\n\r\t1.\0°'))
def test_any_table_is_read_or_refused(text):
    with suppress(WaysightError):
        for row in rows(f"name,lat,lon\n{text}"):
            row.position()


@given(st.text("0123456789.,-+e°'\" nswkm\u0661"))
def test_any_number_is_read_or_refused(text):
    for parse in (parse_degrees, parse_metres, parse_position):
        with suppress(WaysightError):
            parse(text, "1")
