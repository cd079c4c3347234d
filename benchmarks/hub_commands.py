"""How long the hub's commands take to start, and how its jobs grow with ten times the catalogue.

    python -m benchmarks.hub_commands [--only start|growth]

The usual size is 40 places with 200 photos, 20,000 sightings and 100 devices; --scale multiplies it.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from starlette.testclient import TestClient

from tests.hub.running import Commands
from tests.hub.scenes import front, jpeg, view, write
from waysight_hub.api import create_app
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import sightings
from waysight_hub.fleet.status import save_reports
from waysight_hub.server.hub import Hub
from waysight_hub.settings import Settings
from waysight_io.messages import Health
from waysight_io.topics import Address

PLACES, PHOTOS_A_PLACE, SIGHTINGS, DEVICES = 40, 5, 20_000, 100
STARTS = 7


def seconds(job: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    job()
    return time.perf_counter() - started_s


def write_photos(folder: Path, places: int) -> Path:
    for number in range(places):
        grey = front(f"shop {number}")
        for shift in range(PHOTOS_A_PLACE):
            write(folder / f"p{number}/{shift}.jpg", jpeg(grey[:, shift * 20 :], (45 + number / 2000, 9)))
    return folder


def add_traffic(hub: Commands, scale: int) -> None:
    """Nine in ten sightings are of no place, as on a drive."""
    now_s, places, devices = time.time(), PLACES * scale, DEVICES * scale
    common = {"received_s": now_s, "clock_trusted": True, "historical": False, "lon": 9.0}
    rows = [
        common
        | {
            "device": f"d{n % devices}",
            "query_id": f"q{n}",
            "time_s": now_s - n,
            "lat": 45 + n % places / 2000,
        }
        | {"status": "unknown" if n % 10 else "match", "place_id": None if n % 10 else f"p{n // 10 % places}"}
        for n in range(SIGHTINGS * scale)
    ]
    health = msgspec.json.encode(Health(status="ok", time="2026-07-14T08:00:00Z"))
    with Catalogue.open(hub.data) as catalogue:
        with catalogue.write() as db:
            db.execute(sightings.insert(), rows)
        save_reports(catalogue, {Address("device", f"d{n}", "health"): health for n in range(devices)})


def time_starts(folder: Path) -> None:
    hub = Commands(folder / "data")
    hub("import", write_photos(folder / "photos", PLACES))
    add_traffic(hub, 1)
    photo = write(folder / "query.jpg", jpeg(view("shop 1")))
    # Bytecode is cached, as it is once installed.
    environment = os.environ | {
        "WAYSIGHT_DATA": str(hub.data),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def run(*arguments: object) -> float:
        command = [sys.executable, *map(str, arguments)]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True, env=environment))

    print(f"{'start, median s':16} {'against':>20} {'command':>8} {'ratio':>6} at most")
    for arguments, modules, target in (
        (["--help"], "numpy", 4),
        (["places", "list"], "numpy", 4),
        (["status"], "numpy", 4),
        (["recognize", photo], "cv2, numba", 3),
    ):
        pairs = [
            (run("-c", f"import {modules}"), run("-m", "waysight_hub", *arguments)) for _ in range(STARTS + 1)
        ]
        peer_s, own_s = map(statistics.median, zip(*pairs[1:], strict=True))
        name = " ".join(word for word in arguments if isinstance(word, str))
        print(
            f"{name:16} {modules:>14} {peer_s:5.2f} {own_s:8.2f} {own_s / peer_s:6.2f} {target:7}", flush=True
        )


def time_jobs(folder: Path, scale: int) -> dict[str, float]:
    hub, photos = Commands(folder / "data"), write_photos(folder / "photos", PLACES * scale)
    table = write(
        folder / "places.csv", "name,lat,lon\n" + "".join(f"n{n},45,9\n" for n in range(400 * scale))
    )
    times_s = {"import photos": seconds(lambda: hub("import", photos))}
    add_traffic(hub, scale)
    commands = {
        "import them again": ["import", photos],
        "check": ["check"],
        "evaluate": ["evaluate"],
        "pack": ["pack", folder / "all.pack"],
        "export CSV": ["sightings", "export", "--all", "--output", folder / "all.csv"],
        "export GeoJSON": ["sightings", "export", "--all", "--output", folder / "all.geojson"],
        "backup": ["backup", folder / "backup.zip"],
        "import a spreadsheet": ["import", table],
        "add one photo (fixed job)": ["photos", "add", "new", write(folder / "new.jpg", jpeg(view("new")))],
        "remove one (fixed job)": ["photos", "remove", 1],
    }
    for name, arguments in commands.items():
        times_s[name] = seconds(lambda arguments=arguments: hub(*arguments))
    times_s["restore"] = seconds(lambda: Commands(folder / "restored")("restore", folder / "backup.zip"))
    routes = {
        "places?limit=20000": "",
        "status": "",
        "places?limit=100": " (fixed job)",
        "photos?place=p1": " (fixed job)",
        "sightings": " (fixed job)",
        "sightings?device=d10": " (fixed job)",
        "sightings?place=p1": " (fixed job)",
        "models": " (fixed job)",
    }
    with Catalogue.open(hub.data) as catalogue:
        client = TestClient(create_app(Hub(catalogue, Settings())))
        client.headers["authorization"] = f"Bearer {hub('token').strip()}"
        for route, note in routes.items():
            runs_s = [seconds(lambda r=route: client.get(f"/api/{r}").raise_for_status()) for _ in range(5)]
            times_s[f"GET {route}{note}"] = min(runs_s)
    return times_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["start", "growth"])
    parser.add_argument("--scale", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.only != "growth":
            time_starts(folder / "start")
        if arguments.only != "start":
            (warm := Commands(folder / "warm"))("import", write_photos(folder / "few", 2))
            warm("check")
            usual, large = (time_jobs(folder / str(n), n * arguments.scale) for n in (1, 10))
            print(f"\n{'job, s':38} {'usual':>8} {'ten times':>9} {'growth':>7}")
            for job, usual_s in usual.items():
                print(f"{job:38} {usual_s:8.3f} {large[job]:9.3f} {large[job] / usual_s:7.1f}")


if __name__ == "__main__":
    main()
