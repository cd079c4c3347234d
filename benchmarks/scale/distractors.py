"""References with no photo, made of real features: four strips of four training photos, with bits flipped."""

from collections.abc import Sequence

import numpy as np

import waysight
from waysight import Method
from waysight.arrays import Bytes, Grey
from waysight.encoding import described_features
from waysight.hamming import BLOCK, PARTS
from waysight.signature.features import Reference, X

STRIPS = 4
_NOISE_BYTES = 1 << 22
_TREE_ROW, _TREE_COLUMN = 12, 8
"""A feature's bytes in a tree description, and which of them is its x."""


class Noise:
    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._pool = np.bitwise_and.reduce(random.integers(256, size=(3, _NOISE_BYTES), dtype=np.uint8))

    def take(self, size: int) -> Bytes:
        """Bytes with one bit in eight set."""
        start = 4 * self._random.integers((_NOISE_BYTES - size) // 4)
        return self._pool[start : start + size]


class Distractors:
    def __init__(self, photos: Sequence[Grey]) -> None:
        self.restart()
        self._headers: dict[Method, bytes] = {}
        index = waysight.default_model().new_index()
        self._signature = [_by_x(index.read(features)) for features in self._fullest(photos, Method.DEFAULT)]
        self._tree = [
            np.frombuffer(f, np.uint8).reshape(-1, _TREE_ROW) for f in self._fullest(photos, Method.TREE)
        ]
        self._tree = [table[np.argsort(table[:, _TREE_COLUMN])] for table in self._tree]

    def restart(self) -> None:
        """Give the same series again."""
        self._random = np.random.default_rng(0)
        self._noise = Noise(self._random)

    def describe(self, method: Method) -> bytes:
        return self._for_default() if method == Method.DEFAULT else self._for_tree()

    def _for_default(self) -> bytes:
        donors = [self._signature[n] for n in self._random.integers(len(self._signature), size=STRIPS)]
        count = len(donors[0].words)
        strips = [
            (donor, slice(n * count // STRIPS, (n + 1) * count // STRIPS)) for n, donor in enumerate(donors)
        ]
        blocks = np.concatenate([donor.blocks[at.start // BLOCK : at.stop // BLOCK] for donor, at in strips])
        blocks ^= self._noise.take(blocks.nbytes).view(np.uint16).reshape(blocks.shape)
        signatures = np.concatenate([donor.signatures[at] for donor, at in strips])
        signatures ^= self._noise.take(signatures.nbytes).view(np.uint32)
        poses = np.hstack([donor.poses[:, at] for donor, at in strips])
        words = np.concatenate([donor.words[at] for donor, at in strips])
        return (
            self._headers[Method.DEFAULT]
            + Reference(blocks, poses, words, signatures, donors[0].size).to_bytes()
        )

    def _for_tree(self) -> bytes:
        donors = (self._tree[n] for n in self._random.integers(len(self._tree), size=STRIPS))
        strips = [
            t[n * len(t) // STRIPS : (n + 1) * len(t) // STRIPS].tobytes() for n, t in enumerate(donors)
        ]
        return self._headers[Method.TREE] + b"".join(strips)

    def _fullest(self, photos: Sequence[Grey], method: Method) -> list[memoryview]:
        """Of the photos with at least as many features as the median one, cut to that many."""
        model = waysight.default_model(method)
        descriptions = sorted((waysight.describe(photo, model) for photo in photos), key=len)
        usual = descriptions[len(descriptions) // 2]
        size = len(described_features(usual, model))
        self._headers[method] = usual[:-size]
        return [described_features(found, model)[:size] for found in descriptions if len(found) >= len(usual)]


def _by_x(reference: Reference) -> Reference:
    order = np.argsort(reference.poses[X], kind="stable")
    descriptors = reference.blocks.transpose(0, 2, 1).reshape(-1, PARTS)[order]
    blocks = np.ascontiguousarray(descriptors.reshape(-1, BLOCK, PARTS).transpose(0, 2, 1))
    return Reference(
        blocks, reference.poses[:, order], reference.words[order], reference.signatures[order], reference.size
    )
