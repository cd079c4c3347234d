"""The histogram method's model: a flat k-majority vocabulary."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from waysight.arrays import Descriptors, Floats, Grey, Ints
from waysight.classic.stock_orb import extract, shrink, training_descriptors
from waysight.classic.word_code import TOLD_APART, WordCode, within_budget
from waysight.errors import WaysightError
from waysight.hamming import PARTS
from waysight.histogram.index import HistogramIndex
from waysight.histogram.learning import MAX_GRADES, MAX_THEMES, learn_code, learn_themes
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

    def __init__(self, vocabulary: Vocabulary, code: WordCode, themes: Floats) -> None:
        self.vocabulary, self.code, self.themes = vocabulary, code, themes

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"centres": self.vocabulary.centres, "themes": self.themes, **self.code._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        centres = arrays.take("centres", np.uint16, None, PARTS)
        themes = arrays.take("themes", np.float32, None, len(centres))
        if not (MIN_WORDS <= len(centres) <= MAX_WORDS and len(themes) <= MAX_THEMES):
            raise WaysightError("the model is damaged: it has too many or too few words or themes")
        if not (np.abs(themes) <= 1).all():
            raise WaysightError("the model is damaged: its themes are out of range")
        gains = arrays.take("gains", np.int16, len(centres), None)
        code = WordCode(
            arrays.take("bases", np.int32, len(centres)),
            gains,
            arrays.take("loadings", np.int16, *gains.shape),
            arrays.take("edges", np.int32, MAX_GRADES - 1),
            arrays.take("tallies", np.uint8, MAX_GRADES, TOLD_APART + 1, 2),
        )
        return cls(Vocabulary([len(centres)], centres), code, themes)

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
        bags = [vocabulary.words(batch) for batch in batches]
        return cls(vocabulary, learn_code(bags, size), learn_themes(bags, size))

    def encode_features(self, frame: Grey, options: FeatureOptions) -> bytes:
        words = self._words(frame, options.mask)
        return within_budget(lambda count: self.code.write(words[:count]), len(words), options.budget_bytes)

    def describe_features(self, frame: Grey) -> tuple[int, bytes]:
        words = self._words(frame)
        return len(words), words.astype("<u2").tobytes()

    def new_index(self) -> Index[Any]:
        return HistogramIndex(self.code, self.themes)

    def _words(self, frame: Grey, mask: Grey | None = None) -> Ints:
        return self.vocabulary.words(extract(shrink(frame), mask).descriptors)
