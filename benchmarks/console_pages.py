"""Each of the console's pages at 1,600 and at 16,000 places, with devices and sightings to match.

    python -m benchmarks.console_pages [--places N N] [--postgres]

A place has two photos and 30 sightings, of which three in four are unknown, and there is a device for every
40 places. Times are medians of whole requests, login included, in one process with no network. The pages
that run the recogniser (matched points, rating) cost what a query does, and are left to its benchmarks.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import msgspec
from starlette.testclient import TestClient

from tests.hub.scenes import front, jpeg
from tests.support.postgres import Postgres
from waysight import Position
from waysight.results import MatchedPlace, RankedPlace, Reason, Result, Status
from waysight_hub.api import create_app
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.catalogue.places import put_place
from waysight_hub.console.sessions import open_session
from waysight_hub.review.cells import cell_of_result
from waysight_hub.server.hub import Hub
from waysight_hub.settings import Settings
from waysight_hub.work import batched

CENTRE = Position(51.5, -0.1)
SIGHTINGS_A_PLACE, PLACES_A_DEVICE, REPEATS = 30, 40, 7
PICTURED = 60
PAGES = {
    "Live": "/",
    "Live: feed": "/live/feed",
    "Live: feed of one device": "/live/feed?device=van-3",
    "Live: feed of one place": "/live/feed?place=p7",
    "Live: feed of errors (none)": "/live/feed?status=error",
    "Live: devices": "/live/devices",
    "Result": "/results/1000",
    "Fleet": "/fleet",
    "Places": "/places",
    "Places: last page": "/places/list?page=9999",
    "Places: search": "/places/list?search=shop+77",
    "Places: weak or poor": "/places/list?show=attention",
    "Map: the whole city": "/places/pins?south=51.3&west=-0.5&north=51.7&east=0.3&zoom=11",
    "Map: a few streets": "/places/pins?south=51.497&west=-0.106&north=51.503&east=-0.094&zoom=17",
    "Place": "/place?id=p7",
    "Thumbnail": "/pictures/1?small=1",
    "Review": "/review",
}


def fill(catalogue: Catalogue, count: int) -> None:
    """The city grows with its places, which stand about 100 m apart."""
    chance, now_s, reach_m = random.Random(0), time.time(), 50 * count**0.5
    spots = [CENTRE.moved(*(chance.uniform(-reach_m, reach_m) for _ in "ne")) for _ in range(count)]
    devices = [f"van-{number}" for number in range(count // PLACES_A_DEVICE)]
    picture = jpeg(front("bakery"))
    with catalogue.change() as change:
        for number, spot in enumerate(spots):
            put_place(change, f"p{number}", PlaceEdit(name=f"Shop {number}", lat=spot.lat, lon=spot.lon))
        photo = {"source": "generated", "features": 1500, "added_s": now_s}
        photos = [photo | {"place_id": f"p{n // 2}", "digest": str(n)} for n in range(2 * count)]
        change.db.execute(schema.photos.insert(), photos)
        change.db.execute(
            schema.photo_files.insert(), [{"photo_id": n + 1, "jpeg": picture} for n in range(PICTURED)]
        )
    with catalogue.write() as db:
        finding = {
            "code": "look_alike",
            "rating": "weak",
            "reason": "it looks like 'p1'",
            "remedy": "merge them",
        }
        rated = {"revision": 10**6, "rated_s": now_s, "rating": "good", "findings": "[]"}
        weak = {"rating": "weak", "findings": json.dumps([finding])}
        ratings = [rated | {"place_id": f"p{n}"} | ({} if n % 9 else weak) for n in range(count)]
        db.execute(schema.ratings.insert(), ratings)
        db.execute(
            schema.reports.insert(), [row for key in devices for row in reports(key, chance.choice(spots))]
        )
        for batch in batched(range(1, SIGHTINGS_A_PLACE * count + 1), 20_000):
            rows = [sighting(key, chance.choice(devices), spots, chance, now_s) for key in batch]
            db.execute(schema.sightings.insert(), [row for row, _ in rows])
            db.execute(schema.sighting_details.insert(), [details for _, details in rows])
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("ANALYZE")  # as its autovacuum soon would


def reports(device: str, spot: Position) -> list[dict]:
    health = {"status": "ok", "time": "2026-07-14T08:00:00Z", "fix": {"lat": spot.lat, "lon": spot.lon}}
    info = {"version": "0.1.0", "profile": "vehicle", "method": "default", "model": "0" * 16, "instance": "a"}
    said = {
        "availability": b"online",
        "health": msgspec.json.encode(health),
        "info": msgspec.json.encode(info),
    }
    about = {"kind": "device", "name": device, "received_s": time.time()}
    return [about | {"leaf": leaf, "content": content} for leaf, content in said.items()]


def sighting(
    key: int, device: str, spots: list[Position], chance: random.Random, now_s: float
) -> tuple[dict, dict]:
    number = chance.randrange(len(spots))
    spot = spots[number].moved(chance.gauss(0, 5), chance.gauss(0, 40))
    place = MatchedPlace(f"p{number}", f"Shop {number}") if key % 4 == 0 else None
    status, reason = (Status.MATCH, None) if place else (Status.UNKNOWN, Reason.WEAK_EVIDENCE)
    ranking = tuple(RankedPlace(f"p{max(0, number - n)}", 0.5, 20, 30, 1 + n) for n in range(5))
    result = Result(
        query_id=f"{key:012}-1", status=status, reason=reason, bytes=3000, place=place, ranking=ranking
    )
    row = {
        "id": key,
        "device": device,
        "query_id": result.query_id,
        "time_s": now_s - (SIGHTINGS_A_PLACE * len(spots) - key),
        "received_s": now_s,
        "clock_trusted": True,
        "historical": False,
        "status": status,
        "reason": reason,
        "place_id": place and place.id,
        "lat": spot.lat,
        "lon": spot.lon,
        "cell": cell_of_result(status, device, spot.lat, spot.lon),
    }
    return row, {"sighting_id": key, "result": result.to_json(), "payload": b""}


def measure(catalogue: Catalogue) -> dict[str, tuple[float, int]]:
    """Milliseconds and bytes, by page."""
    app = create_app(Hub(catalogue, Settings()))
    figures = {}
    with TestClient(app, cookies={"waysight": open_session(catalogue)}) as browser:
        for name, path in PAGES.items():
            responses = [browser.get(path).raise_for_status() for _ in range(REPEATS)]
            median_s = statistics.median(response.elapsed.total_seconds() for response in responses)
            figures[name] = 1000 * median_s, len(responses[0].content)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--places", type=int, nargs=2, default=[1_600, 16_000])
    parser.add_argument("--postgres", action="store_true", help="in a PostgreSQL cluster of its own")
    arguments = parser.parse_args()
    figures = []
    for count in arguments.places:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if arguments.postgres:
                (folder / "hub.toml").write_text(
                    f'database = "{stack.enter_context(Postgres()).new_database()}"'
                )
            catalogue = stack.enter_context(Catalogue.open(folder, create=True))
            fill(catalogue, count)
            figures.append(measure(catalogue))
    few, many = arguments.places
    print(f"{'':30}{few:>10,}{many:>10,}  growth      size")
    growths = []
    for name in PAGES:
        (small_ms, _), (large_ms, size) = (each[name] for each in figures)
        growths.append(large_ms / small_ms)
        print(f"{name:30}{small_ms:7.1f} ms{large_ms:7.1f} ms{growths[-1]:7.1f}×{size / 1000:7.1f} kB")
    sys.exit(max(growths) > many / few)


if __name__ == "__main__":
    main()
