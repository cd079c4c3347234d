import random

import pytest

from tests.hub.running import on_both_databases
from tests.hub.scenes import SHOPS, front, jpeg, query, write
from waysight import Fix, WaysightError, default_model
from waysight.pack import Pack
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.recognition.index import Index

AREA = "44.999,8.999,45.002,9.001"
FAR = {"mill": (45.2, 9.0), "ferry": (-16.5, 179.9999)}


@pytest.fixture
def spread_out(hub, tmp_path):
    rows = [
        f"{write(tmp_path / f'{name}.jpg', jpeg(front(name)))},{name},{lat},{lon}"
        for name, (lat, lon) in FAR.items()
    ]
    hub("import", write(tmp_path / "far.csv", "\n".join(["path,place,lat,lon", *rows])))
    return hub


def found_in(path):
    with Pack(path) as pack:
        return {name for name in [*SHOPS, *FAR] if verdict_of(pack, query(name)) == name}


def verdict_of(pack, payload):
    result = pack.recognize(payload)
    return result.place and result.place.id


@on_both_databases
def test_inside_its_area_a_pack_answers_as_the_hub_does(spread_out, tmp_path, views):
    spread_out("mistakes", "add", "cafe", views["cafe"])
    spread_out("pack", tmp_path / "town.pack", "--area", AREA)
    chance, reasons = random.Random(0), set()
    with Pack(tmp_path / "town.pack") as pack, Catalogue.open(spread_out.data) as catalogue:
        assert pack.place_count == len(SHOPS)
        index = Index(catalogue, default_model())
        for name in [*SHOPS, "florist", "mill"] * 6:
            fix = Fix(chance.uniform(44.999, 45.002), chance.uniform(8.999, 9.001), chance.uniform(1, 100))
            payload = query(name, fix=fix)
            result = pack.recognize(payload)
            assert result == index.recognize(payload)
            reasons.add(result.reason)
    assert reasons == {None, "weak_evidence", "marked_wrong"}


def test_an_area_may_cross_the_antimeridian(spread_out, tmp_path):
    spread_out("pack", tmp_path / "isle.pack", "--area=-16.6,179.9,-16.4,-179.9")
    assert found_in(tmp_path / "isle.pack") == {"ferry"}


def test_a_route_covers_what_lies_between_its_points(spread_out, tmp_path):
    points = '<rtept lat="45.1" lon="9"/><rtept lat="45.3" lon="9"/>'
    route = write(tmp_path / "round.GPX", f'<gpx version="1.1"><rte>{points}</rte></gpx>')
    spread_out("pack", tmp_path / "round.pack", "--route", route)
    assert found_in(tmp_path / "round.pack") == {"mill"}


@pytest.mark.parametrize(
    ("area", "cause"),
    [("10,10,11,11", "no enabled place"), ("46,9,45,10", "south edge"), ("45;9", "not an area")],
)
def test_a_bad_area_is_refused_and_an_older_pack_kept(hub, tmp_path, area, cause):
    hub("pack", path := tmp_path / "all.pack")
    with pytest.raises(WaysightError, match=cause):
        hub("pack", path, "--area", area)
    assert found_in(path) == set(SHOPS)
