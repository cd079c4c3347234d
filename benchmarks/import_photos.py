"""Importing 12-megapixel photos, against only decoding them with `cv2.imread`.

    python -m benchmarks.import_photos [PHOTO_FOLDER] [--count N]

Each test photo is a mosaic of the folder's photos (of generated shop fronts, with no folder) at their own
resolution, with sensor noise, so that it has as much detail to decode as a phone's.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from waysight_io.sources import photos_under
from waysight_io.street.facade import paint_facade

WIDTH, HEIGHT, TILES = 4032, 3024, 6
PHOTOS_A_PLACE = 5


def make_photos(folder: Path, count: int, samples: Path | None) -> list[Path]:
    chance = np.random.default_rng(0)
    if samples:
        tiles = [cv2.imread(str(path)) for path in photos_under(samples)[:100]]
    else:
        tiles = [cv2.cvtColor(paint_facade(f"Shop {n}", n), cv2.COLOR_GRAY2BGR) for n in range(40)]
    tiles = [cv2.resize(tile, (WIDTH // TILES, HEIGHT // TILES)) for tile in tiles if tile is not None]
    noise = chance.integers(0, 6, (HEIGHT, WIDTH, 3), dtype=np.uint8)
    paths = [folder / f"place-{number // PHOTOS_A_PLACE}" / f"{number}.jpg" for number in range(count)]
    for path in paths:
        picks = chance.integers(len(tiles), size=(TILES, TILES))
        mosaic = cv2.vconcat([cv2.hconcat([tiles[pick] for pick in row]) for row in picks])
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), cv2.add(mosaic, noise), [cv2.IMWRITE_JPEG_QUALITY, 90])
    return paths


def timed(*command: object) -> tuple[float, float]:
    """The wall and CPU seconds of a whole Python process, start-up included."""
    before, started_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    wall_s, after = time.perf_counter() - started_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("samples", nargs="?", type=Path)
    parser.add_argument("--count", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        paths = make_photos(scratch / "photos", arguments.count, arguments.samples)
        print(f"{len(paths)} photos of {np.mean([path.stat().st_size for path in paths]) / 1e6:.1f} MB")
        timed("-m", "waysight_hub", "import", paths[0], "--data", scratch / "warm-up")
        decoding = timed("-c", "import cv2, sys\nfor path in sys.argv[1:]: cv2.imread(path)", *paths)
        importing = timed("-m", "waysight_hub", "import", scratch / "photos", "--data", scratch / "data")
    for what, decode_s, import_s in zip(("wall", "CPU"), decoding, importing, strict=True):
        print(
            f"{what:4}  cv2.imread {decode_s:5.1f} s   import {import_s:5.1f} s   ratio {import_s / decode_s:.2f}"
        )
    sys.exit(importing[0] > decoding[0])


if __name__ == "__main__":
    main()
