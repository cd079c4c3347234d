"""The daemon's CPU or memory: `python -m benchmarks.edge_resources [--memory | --pack FILE]`.

The daemon runs in a process of its own. Its camera hands out frames that were drawn beforehand:
drawing the street would swell the cost of a changing scene.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path

from waysight.geo import Fix
from waysight_edge.daemon.loop import Daemon
from waysight_edge.sensors.base import Frame, Locator, Motion, sleep_until
from waysight_edge.sensors.rig import Rig
from waysight_edge.settings_file import load_settings
from waysight_io.street import Drive, Street
from waysight_io.street.drive import with_sensor_noise

SETTLING_S, MEASURING_S = 6, 15
FRAMES = {"memory": 100_000, "pack": 5_000}
RUSHING = {"camera": {"source": "simulated", "fps": 1000}, "simulation": {"speed_mps": 60}}


class FilmRig(Rig):
    def __init__(self, settings, frames_a_second):
        super().__init__(settings)
        drive, chance = Drive(Street()), random.Random(0)
        if settings.simulation.speed_mps:
            film = [drive.frame(tick / frames_a_second) for tick in range(28 * frames_a_second)]
        else:
            film = [with_sensor_noise(drive.frame(1.2), chance) for _ in range(3)]
        self._film = itertools.cycle(film)

    def open_camera(self):
        return self

    def read(self, not_before_s):
        sleep_until(not_before_s)
        return Frame(next(self._film), time.monotonic())

    def close(self):
        pass


class RoamingLocator(Locator):
    """Jumps about a pack's places, and has no fix for one frame in five, so that all of it is used."""

    def __init__(self, pack):
        with zipfile.ZipFile(pack) as archive:
            places = [packed["place"] for packed in json.loads(archive.read("pack.json"))["places"]]
        self._fixes = [Fix(**place["position"]) for place in places if place["position"]]
        self._chance = random.Random(0)

    def motion_at(self, time_s):
        return (
            Motion(self._chance.choice(self._fixes), 60)
            if self._fixes and self._chance.random() < 0.8
            else None
        )


def megabytes(field):
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def measure(what, config):
    settings = load_settings(Path(config))
    # The film is in the daemon's memory, so a short one is used when that is measured.
    rig = FilmRig(settings, frames_a_second=10 if what == "cpu" else 1)
    if what == "pack":
        rig.locator = RoamingLocator(settings.pack.path)
    daemon, stop = Daemon(settings, rig), threading.Event()

    def wait_for_frames(count):
        while daemon.camera.taken_count < count:
            time.sleep(0.5)

    def watch_cpu():
        wait_for_frames(1)
        time.sleep(SETTLING_S)
        start_s = time.process_time()
        time.sleep(MEASURING_S)
        print((time.process_time() - start_s) / MEASURING_S)

    def watch_memory():
        wait_for_frames(1)
        while what == "pack":
            health = json.loads((settings.runtime_dir / "health.json").read_text())
            if health["answered_by"]:
                break
            if health["status"] == "fault":
                return print(health["problems"])
            time.sleep(0.5)
        first = daemon.camera.taken_count
        for mark in range(FRAMES[what] // 10, FRAMES[what] + 1, FRAMES[what] // 10):
            wait_for_frames(first + mark)
            print(
                f"{mark:>7} frames: {megabytes('VmRSS'):.1f} MB resident, {megabytes('RssAnon'):.1f} MB not from files"
            )
        return print(f"peak: {megabytes('VmHWM'):.1f} MB")

    def watch():
        try:
            (watch_cpu if what == "cpu" else watch_memory)()
        finally:
            stop.set()

    threading.Thread(target=watch, daemon=True).start()
    daemon.run(stop)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--memory", action="store_true", help="memory over 100,000 frames; takes two minutes or more"
    )
    parser.add_argument("--pack", type=Path, help="memory with no broker, from indexing this pack onwards")
    options = parser.parse_args()
    # Late, so that the measured process carries none of the hub.
    import waysight
    from tests.support.site import Site
    from waysight_hub.demo import enrol_street

    def in_new_process(what, **settings):
        command = [sys.executable, "-m", __spec__.name, "measure", what, site.settings(**settings)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    waysight.compile_kernels()  # as the installer does
    with tempfile.TemporaryDirectory() as name:
        enrol_street(Street(), catalogue := Path(name, "catalogue"))
        with Site(Path(name), catalogue, quiet=True) as site:
            if options.pack:
                pack = {"file": str(options.pack.resolve()), "use": "always"}
                print(
                    in_new_process(
                        "pack", broker=None, pack=pack, frames={"min_interval_s": 0.01}, **RUSHING
                    ),
                    end="",
                )
                return
            site.start_hub()
            if options.memory:
                report = in_new_process(
                    "memory", frames={"min_interval_s": 0.05}, data={"daily_mb": 1e6}, **RUSHING
                )
                print(f"{report}{len(site.observer.payloads('/query'))} queries")
                return
            for profile in ("vehicle", "kiosk"):
                changing, still = (
                    float(in_new_process("cpu", profile=profile, simulation={"speed_mps": speed}))
                    for speed in (6, 0)
                )
                print(
                    f"{profile}: {changing:.2%} of a core changing, {still:.3%} still: ratio {still / changing:.3f}"
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(*sys.argv[2:])
    else:
        main()
