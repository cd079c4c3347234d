"""`waysight-hub demo`: a broker, a hub and a simulated vehicle, as real processes."""

import contextlib
import csv
import importlib.util
import os
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import msgspec
import tomli_w

from waysight.errors import WaysightError
from waysight.query import unpack
from waysight.results import Result
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.secrets import http_token
from waysight_io.broker import BrokerClient, BrokerSettings, Message
from waysight_io.messages import Event
from waysight_io.street import Drive, Street
from waysight_io.terminal import summarize
from waysight_io.topics import Topics

_DEVICE = "demo-van"
_SHOPS = 10
_STARTING_S = 600.0
"""The first run compiles the kernels."""
_SILENCE_S = 60.0
_LEAST_FOUND = 0.8


class Tally:
    """Prints each verdict beside the truth, which the time of its query gives."""

    def __init__(self, drive: Drive) -> None:
        self.verdicts: Counter[str] = Counter()
        self.visited: set[str] = set()
        self.query_bytes = 0
        self._drive = drive
        self._asked_at_m: dict[str | None, float] = {}

    def hear(self, leaf: str, payload: bytes) -> None:
        if leaf == "query":
            capture = unpack(payload).capture
            self._asked_at_m[capture.query_id] = self._drive.along_m(capture.time_s)
        elif leaf == "result":
            self._judge(msgspec.json.decode(payload, type=Result))
        elif leaf == "event":
            event = msgspec.json.decode(payload, type=Event)
            self.visited.add(event.place.id)
            print(f"{'':>36}>> {event.event_type} {event.place.name}", flush=True)

    def _judge(self, result: Result) -> None:
        if (along_m := self._asked_at_m.pop(result.query_id, None)) is None:
            return
        street = self._drive.street
        # A place that was made in the console is the operator's to judge.
        elsewhere = {shop.id for shop in set(street.shops) - street.shops_in_view(along_m) if shop.enrolled}
        wrong = result.place and result.place.id in elsewhere
        self.verdicts["wrong" if wrong else result.status] += 1
        self.query_bytes += result.bytes
        nearest = street.shop_at(along_m)
        truth = nearest.name + ("" if nearest.enrolled else " (not enrolled)")
        if result.place and result.place.id in {
            shop.id for shop in street.shops_in_view(along_m) - {nearest}
        }:
            truth = f"the edge of {result.place.name}"
        print(f"{truth:<36}{summarize(result)}{'  WRONG' if wrong else ''}", flush=True)

    def conclude(self) -> bool:
        enrolled = {shop.id for shop in self._drive.street.shops if shop.enrolled}
        found, total = len(self.visited & enrolled), self.verdicts.total()
        print(
            f"\nVisited {found} of {len(enrolled)} enrolled shops. {total} queries of "
            f"{self.query_bytes // max(total, 1)} bytes on average: {self.verdicts['match']} matched, "
            f"{self.verdicts['wrong']} wrong."
        )
        return not self.verdicts["wrong"] and found >= _LEAST_FOUND * len(enrolled)


def run_demo(once: bool) -> int:
    """Drive down the street once, or until interrupted. Returns the exit status."""
    if importlib.util.find_spec("smbus2") is None:
        raise WaysightError("the demo's vehicle needs the edge's packages: install waysight[hub,edge]")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    drive = Drive(Street(_SHOPS))
    tally = Tally(drive)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="waysight-demo-")))
        print("Enrolling every other shop of a generated street (a first run also compiles)...", flush=True)
        enrol_street(drive.street, folder / "hub")
        arguments: list[str | Path] = [
            "--data",
            folder / "hub",
            "--broker-port",
            "0",
            "--http",
            "127.0.0.1:0",
        ]
        hub = running.enter_context(_Child(folder, "waysight_hub", "serve", *arguments))
        url = hub.wait_for(r"mqtt://127\.0\.0\.1:\d+")
        inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        topics = [Topics().device(_DEVICE, leaf) for leaf in ("query", "result", "event")]
        watcher = BrokerClient(
            BrokerSettings.from_url(url), "demo", subscriptions=topics, on_message=inbox.put
        )
        running.enter_context(watcher).wait_connected()
        settings_file = _write_vehicle_settings(folder, url, drive)
        vehicle = running.enter_context(_Child(folder, "waysight_edge", "run", "--config", settings_file))
        print(f"The hub is on {url}. Ctrl-C stops.", flush=True)
        if not once:
            link = _console_link(hub, folder / "hub")
            print(f"The console, logged in: {link}", flush=True)
            _open_browser(link)
        print(f"\n{'The vehicle passes':<36}The hub says", flush=True)
        duration_s = drive.street.length_m / drive.speed_mps + 2 if once else float("inf")
        for message in _messages(inbox, duration_s, hub, vehicle):
            tally.hear(message.topic.rpartition("/")[2], message.payload)
    passed = tally.conclude()
    return int(once and not passed)


