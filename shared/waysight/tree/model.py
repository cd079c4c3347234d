"""The model of the `tree`, `fgcc` and `gagcc` methods: one vocabulary tree for both ways of steering."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from waysight.arrays import Descriptors, Grey
from waysight.classic.stock_orb import extract, shrink, training_descriptors
from waysight.classic.word_code import within_budget
from waysight.errors import WaysightError
from waysight.hamming import PARTS
from waysight.model import Arrays, FeatureOptions, Model, PhotoReader, Progress, TrainingOptions
from waysight.query import Method
from waysight.search import Index
from waysight.tree.codec import View, poses_of, write_body, write_description
from waysight.tree.consistency import Constraint
from waysight.tree.index import TreeIndex
from waysight.vocabulary import Vocabulary

DEFAULT_WORDS = 10_000
_BRANCHES, _MAX_DEPTH = 10, 6
MIN_WORDS, MAX_WORDS = 32, _BRANCHES**_MAX_DEPTH
_MAX_WORDS_PER_FEATURE = 2
"""A deep tree may have leaves that no training feature reached. They only repeat their siblings."""
_MAX_ROUNDS = 15


def _branching(words: int) -> list[int]:
    """Ten branches a node, and at the root just enough to reach `words` leaves."""
    if not MIN_WORDS <= words <= MAX_WORDS:
        raise WaysightError(f"a tree has {MIN_WORDS} to {MAX_WORDS} words, not {words}")
    below = [_BRANCHES] * (len(str(words - 1)) - 1)
    return [-(-words // math.prod(below)), *below]


def _steered_both_ways(picture: Grey) -> Descriptors:
    return np.vstack([extract(picture).descriptors, extract(picture, roll_deg=0.0).descriptors])


class TreeModel(Model):
    family = "tree"
    methods = (Method.TREE, Method.FGCC, Method.GAGCC)

    def __init__(self, vocabulary: Vocabulary, constraint: Constraint | None = None) -> None:
        """Only the search uses `constraint`, so the file does not hold it."""
        self.vocabulary, self.constraint = vocabulary, constraint or Constraint()

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"branches": np.array(self.vocabulary.branching, np.int32), "centres": self.vocabulary.centres}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        branching = arrays.take("branches", np.int32, None)
        if len(branching) > _MAX_DEPTH or branching.min() < 2 or branching.max() > _BRANCHES:
            raise WaysightError("the model is damaged: its tree has an impossible shape")
        return cls(Vocabulary(branching.tolist(), arrays.take("centres", np.uint16, None, PARTS)))

    @classmethod
    def train(cls, photos: Sequence[PhotoReader], options: TrainingOptions, progress: Progress) -> Self:
        branching = _branching(DEFAULT_WORDS if options.words is None else options.words)
        random = np.random.default_rng(options.seed)
        least = math.prod(branching) // _MAX_WORDS_PER_FEATURE
        batches = training_descriptors(photos, _steered_both_ways, least, random, progress)
        vocabulary = Vocabulary.train(np.vstack(batches), branching, _MAX_ROUNDS, random)
        progress(len(batches) + 1, len(batches) + 1)
        return cls(vocabulary)

    def encode_features(self, frame: Grey, options: FeatureOptions) -> bytes:
        steering_deg = options.roll_deg if options.method == Method.GAGCC else None
        features = extract(shrink(frame), options.mask, steering_deg)
        words, poses = self.vocabulary.words(features.descriptors), poses_of(features, options.roll_deg)
        return within_budget(
            lambda count: write_body(View.of(words[:count], poses[:count]), self.vocabulary.size),
            len(words),
            options.budget_bytes,
        )

    def describe_features(self, frame: Grey) -> tuple[int, bytes]:
        picture = shrink(frame)
        own, upright = extract(picture), extract(picture, roll_deg=0.0)
        own_words, upright_words = (self.vocabulary.words(way.descriptors) for way in (own, upright))
        return len(own_words), write_description(own_words, upright_words, poses_of(own))

    def new_index(self) -> Index[Any]:
        return TreeIndex(self.vocabulary.branching, self.constraint)
