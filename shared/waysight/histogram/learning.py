"""Learn how words go together in photos: the themes that evidence ignores, and the code's forecast."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from waysight.arrays import Bytes, Floats, Ints, Shorts
from waysight.classic.word_code import TOLD_APART, WordCode
from waysight.histogram.evidence import root_histogram

MAX_THEMES = 32
MAX_GRADES = 16
_MAX_FACTORS = 16
_MAX_PHOTOS = 1000
_PHOTOS_PER_DIRECTION = 16
"""With fewer, a direction would be one photo's own."""
_LOADING_UNIT, _GAIN_UNIT = 2**10, 2**14
_LEAST_VARIANCE = 0.05


def _sample(bags: Sequence[Ints]) -> list[Ints]:
    filled = [bag for bag in bags if len(bag)]
    return filled[:: -(-len(filled) // _MAX_PHOTOS)]


def _main_directions(rows: Floats, most: int) -> Floats:
    """Right singular vectors times their values, by way of the Gram matrix, which is small for any vocabulary."""
    count = max(min(most, rows.shape[1] // 16, len(rows) // _PHOTOS_PER_DIRECTION), 1)
    mixes = np.linalg.eigh(rows @ rows.T)[1][:, : -count - 1 : -1]
    directions: Floats = mixes.T @ rows
    return directions


def learn_themes(bags: Sequence[Ints], size: int) -> Floats:
    """(theme, word): the main directions of the photos' histograms, orthonormal."""
    rows = np.array([root_histogram(bag, size) for bag in _sample(bags)])
    if len(rows) < _PHOTOS_PER_DIRECTION:
        rows = np.ones((1, size), np.float32)
    themes: Floats = np.clip(np.linalg.qr(_main_directions(rows, MAX_THEMES).T)[0].T, -1, 1)
    return themes.astype(np.float32, order="C")


def learn_code(bags: Sequence[Ints], size: int) -> WordCode:
    """Fit a factor model of the counts. Given the earlier words, a word's expected count is then linear in them."""
    counts = np.array([np.bincount(bag, minlength=size) for bag in _sample(bags)], np.int16)
    # The odds come from photos that the factors have not seen, or they would trust the forecast too much.
    held_out = np.arange(len(counts)) % 4 == 3
    fitted, tallied = counts[~held_out], counts[held_out] if held_out.any() else counts
    told = np.minimum(fitted, TOLD_APART).astype(np.float32)
    means = told.mean(axis=0)
    factors = _main_directions(told - means, _MAX_FACTORS).T / np.sqrt(len(told))
    loadings = factors / (told.var(axis=0) - (factors**2).sum(axis=1) + _LEAST_VARIANCE)[:, None]
    precisions = np.eye(factors.shape[1]) + _sums_before(loadings[:, :, None] * factors[:, None])
    gains = np.linalg.solve(precisions, factors[:, :, None])[:, :, 0]

    loadings, gains = (
        np.clip(np.round(values), -32_767, 32_767).astype(np.int16, order="C")
        for values in (loadings * _LOADING_UNIT, gains * _GAIN_UNIT)
    )

    def foretold(row: Floats) -> Floats:
        return np.einsum("wf,wf->w", gains, _sums_before(loadings * row[:, None]))  # type: ignore[no-any-return]

    bases = np.clip(means * _LOADING_UNIT * _GAIN_UNIT - foretold(means), -(2**30), 2**30)
    forecasts = np.array(
        [bases + foretold(row) for row in np.minimum(tallied, TOLD_APART).astype(np.float32)]
    )
    edges = np.clip(np.quantile(forecasts, np.arange(1, MAX_GRADES) / MAX_GRADES), -(2**30), 2**30)
    tallies = _tally(np.searchsorted(edges, forecasts).ravel(), tallied.ravel())
    return WordCode(bases.astype(np.int32), gains, loadings, edges.astype(np.int32), tallies)


def _sums_before(terms: Floats) -> Floats:
    return np.cumsum(terms, axis=0) - terms


def _tally(grades: NDArray[np.intp], counts: Shorts) -> Bytes:
    """The answers that these counts give, scaled down to a byte so that the coder can still adapt."""
    answers = np.zeros((MAX_GRADES, TOLD_APART + 1, 2))
    for so_far in range(TOLD_APART + 1):
        ends, goes_on = counts == so_far, counts > so_far
        if so_far == TOLD_APART:
            ends, goes_on = counts >= so_far, np.maximum(counts - so_far, 0)
        answers[:, so_far] = np.transpose([np.bincount(grades, said, MAX_GRADES) for said in (ends, goes_on)])
    scaled: Bytes = (
        (answers * 255 / np.maximum(answers.max(axis=2, keepdims=True), 255)).round().astype(np.uint8)
    )
    return scaled
