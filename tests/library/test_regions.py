"""The map's cells, and the shards that are read by them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import waysight
from tests.library.pictures import HERE, ask, enrol, fix_at, seen, sign, verdict
from waysight import Capture, Fix, Place, Position, Reason, Recognizer, Viewpoint
from waysight.finder import Finder
from waysight.geo import EARTH_RADIUS_M
from waysight.memory_source import MemorySource
from waysight.regions import ALL_KEYS, key_of, margin_m, reach_m, region_of
from waysight.source import Entry

latitudes = st.floats(-90, 90) | st.floats(89.9, 90) | st.floats(-90, -89.99)
longitudes = st.floats(-180, 180) | st.floats(179.99, 180) | st.floats(-180, -179.99)


def travel(start, bearing, distance_m):
    lat, lon, arc = math.radians(start.lat), math.radians(start.lon), distance_m / EARTH_RADIUS_M
    up = np.array([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
    east = np.array([-math.sin(lon), math.cos(lon), 0])
    x, y, z = up * math.cos(arc) + (
        np.cross(up, east) * math.cos(bearing) + east * math.sin(bearing)
    ) * math.sin(arc)
    return Position(math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x)))


@settings(max_examples=1500)
@given(
    st.builds(Fix, latitudes, longitudes, st.none() | st.floats(0, 100) | st.floats(0, 65_000)),
    st.none() | st.floats(1, 400) | st.floats(1, 200_000),
    st.floats(0, math.tau),
    st.floats(0, 1) | st.just(1),
)
def test_no_place_within_reach_is_outside_the_region(fix, range_m, bearing, fraction):
    farthest_m = reach_m(Place("", range_m=range_m), Viewpoint()) + margin_m(fix)
    key = key_of(
        7, Place("", position=travel(fix, bearing, fraction * farthest_m), range_m=range_m), Viewpoint()
    )
    region = region_of(fix)
    assert key in ALL_KEYS and any(key in keys for keys in region)
    assert all(earlier.stop <= later.start for earlier, later in itertools.pairwise(region))


@given(st.floats(-80, 80), st.floats(-179, 179))
def test_a_good_fix_reads_at_most_four_of_the_small_cells(lat, lon):
    fix, neighbours = Fix(lat, lon, 10), np.mgrid[-2500:2500:200, -2500:2500:200].reshape(2, -1).T.tolist()
    region = region_of(fix)
    keys = (key_of(0, Place("", position=fix.moved(*step)), Viewpoint()) for step in neighbours)
    assert 1 <= len({key >> 28 for key in keys if any(key in span for span in region)}) <= 4


@pytest.mark.parametrize(
    ("place", "camera"),
    [(Position(-16.8, 179.9999), Position(-16.8, -179.9999)), (Position(89.9998, 0), Position(89.9998, 180))],
)
def test_a_place_is_found_across_the_antimeridian_and_the_pole(place, camera):
    recognizer = Recognizer()
    enrol(recognizer, 1, Place("hut", position=place), sign(1))
    result = ask(recognizer, seen(sign(1)), camera)
    assert verdict(result) == "hut" and result.ranking[0].distance_m < 50


class Town(MemorySource):
    """1,200 references, 100 m apart on a grid. The first three are real; the rest are nearly blank."""

    def __init__(self):
        filler = np.zeros((480, 640), np.uint8)
        filler[200:260, 300:360] = sign(9, (60, 60))
        self.described = [waysight.describe(picture) for picture in (sign(0), sign(1), sign(2), filler)]
        self.read = []
        super().__init__(lambda number: self.read.append(number) or self.described[min(number, 3)])
        for number in range(1200):
            self.add(number, Place(f"p{number}", position=HERE.moved(number // 6 * 100, number % 6 * 100)))
        self.unfile(2)
        self.add(2, Place("tower", position=HERE.moved(15_000, 0), range_m=12_000))

    def add(self, number, place):
        self.places[place.id] = place
        return self.file(Entry(number, place, Viewpoint(), number))


def answer(finder, seed, at=HERE, **options):
    capture = Capture(query_id="0123456789ab-1", fix=at and fix_at(at))
    return finder.recognize(waysight.encode(seen(sign(seed)), capture), (), 5, **options)


def test_only_the_region_is_read_and_a_far_landmark_is_in_it(tmp_path):
    town = Town()
    finder = Finder(waysight.default_model(), town, tmp_path)
    assert [verdict(answer(finder, seed)) for seed in (0, 1, 2)] == ["p0", "p1", "tower"]
    assert max(town.read) < 600


def test_a_change_reads_only_its_own_shard_again(tmp_path):
    town = Town()
    finder = Finder(waysight.default_model(), town, tmp_path)
    finder.prepare()
    town.read.clear()
    finder.forget([town.unfile(1).place.id], [town.add(1, Place("new", position=HERE))])
    assert verdict(answer(finder, 1, None)) == "new"
    assert len(set(town.read)) < 530


def test_answers_are_the_same_under_any_memory_limit_and_with_no_disk(tmp_path):
    town, model = Town(), waysight.default_model()
    (tmp_path / "file").touch()
    finders = [Finder(model, town, tmp_path, 0), Finder(model, town), Finder(model, town, tmp_path / "file")]
    for at in (HERE, None):
        first, *others = (answer(finder, 1, at) for finder in finders)
        assert verdict(first) == "p1" and others == [first, first]


@pytest.mark.parametrize(
    "damage", [lambda c: b"", lambda c: c[:999], lambda c: c[:300] + b"\xff" * 9 + c[309:]]
)
def test_postings_are_reused_and_damaged_ones_rebuilt(tmp_path, damage):
    town, model = Town(), waysight.default_model()
    expected = answer(Finder(model, town, tmp_path), 1, None)
    files = {path: path.read_bytes() for path in tmp_path.rglob("*.postings")}
    town.read.clear()
    assert answer(Finder(model, town, tmp_path), 1, None) == expected
    assert len(files) > 2 and len(town.read) <= 10
    for path, content in files.items():
        path.unlink()
        path.write_bytes(damage(content))
    assert answer(Finder(model, town, tmp_path), 1, None) == expected
    assert {path: path.read_bytes() for path in files} == files


def test_a_search_that_runs_out_of_patience_says_to_ask_again():
    finder = Finder(waysight.default_model(), Town())
    assert answer(finder, 1, None, patience_s=-1).reason == Reason.INDEXING
    finder.prepare()
    assert verdict(answer(finder, 1, None, patience_s=-1)) == "p1"


def test_a_reference_takes_under_100_kb_with_its_postings(tmp_path):
    description = waysight.describe(np.random.default_rng(0).integers(256, size=(640, 640), dtype=np.uint8))
    source = MemorySource(lambda _: description)
    for number in range(100):
        source.file(Entry(number, Place("p"), Viewpoint(), number))
    Finder(waysight.default_model(), source, tmp_path).prepare()
    assert len(description) + next(tmp_path.rglob("*.postings")).stat().st_size / 100 < 100_000
