"""Visual words: a complete tree of binary centres. A flat vocabulary is a tree of one level."""

import math
from collections.abc import Sequence

import numpy as np

from waysight.arrays import Descriptors, Ints, UnsignedShorts
from waysight.clustering import k_majority
from waysight.errors import WaysightError
from waysight.hamming import BLOCK, PARTS, nearest_in_blocks, to_blocks
from waysight.simd import kernel


@kernel
def _descend(descriptors: Descriptors, nodes: Ints, blocks: UnsignedShorts, branching: int) -> None:
    span = -(-branching // BLOCK)
    for row in range(len(descriptors)):
        first = nodes[row] * span
        nodes[row] = nodes[row] * branching + nearest_in_blocks(descriptors, row, blocks, first, first + span)


class Vocabulary:
    def __init__(self, branching: Sequence[int], centres: Descriptors) -> None:
        """`centres` holds the levels end to end. Node n's children are numbered from n × branching."""
        sizes = [math.prod(branching[: depth + 1]) for depth in range(len(branching))]
        if not sizes or min(branching) < 1 or centres.shape != (sum(sizes), PARTS):
            raise WaysightError("the vocabulary's centres do not fill its tree")
        self.branching = tuple(branching)
        self.centres = centres
        self.size = sizes[-1]
        levels = np.split(centres, np.cumsum(sizes)[:-1])
        self._blocks = [to_blocks(level, children) for level, children in zip(levels, branching, strict=True)]

    def words(self, descriptors: Descriptors) -> Ints:
        """The leaf that each descriptor reaches by taking the nearest child at every level."""
        nodes = np.zeros(len(descriptors), np.int32)
        for blocks, children in zip(self._blocks, self.branching, strict=True):
            _descend(descriptors, nodes, blocks, children)
        return nodes

    @classmethod
    def train(
        cls, descriptors: Descriptors, branching: Sequence[int], rounds: int, random: np.random.Generator
    ) -> "Vocabulary":
        """Cluster, then cluster each cluster, with k-majority."""
        levels = [descriptors[:1]]
        nodes = np.zeros(len(descriptors), np.int32)
        for children in branching:
            parents = levels[-1]
            ends = np.cumsum(np.bincount(nodes, minlength=len(parents)))
            grouped = descriptors[np.argsort(nodes, kind="stable")]
            level = np.repeat(parents, children, axis=0)
            for parent in np.unique(nodes):
                members = grouped[ends[parent - 1] if parent else 0 : ends[parent]]
                level[parent * children : (parent + 1) * children] = k_majority(
                    members, children, rounds, random
                )
            _descend(descriptors, nodes, to_blocks(level, children), children)
            levels.append(level)
        return cls(branching, np.vstack(levels[1:]))
