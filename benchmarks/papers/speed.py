"""CPU time to encode a frame and to answer it (Gui et al., Table 1), at one and ten times a set's size."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2

import waysight
from benchmarks.papers.corpus import Corpus
from benchmarks.papers.report import Outcome
from benchmarks.papers.scoring import Enrolment, enrolment_of
from benchmarks.sets import grey
from waysight import Capture, Method, Place, Recognizer
from waysight.classic.stock_orb import shrink
from waysight.frames import fit_frame
from waysight.query import with_capture

_ROUNDS = 5
_COPIES = 10
_APART_M = 20_000


def _ms_each(work: Callable[[Any], object], items: Sequence[Any]) -> float:
    """The best round's, so the first may warm the caches."""
    rounds = []
    for _ in range(_ROUNDS):
        started_s = time.process_time()
        for item in items:
            work(item)
        rounds.append(time.process_time() - started_s)
    return 1000 * min(rounds) / len(items)


def _repeated(enrolment: Enrolment) -> Recognizer:
    """The same town several times over, each copy further north."""
    recognizer, references = Recognizer(enrolment.model), enrolment.labelled.references
    for copy in range(_COPIES):
        for number, reference in enumerate(references):
            place = Place(f"{reference.place}/{copy}", position=reference.position.moved(copy * _APART_M, 0))
            recognizer.set_place(place)
            recognizer.add_reference(
                copy * len(references) + number, place.id, enrolment.descriptions[number]
            )
    return recognizer


def speed(corpus: Corpus) -> Outcome:
    outcome, streets = Outcome("method"), next(each for each in corpus.sets if each.name == "streets")
    queries = streets.queries[::15]
    frames = [fit_frame(grey(query.path)) for query in queries]
    for method in Method:
        if method == Method.DEFAULT:
            continue
        enrolment = enrolment_of(streets, waysight.default_model(method))
        encode_ms = _ms_each(partial(waysight.encode, method=method), frames)
        orb_ms = _ms_each(lambda frame: cv2.ORB.create().detectAndCompute(shrink(frame), None), frames)
        outcome.record(
            "streets", method, {"ms to encode": encode_ms, "÷ OpenCV's ORB alone": encode_ms / orb_ms}
        )
        plain = [waysight.encode(frame, method=method) for frame in frames]
        located = [with_capture(each, Capture(fix=q.fix)) for each, q in zip(plain, queries, strict=True)]
        for name, recognizer in {
            "streets": enrolment.whole,
            f"streets × {_COPIES}": _repeated(enrolment),
        }.items():
            for series, payloads in {"ms to answer": plain, "ms to answer with GPS": located}.items():
                outcome.record(name, method, {series: _ms_each(recognizer.recognize, payloads)})
    return outcome
