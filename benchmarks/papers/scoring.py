"""Score a method on a set through the real payloads and recogniser, in one process."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

import waysight
from benchmarks.sets import LabelledSet, Query, grey
from waysight import Capture, Method, Model, Place, Recognizer, Result
from waysight.query import DEFAULT_BUDGET_BYTES, with_capture


class Enrolment:
    """A set's references, described once for one model."""

    def __init__(self, labelled: LabelledSet, model: Model) -> None:
        self.labelled, self.model = labelled, model
        self.descriptions = [waysight.describe(grey(photo.path), model) for photo in labelled.references]

    def recognizer(self, fold: int | None = None, model: Model | None = None) -> Recognizer:
        """Of all places or one half. `model` may differ from ours only in how it searches."""
        recognizer = Recognizer(model or self.model)
        for number, reference in enumerate(self.labelled.references):
            if fold in (None, reference.fold):
                recognizer.set_place(Place(reference.place, position=reference.position))
                recognizer.add_reference(number, reference.place, self.descriptions[number])
        recognizer.prepare()
        return recognizer

    @cached_property
    def whole(self) -> Recognizer:
        return self.recognizer()

    @cached_property
    def halves(self) -> list[tuple[Recognizer, set[str]]]:
        references = self.labelled.references
        return [(self.recognizer(fold), {r.place for r in references if r.fold == fold}) for fold in (0, 1)]


class Trial:
    """A set's queries, encoded once for one method."""

    def __init__(
        self, enrolment: Enrolment, method: Method, budget_bytes: int = DEFAULT_BUDGET_BYTES
    ) -> None:
        self.enrolment = enrolment
        self._payloads = {
            query: waysight.encode(
                grey(query.path),
                Capture(fix=query.fix),
                model=enrolment.model,
                method=method,
                budget_bytes=budget_bytes,
            )
            for query in enrolment.labelled.queries
        }
        self.has_positions = any(query.fix for query in self._payloads)

    @property
    def mean_bytes(self) -> float:
        return float(np.mean([len(payload) for payload in self._payloads.values()]))

    def top1(self, recognizer: Recognizer | None = None, gps: bool = False) -> float:
        answers = self._answers(
            recognizer or self.enrolment.whole, self.enrolment.labelled.known_queries, gps
        )
        return _per_cent(
            [any(best.id in query.right for best in answer.ranking[:1]) for query, answer in answers]
        )

    def named_and_wrong(self, gps: bool = False) -> tuple[float, float]:
        """Over two catalogues of half the places each, so that about half of the queries are unknowns."""
        named, wrong = [], []
        for recognizer, enrolled in self.enrolment.halves:
            for query, answer in self._answers(recognizer, list(self._payloads), gps):
                place = answer.place and answer.place.id
                if query.right & enrolled:
                    named.append(place in query.right)
                wrong.append(place is not None and place not in query.right | query.near)
        return _per_cent(named), _per_cent(wrong)

    def _answers(
        self, recognizer: Recognizer, queries: list[Query], gps: bool
    ) -> Iterator[tuple[Query, Result]]:
        for query in queries:
            payload = self._payloads[query]
            yield query, recognizer.recognize(payload if gps else with_capture(payload, Capture()), ranked=1)


@cache
def enrolment_of(labelled: LabelledSet, model: Model) -> Enrolment:
    return Enrolment(labelled, model)


@cache
def trial_of(labelled: LabelledSet, method: Method, model: Model | None = None) -> Trial:
    """With the shipped model, unless given. Experiments share it."""
    return Trial(enrolment_of(labelled, model or waysight.default_model(method)), method)


def _per_cent(hits: list[bool]) -> float:
    return 100 * sum(hits) / len(hits)
