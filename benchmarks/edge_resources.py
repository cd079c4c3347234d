"""The daemon's CPU and memory: `python -m benchmarks.edge_resources [cpu|memory]`.

The daemon runs in a process of its own against mosquitto and a hub. For CPU, its camera hands out
frames that were drawn beforehand: drawing the street would swell the cost of a changing scene.
"""

import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from waysight_edge.daemon.loop import Daemon
from waysight_edge.sensors.base import Frame, sleep_until
from waysight_edge.sensors.rig import Rig
from waysight_edge.settings_file import load_settings
from waysight_io.street import Drive, Street
from waysight_io.street.drive import with_sensor_noise

SETTLING_S, MEASURING_S = 10, 30
FRAMES = 100_000


class FilmRig(Rig):
    def __init__(self, settings):
        super().__init__(settings)
        drive, chance = Drive(Street()), random.Random(0)
        if settings.simulation.speed_mps:
            film = [drive.frame(tick / 10) for tick in range(280)]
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


def megabytes(field):
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def measure(what, config):
    settings = load_settings(Path(config))
    daemon, stop = Daemon(settings, (FilmRig if what == "cpu" else Rig)(settings)), threading.Event()

    def watch_cpu():
        time.sleep(SETTLING_S)
        start_s = time.process_time()
        time.sleep(MEASURING_S)
        print((time.process_time() - start_s) / MEASURING_S)
        stop.set()

    def watch_memory():
        for mark in range(FRAMES // 10, FRAMES + 1, FRAMES // 10):
            while daemon.camera.taken_count < mark:
                time.sleep(0.5)
            print(f"{mark:>7} frames: {megabytes('VmRSS'):.1f} MB resident", flush=True)
        print(f"peak: {megabytes('VmHWM'):.1f} MB")
        stop.set()

    threading.Thread(target=watch_cpu if what == "cpu" else watch_memory, daemon=True).start()
    daemon.run(stop)


def main(wanted):
    # Late, so that the measured process carries none of the hub.
    from tests.support.site import Site
    from waysight_hub.demo import enrol_street

    def in_new_process(what, **settings):
        site.observer.messages.clear()
        command = [sys.executable, "-m", __spec__.name, "measure", what, site.settings(**settings)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    with tempfile.TemporaryDirectory() as name:
        enrol_street(Street(), catalogue := Path(name, "catalogue"))
        with Site(Path(name), catalogue, quiet=True) as site:
            site.start_hub()
            for profile in ("vehicle", "kiosk") if "cpu" in wanted else ():
                changing, still = (
                    float(in_new_process("cpu", profile=profile, simulation={"speed_mps": speed}))
                    for speed in (6, 0)
                )
                print(
                    f"{profile}: {changing:.2%} of a core changing, {still:.3%} still: ratio {still / changing:.3f}"
                )
            if "memory" in wanted:
                report = in_new_process(
                    "memory",
                    camera={"source": "simulated", "fps": 500},
                    simulation={"speed_mps": 60},
                    frames={"min_interval_s": 0.05},
                )
                print(f"{report}{len(site.observer.payloads('/query'))} queries")


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(*sys.argv[2:])
    else:
        main(sys.argv[1:] or ["cpu", "memory"])
