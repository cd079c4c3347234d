"""Run every benchmark behind docs/figures.md, one at a time: `python -m benchmarks [NAME...]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.sets import DATA_FOLDER


def commands(scratch: Path) -> list[list[str | Path]]:
    pack = scratch / "sample.pack"
    return [
        ["library_speed"],
        ["library_speed", "--avx2"],
        ["hub_latency", DATA_FOLDER],
        ["hub_commands"],
        ["import_photos", DATA_FOLDER / "training"],
        ["console_pages"],
        ["scale", "--pack", pack],
        ["hub_workers", DATA_FOLDER],
        ["rolled_queries"],
        ["look_alikes"],
        ["edge_drive"],
        ["edge_roll", DATA_FOLDER / "files/drive/motion.csv"],
        ["edge_replay"],
        ["edge_resources"],
        ["edge_resources", "--memory"],
        ["edge_resources", "--pack", pack],
        ["edge_kills"],
        ["arm_cycles"],
        ["papers", "--docs", scratch],
    ]


def main(names: list[str]) -> str | None:
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        every = commands(Path(scratch))
        known = dict.fromkeys(str(name) for name, *_ in every)
        if not known.keys() >= set(names):
            return f"choose from: {' '.join(known)}"
        for name, *arguments in every:
            if not names or name in names:
                print("\n##", name, *arguments, flush=True)
                if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
                    failed.append(str(name))
    return f"failed or fell short: {' '.join(failed)}" if failed else None


sys.exit(main(sys.argv[1:]))
