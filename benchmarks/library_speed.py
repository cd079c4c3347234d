"""The library beside OpenCV and faiss, on one thread. `--avx2` forbids numba anything newer."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import faiss
import numpy as np

import waysight
from benchmarks.peers import faiss_voting
from benchmarks.sets import DATA_FOLDER, grey, load_set, training_photos
from benchmarks.timing import print_header, print_row, side_by_side
from waysight import Capture, Place, Recognizer
from waysight.arrays import Bytes, Grey
from waysight.clustering import k_majority
from waysight.hamming import nearest, to_blocks

_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,+sse4.2",
}
_FRAMES, _CLUSTERS, _ROUNDS = 60, 512, 5


def compare(
    title: str, ours: Callable[..., object], peer: Callable[..., object], inputs: Sequence[object]
) -> None:
    compare_jobs(title, lambda: list(map(ours, inputs)), lambda: list(map(peer, inputs)), len(inputs))


def compare_jobs(
    title: str, ours: Callable[[], object], peer: Callable[[], object], count: int, rounds: int = 5
) -> None:
    ours_s, peer_s = side_by_side([ours, peer], rounds)
    print_row(
        title, f"{1000 * ours_s / count:.3f}", f"{1000 * peer_s / count:.3f}", f"{peer_s / ours_s:.1f}×"
    )


def encoding(photos: Sequence[Grey]) -> None:
    orb = cv2.ORB.create(500)

    def stock(frame: Grey) -> object:
        if frame.shape[1] > 640:
            frame = cv2.resize(frame, (640, 360), interpolation=cv2.INTER_AREA)
        return orb.detectAndCompute(frame, None)

    for size in ((640, 480), (320, 240), (1920, 1080)):
        frames = [cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC) for photo in photos]
        compare(f"Frame to payload, {size[0]}×{size[1]}", waysight.encode, stock, frames)


def nearest_words(descriptors: Bytes) -> None:
    asked = descriptors[-500:]
    for words in (512, 4096, 32_768):
        peer, blocks = faiss.IndexBinaryFlat(256), to_blocks(descriptors[:words].view(np.uint16))
        peer.add(descriptors[:words])
        compare(
            f"Nearest of {words:,} words, 500 features",
            lambda rows, blocks=blocks: nearest(rows.view(np.uint16), blocks),
            partial(peer.search, k=1),
            [asked] * 10,
        )


def clustering(descriptors: Bytes) -> None:
    million = np.resize(descriptors, (1_000_000, 32))
    unpacked = np.unpackbits(million, axis=1).astype(np.float32)
    compare_jobs(
        f"Clustering a million descriptors, K = {_CLUSTERS}, {_ROUNDS} rounds",
        lambda: k_majority(million.view(np.uint16), _CLUSTERS, _ROUNDS, np.random.default_rng(0)),
        lambda: faiss.Kmeans(256, _CLUSTERS, niter=_ROUNDS, max_points_per_centroid=len(million)).train(
            unpacked
        ),
        count=1,
        rounds=1,
    )


def street_queries(data_folder: Path) -> None:
    streets, recognizer = load_set(data_folder, "streets"), Recognizer()
    for number, reference in enumerate(streets.references):
        recognizer.set_place(Place(reference.place, position=reference.position))
        recognizer.add_reference(number, reference.place, waysight.describe(grey(reference.path)))
    described = [faiss_voting.describe(grey(reference.path)) for reference in streets.references]
    peer = faiss_voting.FaissVoting(faiss_voting.train_lists(described), described)
    queries = streets.queries[::5]
    theirs = [faiss_voting.describe(grey(query.path)) for query in queries]
    for title, gps in (("no GPS", False), ("with GPS", True)):
        ours = [waysight.encode(grey(q.path), Capture(fix=q.fix if gps else None)) for q in queries]
        compare_jobs(
            f"A query on `streets`, {title}",
            lambda ours=ours: list(map(recognizer.recognize, ours)),
            lambda: list(map(peer.votes, theirs)),
            len(queries),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA_FOLDER, help="holds sets/ and training/")
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--only", choices=["encoding", "words", "clustering", "queries"])
    options = parser.parse_args()
    if options.avx2 and not _AVX2.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **_AVX2})
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)
    print_header("Path", "Waysight, ms", "Peer, ms", "Ratio")
    if options.only in (None, "encoding"):
        paths = [query.path for query in load_set(options.data, "buildings").queries]
        encoding([grey(path) for path in paths[:_FRAMES]])
    if options.only in (None, "words", "clustering"):
        descriptors = np.vstack([faiss_voting.describe(grey(path)) for path in training_photos(options.data)])
        if options.only != "clustering":
            nearest_words(descriptors)
        if options.only != "words":
            clustering(descriptors)
    if options.only in (None, "queries"):
        street_queries(options.data)


if __name__ == "__main__":
    main()
