"""Repeat the papers' experiments, and write their tables and plots into the docs."""

import argparse
import sys
import time
from pathlib import Path

import cv2
import faiss

from benchmarks.papers import budgets, histograms, speed, trees, verdicts
from benchmarks.papers.corpus import Corpus
from benchmarks.papers.report import publish
from benchmarks.sets import DATA_FOLDER
from waysight_io.terminal import run_app

EXPERIMENTS = {
    "compression": histograms.compression,
    "words": histograms.words,
    "image-size": histograms.image_size,
    "references": histograms.references,
    "sift": histograms.sift,
    "trees": trees.trees,
    "radius": trees.radius,
    "angle": trees.angle,
    "verdicts": verdicts.verdicts,
    "speed": speed.speed,
    "budget": budgets.budget,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument(
        "data_folder", type=Path, nargs="?", default=DATA_FOLDER, help="holds sets/ and training/"
    )
    parser.add_argument("--only", action="append", choices=EXPERIMENTS, help="may be repeated")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[2] / "docs")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)
    corpus = Corpus(arguments.data_folder)
    shortfalls = []
    for name in arguments.only or EXPERIMENTS:
        started_s = time.process_time()
        outcome = EXPERIMENTS[name](corpus)
        print(f"{name}\n\n{publish(name, outcome, arguments.docs)}\n", flush=True)
        print(f"{name} took {time.process_time() - started_s:.0f} s of CPU", file=sys.stderr)
        shortfalls += outcome.shortfalls
    sys.exit("\n".join(shortfalls) or None)


if __name__ == "__main__":
    run_app(main)