def enrol_street(street: Street, data: Path) -> None:
    """Import one photo of each enrolled shop, through the command that an operator would use."""
    with tempfile.TemporaryDirectory(prefix="waysight-street-") as name:
        folder = Path(name)
        with (folder / "places.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["path", "place", "name", "lat", "lon"])
            for shop in street.shops:
                if shop.enrolled:
                    cv2.imwrite(str(folder / f"{shop.id}.jpg"), street.reference_photo(shop))
                    table.writerow(
                        [f"{shop.id}.jpg", shop.id, shop.name, shop.position.lat, shop.position.lon]
                    )
        with _Child(folder, "waysight_hub", "import", folder / "places.csv", "--data", data) as importer:
            if importer.process.wait() != 0:
                raise importer.failure()


def _console_link(hub: "_Child", data: Path) -> str:
    address = hub.wait_for(r"http://127\.0\.0\.1:\d+")
    with Catalogue.open(data) as catalogue:
        return f"{address}/login#{http_token(catalogue)}"


def _open_browser(link: str) -> None:
    """With no desktop, `webbrowser` would start a text browser over the verdicts."""
    if sys.platform != "linux" or os.environ.keys() & {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"}:
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _write_vehicle_settings(folder: Path, url: str, drive: Drive) -> Path:
    settings = {
        "id": _DEVICE,
        "profile": "vehicle",
        "broker": {"url": url},
        "camera": {"source": "simulated", "facing_deg": -90},
        "simulation": {"shops": len(drive.street.shops), "speed_mps": drive.speed_mps},
        "data": {"daily_mb": float("inf")},
        "privacy": {"snapshots": True, "views_per_hour": 3600},
        "storage": {"state_dir": str(folder / "edge"), "runtime_dir": str(folder / "edge")},
    }
    path = folder / "edge.toml"
    path.write_text(tomli_w.dumps(settings), encoding="utf-8")
    return path


class _Child:
    """One of Waysight's commands, with its output kept in a file in case it fails."""

    def __init__(self, folder: Path, module: str, command: str, *arguments: str | Path) -> None:
        self._name = f"{module.replace('_', '-')} {command}"
        self._log = folder / f"{command}.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-m", module, command, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self) -> "_Child":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
        self.process.wait()

    def failure(self) -> WaysightError:
        print(self._output()[-4000:], file=sys.stderr)
        return WaysightError(f"`{self._name}` failed; the end of its output is above")

    def wait_for(self, pattern: str) -> str:
        deadline_s = time.monotonic() + _STARTING_S
        while not (found := re.search(pattern, self._output())):
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                raise self.failure()
            time.sleep(0.1)
        return found[0]

    def _output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")


def _messages(inbox: "queue.SimpleQueue[Message]", duration_s: float, *children: _Child) -> Iterator[Message]:
    """Those of `duration_s` from the first result on."""
    give_up_s, end_s = time.monotonic() + _STARTING_S, float("inf")
    while (now_s := time.monotonic()) < end_s:
        for child in children:
            if child.process.poll() is not None or now_s > give_up_s:
                raise child.failure()
        with contextlib.suppress(queue.Empty):
            message = inbox.get(timeout=0.5)
            if message.topic.endswith("/result"):
                give_up_s, end_s = now_s + _SILENCE_S, min(end_s, now_s + duration_s)
            yield message
