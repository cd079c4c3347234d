"""Learn the default method's tests, words and signature thresholds."""

import math
from collections.abc import Sequence

import numpy as np

from waysight.errors import WaysightError
from waysight.frames import fit_frame
from waysight.model import PhotoReader, Progress, TrainingOptions
from waysight.orb.binary_tests import run_tests
from waysight.orb.learning import learn_tests, patch_pairs
from waysight.signature.features import reference_patches
from waysight.signature.quantiser import Quantiser
from waysight.vocabulary import Vocabulary

DEFAULT_WORDS = 8192
MIN_WORDS, MAX_WORDS = 32, 32_768
MAX_PHOTOS = 2000
"""A larger collection is sampled: more photos no longer improve the model."""
_SIDE = 512
"""The size of a query's finest level."""
_PAIRS_PER_PHOTO = 400
_MIN_VIEWS = 100
_MIN_PAIRS = 1000
_FEATURES_WANTED = 900_000
_MIN_FEATURES_PER_WORD = 4
_ROUNDS = 12


def _two_levels(words: int) -> tuple[int, int]:
    if not MIN_WORDS <= words <= MAX_WORDS or words & words - 1:
        raise WaysightError(f"the number of words must be a power of two from {MIN_WORDS} to {MAX_WORDS}")
    leaves = 2 ** int(math.log2(words) // 2 - 1)
    return words // leaves, leaves


def train_quantiser(photos: Sequence[PhotoReader], options: TrainingOptions, progress: Progress) -> Quantiser:
    words = DEFAULT_WORDS if options.words is None else options.words
    branching = _two_levels(words)
    random = np.random.default_rng(options.seed)
    photos = [photos[index] for index in np.sort(random.permutation(len(photos))[:MAX_PHOTOS])]
    steps = 2 * len(photos) + 1

    pairs = []
    for done, read in enumerate(photos):
        frame = fit_frame(read(), _SIDE)
        pairs += [patch_pairs(frame, _PAIRS_PER_PHOTO, random) for _ in range(-(-_MIN_VIEWS // len(photos)))]
        progress(done + 1, steps)
    first, second = (np.vstack(side) for side in zip(*pairs, strict=True))
    if len(first) < _MIN_PAIRS:
        raise WaysightError("these photos have too little detail to train on")
    tests = learn_tests(first, second, random)

    upright = min(_FEATURES_WANTED // len(photos), 2000)
    batches = []
    for done, read in enumerate(photos, len(photos)):
        scene, corners, angles = reference_patches(fit_frame(read(), _SIDE), upright, upright // 3)
        batches.append(scene.responses(corners, angles, tests))
        progress(done + 1, steps)
    responses = np.vstack(batches)
    if len(responses) < _MIN_FEATURES_PER_WORD * words:
        raise WaysightError(
            f"{len(responses)} features are too few for {words} words; add photos or ask for fewer words"
        )

    descriptors = run_tests(responses, tests.weights)
    vocabulary = Vocabulary.train(descriptors, branching, _ROUNDS, random)
    assigned = vocabulary.words(descriptors)
    sums = np.stack([np.bincount(assigned, column, words) for column in responses.T], axis=1)
    means = np.round(sums / np.maximum(np.bincount(assigned, minlength=words), 1)[:, None]).astype(np.int8)
    spread = round(float(np.abs(responses - means[assigned]).mean()))
    progress(steps, steps)
    return Quantiser(tests, vocabulary, means, spread)
