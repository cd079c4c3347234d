"""The experiments of Fornaciari et al.: Table I and figures 4 to 9."""

import gzip
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path

import cv2
import faiss
import numpy as np

from benchmarks.papers.corpus import Corpus, orb
from benchmarks.papers.report import Outcome
from benchmarks.sets import LabelledSet, grey
from waysight.arrays import Floats, Ints, Longs
from waysight.classic.bags import Overlap, post_bags
from waysight.classic.ranking import rank_places
from waysight.classic.stock_orb import MAX_FEATURES, SIDE, shrink
from waysight.frames import fit_frame
from waysight.histogram import paper_codec
from waysight.histogram.model import DEFAULT_WORDS
from waysight.search import Candidates
from waysight.vocabulary import Vocabulary

_SIZES = [2**power for power in range(5, 16)]
_SOME_SIZES = (32, 128, 512, 2048, 8192)
_SIDES = (160, 240, 320, 480, 640)
_DRAWS = 10

WordsOf = Callable[[Path], Ints]


@cache
def _orb_words(vocabulary: Vocabulary, side: int = SIDE) -> WordsOf:
    return cache(lambda path: vocabulary.words(orb(path) if side == SIDE else orb(path, side)))


def _similarities(queries: Sequence[Path], references: Sequence[Path], words_of: WordsOf) -> Floats:
    count, postings = len(references), post_bags([words_of(path) for path in references])
    everyone = Candidates(
        np.arange(count), np.zeros(count), np.zeros((count, 3)), count, [(0, postings)], list
    )
    return np.array([Overlap(words_of(path), everyone).intersections() for path in queries])


def _judge(similarities: Floats, places: Longs, right: Collection[int]) -> tuple[bool, float]:
    """Whether the place of the best average precision is right, and the right photos' average precision."""
    is_right = np.isin(places, list(right))
    rows, precisions = rank_places(similarities, places)
    sides, side_precisions = rank_places(similarities, is_right.astype(np.int64))
    return bool(is_right[rows[precisions.argmax()]]), side_precisions[is_right[sides]][0]


def _means(judged: Sequence[tuple[bool, float]], prefix: str = "") -> dict[str, float]:
    top1, mean_precision = 100 * np.mean(judged, axis=0)
    return {f"{prefix}top-1": top1, f"{prefix}mAP": mean_precision}


def _accuracy(labelled: LabelledSet, words_of: WordsOf, prefix: str = "") -> dict[str, float]:
    names, places = np.unique([reference.place for reference in labelled.references], return_inverse=True)
    number_of = {name: number for number, name in enumerate(names)}
    queries = labelled.known_queries
    rows = _similarities([q.path for q in queries], [r.path for r in labelled.references], words_of)
    rights = ([number_of[name] for name in query.right] for query in queries)
    return _means([_judge(row, places, right) for row, right in zip(rows, rights, strict=True)], prefix)


def compression(corpus: Corpus) -> Outcome:
    """Table I. Every histogram is decoded again, by both codecs."""
    plotted = ["raw bytes", "gzip bytes", "paper's codec, bytes", "ours, bytes"]
    outcome = Outcome("K", plotted, "bytes", logarithmic=True)
    for size in _SIZES:
        model = corpus.histogram_model(size)
        for labelled in corpus.sets:
            lengths = []
            for query in labelled.queries:
                bag = np.sort(_orb_words(model.vocabulary)(query.path))
                histogram = (np.bincount(bag, minlength=size) / max(len(bag), 1)).astype(np.float32)
                raw, theirs, ours = (
                    histogram.tobytes(),
                    paper_codec.compress(histogram),
                    model.code.write(bag),
                )
                np.testing.assert_array_equal(paper_codec.decompress(theirs, size), histogram)
                np.testing.assert_array_equal(model.code.read(ours), bag)
                lengths.append([len(raw), len(gzip.compress(raw, 6)), len(theirs), len(ours)])
            means = np.mean(lengths, axis=0)
            figures = dict(zip(plotted, means, strict=True)) | {"ours ÷ paper's": means[3] / means[2]}
            outcome.record(labelled.name, size, figures)
            if size == DEFAULT_WORDS:
                outcome.expect(f"{labelled.name}: ours ÷ the paper's codec", means[3] / means[2], at_most=0.7)
    return outcome


