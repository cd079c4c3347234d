"""The histogram method's model: a flat k-majority vocabulary."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from waysight.arrays import Descriptors, Floats, Grey, Ints
from waysight.classic.stock_orb import extract, shrink, training_descriptors
from waysight.classic.word_code import within_budget, write_words
from waysight.errors import WaysightError
from waysight.hamming import PARTS
from waysight.histogram.evidence import MAX_THEMES, learn_themes
from waysight.histogram.index import HistogramIndex
from waysight.model import Arrays, FeatureOptions, Model, PhotoReader, Progress, TrainingOptions
from waysight.query import Method
from waysight.search import Index
from waysight.vocabulary import Vocabulary

DEFAULT_WORDS = 512
MIN_WORDS, MAX_WORDS = 32, 32_768
_MIN_FEATURES_PER_WORD = 2
_MAX_ROUNDS = 25


class HistogramModel(Model):
    family = "histogram"
    methods = (Method.HISTOGRAM,)

    def __init__(self, vocabulary: Vocabulary, themes: Floats) -> None:
        self.vocabulary, self.themes = vocabulary, themes

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"centres": self.vocabulary.centres, "themes": self.themes}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        centres = arrays.take("centres", np.uint16, None, PARTS)
        themes = arrays.take("themes", np.float32, None, len(centres))
        if not (MIN_WORDS <= len(centres) <= MAX_WORDS and len(themes) <= MAX_THEMES):
            raise WaysightError("the model is damaged: it has too many or too few words or themes")
        if not (np.abs(themes) <= 1).all():
            raise WaysightError("the model is damaged: its themes are out of range")
        return cls(Vocabulary([len(centres)], centres), themes)

    @classmethod
    def train(cls, photos: Sequence[PhotoReader], options: TrainingOptions, progress: Progress) -> Self:
        size = DEFAULT_WORDS if options.words is None else options.words
        if not MIN_WORDS <= size <= MAX_WORDS:
            raise WaysightError(f"a histogram has {MIN_WORDS} to {MAX_WORDS} words, not {size}")
        random = np.random.default_rng(options.seed)
        batches = training_descriptors(
            photos,
            lambda picture: extract(picture).descriptors,
            _MIN_FEATURES_PER_WORD * size,
            random,
            progress,
        )
        model = cls.from_descriptors(batches, size, random)
        progress(len(batches) + 1, len(batches) + 1)
        return model

    @classmethod
    def from_descriptors(
        cls, batches: Sequence[Descriptors], size: int, random: np.random.Generator, rounds: int = _MAX_ROUNDS
    ) -> Self:
        """Train on one batch a photo."""
        vocabulary = Vocabulary.train(np.vstack(batches), [size], rounds, random)
        return cls(vocabulary, learn_themes([vocabulary.words(batch) for batch in batches], size))

    def encode_features(self, frame: Grey, options: FeatureOptions) -> bytes:
        words = self._words(frame, options.mask)
        return within_budget(
            lambda count: write_words(words[:count], self.vocabulary.size), len(words), options.budget_bytes
        )

    def describe_features(self, frame: Grey) -> tuple[int, bytes]:
        words = self._words(frame)
        return len(words), words.astype("<u2").tobytes()

    def new_index(self) -> Index:
        return HistogramIndex(self.themes)

    def _words(self, frame: Grey, mask: Grey | None = None) -> Ints:
        return self.vocabulary.words(extract(shrink(frame), mask).descriptors)
