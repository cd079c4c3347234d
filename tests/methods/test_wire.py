"""`waysight-edge replay --method`, through mosquitto to `serve`, against `recognize --method`."""

import json

import pytest

from tests.hub.running import Commands, Server, verdict
from tests.hub.scenes import SHOPS, front, jpeg, view, write
from tests.support.mosquitto import Mosquitto
from tests.support.site import STARTING_S, run_command


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wire")
    for name, position in SHOPS.items():
        write(folder / "shops" / name / "front.jpg", jpeg(front(name), position))
    for name in [*SHOPS, "florist"]:
        write(folder / f"{name}.jpg", jpeg(view(name)))
    rows = ["path,lat,lon", "bakery.jpg,,", "books.jpg,45,9", "cafe.jpg,,", "florist.jpg,,", "cafe.jpg,46,9"]
    hub = Commands(folder / "data")
    hub("import", folder / "shops")
    with Mosquitto() as broker, Server(hub.data, "--broker", broker.url) as server:
        server.ready()
        yield hub, broker, write(folder / "queries.csv", "\n".join(rows))
        assert "Traceback" not in server.log


@pytest.mark.parametrize("method", ["histogram", "tree", "fgcc", "gagcc"])
def test_the_wire_gives_what_recognize_gives(site, method):
    hub, broker, queries = site
    options = [
        "--broker",
        broker.url,
        "--device",
        method,
        "--method",
        method,
        "--timeout",
        STARTING_S,
        "--json",
    ]
    lines = run_command("waysight_edge", "replay", queries, *options).stdout.splitlines()
    replayed, recognized = map(json.loads, lines), hub.json("recognize", queries, "--method", method)
    assert [verdict(result) for result in recognized] == [*SHOPS, "weak_evidence", "nothing_nearby"]
    assert [r | {"query_id": None} for r in replayed] == [r | {"query_id": None} for r in recognized]