def words(corpus: Corpus) -> Outcome:
    """Accuracy against the vocabulary's size."""
    outcome = Outcome("K", ["top-1", "mAP"])
    for size in _SIZES:
        words_of = _orb_words(corpus.histogram_model(size).vocabulary)
        for labelled in corpus.sets:
            outcome.record(labelled.name, size, _accuracy(labelled, words_of))
    return outcome


def image_size(corpus: Corpus) -> Outcome:
    """Figures 6 and 7, with the shipped vocabulary at every size."""
    outcome, vocabulary = Outcome("longer side", ["top-1", "mAP"]), corpus.histogram_model(512).vocabulary
    for side in _SIDES:
        for labelled in corpus.sets:
            outcome.record(labelled.name, side, _accuracy(labelled, _orb_words(vocabulary, side)))
    return outcome


def _photos_by_place(labelled: LabelledSet) -> list[list[Path]]:
    """References and queries together. A query that shows several places goes to the first."""
    photos = defaultdict(list)
    for reference in labelled.references:
        photos[reference.place].append(reference.path)
    for query in labelled.known_queries:
        photos[min(query.right)].append(query.path)
    return list(photos.values())


def references(corpus: Corpus) -> Outcome:
    """Figures 8 and 9: one random photo of each place as its reference, against all but the query itself."""
    outcome = Outcome("K", ["one: top-1", "all: top-1", "one: mAP", "all: mAP"])
    for labelled in corpus.sets:
        groups = [group for group in _photos_by_place(labelled) if len(group) > 1]
        paths, counts = [path for group in groups for path in group], np.array([len(g) for g in groups])
        places, everyone = np.repeat(np.arange(len(groups)), counts), np.arange(len(paths))
        draws = (
            np.cumsum(counts) - counts + np.random.default_rng(0).integers(counts, size=(_DRAWS, len(counts)))
        )
        trials = {
            "one: ": [(query, drawn) for drawn in draws for query in np.setdiff1d(everyone, drawn)],
            "all: ": [(query, np.delete(everyone, query)) for query in everyone],
        }
        for size in _SOME_SIZES:
            rows = _similarities(paths, paths, _orb_words(corpus.histogram_model(size).vocabulary))
            for prefix, asked in trials.items():
                judged = [_judge(rows[query, kept], places[kept], [places[query]]) for query, kept in asked]
                outcome.record(labelled.name, size, _means(judged, prefix))
    return outcome


@cache
def _sift(path: Path) -> Floats:
    descriptors = cv2.SIFT.create(MAX_FEATURES).detectAndCompute(shrink(fit_frame(grey(path))), None)[1]
    return np.empty((0, 128), np.float32) if descriptors is None else descriptors[:MAX_FEATURES]


def _sift_words(corpus: Corpus, size: int) -> WordsOf:
    k_means = faiss.Kmeans(128, size, niter=8, seed=0, max_points_per_centroid=100, min_points_per_centroid=1)
    k_means.train(np.vstack([_sift(path) for path in corpus.training]))
    return lambda path: k_means.index.search(_sift(path), 1)[1].ravel().astype(np.int32)


def sift(corpus: Corpus) -> Outcome:
    """Figures 4 and 5: ORB with k-majority against SIFT with k-means."""
    outcome = Outcome("K", ["ORB top-1", "SIFT top-1", "ORB mAP", "SIFT mAP"])
    for size in _SOME_SIZES[:-1]:
        kinds = {
            "ORB ": _orb_words(corpus.histogram_model(size).vocabulary),
            "SIFT ": _sift_words(corpus, size),
        }
        for labelled in corpus.sets:
            for prefix, words_of in kinds.items():
                outcome.record(labelled.name, size, _accuracy(labelled, words_of, prefix))
    return outcome
