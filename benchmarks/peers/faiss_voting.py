"""The strongest ORB baseline known here: every stock descriptor votes through a faiss inverted file."""

from collections.abc import Sequence

import cv2
import faiss
import numpy as np

from waysight.arrays import Bytes, Doubles, Grey
from waysight.frames import fit_frame

FEATURES = 1000
LISTS, PROBED_LISTS = 1024, 8
NEIGHBOURS = 10


def describe(grey: Grey) -> Bytes:
    """(feature, 32): all of it would be sent."""
    descriptors = cv2.ORB.create(FEATURES).detectAndCompute(fit_frame(grey), None)[1]
    return np.empty((0, 32), np.uint8) if descriptors is None else descriptors


def train_lists(batches: Sequence[Bytes]) -> faiss.IndexBinaryIVF:
    """An empty index, with its lists clustered on these descriptors."""
    lists = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(256), 256, LISTS)
    lists.cp.max_points_per_centroid, lists.cp.min_points_per_centroid = 100, 1
    lists.train(np.vstack(batches))
    return lists


class FaissVoting:
    def __init__(self, lists: faiss.IndexBinaryIVF, references: Sequence[Bytes]) -> None:
        self._index = faiss.deserialize_index_binary(faiss.serialize_index_binary(lists))
        self._index.nprobe = PROBED_LISTS
        self._count = len(references)
        owners = np.repeat(np.arange(self._count), [len(batch) for batch in references])
        self._index.add_with_ids(np.vstack(references), owners)

    def votes(self, query: Bytes) -> Doubles:
        """For each reference. A feature gives each owner among its nearest ten (d₁₀ − d)², once."""
        distances, owners = self._index.search(query, NEIGHBOURS)
        found = owners >= 0
        farthest = np.where(found, distances, 0).max(axis=1, keepdims=True)
        repeated = np.tril(owners[:, :, None] == owners[:, None], -1).any(axis=2)
        voting = found & ~repeated
        return np.bincount(owners[voting], (farthest - distances)[voting] ** 2.0, self._count)
