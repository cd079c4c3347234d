"""The sets and the training photos, with whatever more than one experiment works out from them."""

from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

import waysight
from benchmarks.sets import grey, load_sets, training_photos
from waysight import Method, Model, TrainingOptions
from waysight.arrays import Descriptors
from waysight.classic.stock_orb import SIDE, extract, shrink
from waysight.frames import fit_frame
from waysight.histogram.model import DEFAULT_WORDS, HistogramModel
from waysight.tree.model import MAX_WORDS

_ROUNDS = 6
"""Of k-majority. `train` runs up to 25, which for the largest vocabularies would take minutes."""


@cache
def orb(path: Path, side: int = SIDE) -> Descriptors:
    return extract(shrink(fit_frame(grey(path)), side)).descriptors


class Corpus:
    """Every vocabulary is trained on `training`, which shares no photo with `sets`."""

    def __init__(self, data_folder: Path) -> None:
        self.sets = load_sets(data_folder)
        self.training = training_photos(data_folder)
        self.histogram_model = cache(self._histogram_model)

    @cached_property
    def deep_tree(self) -> Model:
        """The paper's: depth 6, ten branches a node."""
        options = TrainingOptions(method=Method.TREE, words=MAX_WORDS)
        return waysight.train([partial(grey, path) for path in self.training], options)

    def _histogram_model(self, words: int) -> HistogramModel:
        shipped = waysight.default_model(Method.HISTOGRAM)
        if words == DEFAULT_WORDS and isinstance(shipped, HistogramModel):
            return shipped
        batches = [orb(path) for path in self.training]
        return HistogramModel.from_descriptors(batches, words, np.random.default_rng(0), _ROUNDS)
