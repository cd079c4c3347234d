"""`replay` and `report` on a recording of one minute and of ten: `python -m benchmarks.edge_replay`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.packs import street_pack
from waysight_edge.pictures import to_jpeg
from waysight_edge.sensors.base import Motion
from waysight_edge.trials.recording import (
    Answer,
    Crossing,
    Header,
    Named,
    Shot,
    Tap,
    entry_bytes,
    opening_bytes,
)
from waysight_io.street import Drive, Street

DRIVE = Drive(Street())
FPS = 10
LAP_FRAMES = round(DRIVE.street.length_m / DRIVE.speed_mps * FPS)


def entries(minutes, film):
    """As a drive round the generated street would leave them, with a tap at each enrolled shop."""
    visited = None
    for tick in range(minutes * 60 * FPS):
        time_s = tick / FPS
        gravity = [(time_s - step / 100, 0.05, 1, 0) for step in reversed(range(10))]
        yield Shot(time_s, film[tick % LAP_FRAMES], Motion(DRIVE.fix(time_s), DRIVE.speed_mps, 90), gravity)
        shop = DRIVE.street.shop_at(DRIVE.along_m(time_s))
        place = Named(shop.id, shop.name) if shop.enrolled else None
        if tick % 3 == 0:
            yield Answer(time_s, 0.02, 2990, *(("match", shop.id, 100) if place else ["weak_evidence"]))
        if place != visited:
            yield Crossing(time_s, "enter" if place else "leave", place or visited, time_s)
            yield Tap(time_s, "right", place or visited)
            visited = place


def cost(*arguments):
    command = [sys.executable, "-m", "waysight_edge", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{usage.ru_utime + usage.ru_stime:6.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e6:4.0f} MB"


def prepare(folder):
    street_pack(folder / "street.pack", DRIVE.street)
    film = [to_jpeg(DRIVE.frame(tick / FPS), 88) for tick in range(LAP_FRAMES)]
    header = Header(device="van", started_unix_s=1.8e9, clock_trusted=True, settings={"profile": "vehicle"})
    for minutes in (1, 10):
        with (folder / f"{minutes}.wsr").open("wb") as file:
            file.write(opening_bytes(header))
            file.writelines(map(entry_bytes, entries(minutes, film)))


def main():
    with tempfile.TemporaryDirectory() as name:
        # In another process, because a child's peak memory starts at its parent's.
        subprocess.run([sys.executable, "-m", __spec__.name, name], check=True)
        folder = Path(name)
        for minutes in (1, 10):
            path, page = folder / f"{minutes}.wsr", folder / f"{minutes}.html"
            print(f"{minutes} min, {path.stat().st_size / 1e6:.0f} MB")
            print(
                f"  replay --pack --report {cost('replay', path, '--pack', folder / 'street.pack', '--report', page)}"
            )
            print(
                f"  report                 {cost('report', path)}, a page of {page.stat().st_size / 1e3:.0f} kB"
            )


if __name__ == "__main__":
    prepare(Path(sys.argv[1])) if sys.argv[1:] else main()
