"""The faiss voting baseline at a city's size, with the list count that makes it fastest."""

import time
from collections.abc import Sequence

import faiss
import numpy as np

from benchmarks.peers.faiss_voting import FEATURES, NEIGHBOURS, PROBED_LISTS, describe
from benchmarks.scale.distractors import Noise
from waysight.arrays import Bytes, Grey
from waysight.clustering import k_majority
from waysight.hamming import nearest, to_blocks

_LIST_COUNTS = (2048, 4096, 8192, 16384, 32768)
_TUNING_QUERIES = 20


def fastest_index(photos: Sequence[Grey], references: int, queries: Sequence[Bytes]) -> faiss.IndexBinaryIVF:
    """Filled with noisy copies of real descriptors, each in the list of its original. Only its speed counts."""
    random = np.random.default_rng(0)
    noise, pool = Noise(random), np.vstack([describe(photo) for photo in photos])
    best, least_s = None, np.inf
    for lists in _LIST_COUNTS:
        centres = k_majority(pool.view(np.uint16), lists, 5, random)
        homes = nearest(pool.view(np.uint16), to_blocks(centres)).astype(np.int64)
        quantiser = faiss.IndexBinaryFlat(256)
        quantiser.add(centres.view(np.uint8))
        index = faiss.IndexBinaryIVF(quantiser, 256, lists)
        index.nprobe = PROBED_LISTS
        for owner in range(references):
            rows = (random.integers(len(pool)) + np.arange(FEATURES)) % len(pool)
            codes, owners, own_lists = pool[rows], np.full(FEATURES, owner), homes[rows]
            codes ^= noise.take(codes.size).reshape(codes.shape)
            index.add_core(FEATURES, *map(faiss.swig_ptr, (codes, owners, own_lists)))
        started = time.process_time()
        for query in queries[:_TUNING_QUERIES]:
            index.search(query, NEIGHBOURS)
        if (taken_s := time.process_time() - started) < least_s:
            best, least_s = index, taken_s
    return best
