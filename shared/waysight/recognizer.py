"""Answer query payloads from a set of places and their reference photos."""

import itertools
import math
import threading
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from waysight.arrays import Floats
from waysight.atlas import UNSTATED_ACCURACY_M, Atlas
from waysight.encoding import described_features
from waysight.errors import PayloadError, WaysightError
from waysight.geo import Fix
from waysight.model import Model, default_model
from waysight.places import Place, Viewpoint
from waysight.query import Query, refusal, unpack
from waysight.results import MatchedPlace, RankedPlace, Reason, Result, Status
from waysight.search import Candidates, Finding
from waysight.verdict import decide

RANKED_PLACES = 5
_MISTAKE_LIKENESS = 0.8
"""A view that is this like a marked mistake, relative to how like the place it is, repeats the mistake."""
_MISTAKE_RADIUS_M = 50.0
_FRAME_MESSAGES = {
    Reason.DARK_FRAME: "the frame is black",
    Reason.BLANK_FRAME: "the frame shows no detail; the lens may be covered",
    Reason.BLURRED_FRAME: "the frame is blurred",
}


class _Slot(NamedTuple):
    reference_id: int
    place_id: str
    viewpoint: Viewpoint


class Examination(NamedTuple):
    """How one reference fared against a query."""

    is_candidate: bool
    """False when position ruled it out."""
    finding: Finding | None
    """Its place's showing, or None when the place was not shortlisted."""
    pairs: Floats
    """See `Index.correspondences`."""


class Recognizer:
    """Holds its references in memory. Any thread may call it."""

    def __init__(self, model: Model | None = None) -> None:
        self.model = model or default_model()
        self._lock = threading.RLock()
        self._index = self.model.new_index()
        self._atlas = Atlas()
        self._places: dict[str, Place] = {}
        self._place_numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._slots: dict[int, _Slot] = {}
        self._next_slot = 0
        self._slot_of_reference: dict[int, int] = {}
        self._slots_of_place: dict[str, set[int]] = defaultdict(set)
        self._mistakes: dict[str, dict[int, Query]] = defaultdict(dict)

    def set_place(self, place: Place) -> None:
        """Add a place, or replace the one with its id and keep the references."""
        with self._lock:
            self._places[place.id] = place
            for slot in self._slots_of_place[place.id]:
                self._atlas.put(slot, self._place_numbers[place.id], place, self._slots[slot].viewpoint)

    def remove_place(self, place_id: str) -> None:
        with self._lock:
            for slot in list(self._slots_of_place[place_id]):
                self.remove_reference(self._slots[slot].reference_id)
            for table in (self._places, self._place_numbers, self._slots_of_place, self._mistakes):
                table.pop(place_id, None)

    def add_reference(
        self, reference_id: int, place_id: str, description: bytes, viewpoint: Viewpoint | None = None
    ) -> None:
        """Add a photo, as `describe` gave it, to a place. It replaces any with the same id."""
        viewpoint = viewpoint or Viewpoint()
        with self._lock:
            if place_id not in self._places:
                raise WaysightError(f"there is no place {place_id!r}; call set_place first")
            slot = self._next_slot
            self._index.add(slot, described_features(description, self.model))
            self._next_slot += 1
            self.remove_reference(reference_id)
            self._slots[slot] = _Slot(reference_id, place_id, viewpoint)
            self._slot_of_reference[reference_id] = slot
            self._slots_of_place[place_id].add(slot)
            self._atlas.put(slot, self._place_numbers[place_id], self._places[place_id], viewpoint)

    def remove_reference(self, reference_id: int) -> None:
        with self._lock:
            slot = self._slot_of_reference.pop(reference_id, None)
            if slot is not None:
                self._slots_of_place[self._slots.pop(slot).place_id].remove(slot)
                self._index.remove(slot)
                self._atlas.remove(slot)

    def add_mistake(self, mistake_id: int, place_id: str, payload: bytes, model: Model | None = None) -> None:
        """Keep views like this payload from matching the place. `model` is the payload's, if not ours."""
        query, source = unpack(payload), model or self.model
        translated = self.model.translate(query, source) if query.model_id == source.id else None
        with self._lock:
            self.remove_mistake(mistake_id)
            if translated is not None:
                self._mistakes[place_id][mistake_id] = translated

    def remove_mistake(self, mistake_id: int) -> None:
        with self._lock:
            for mistakes in self._mistakes.values():
                mistakes.pop(mistake_id, None)

    def prepare(self) -> None:
        """Index the changes now rather than at the next query."""
        with self._lock:
            self._index.prepare()

    def recognize(
        self, payload: bytes, *, without_references: Collection[int] = (), ranked: int = RANKED_PLACES
    ) -> Result:
        """A payload that cannot be read gets an `error` result, never an exception."""
        try:
            query = self._read(payload)
            with self._lock:
                without = [
                    self._slot_of_reference[r] for r in without_references if r in self._slot_of_reference
                ]
                return self._answer(query, len(payload), without, ranked)
        except PayloadError as error:
            return refusal(payload, error.reason, str(error))

    def examine(self, payload: bytes, reference_id: int) -> Examination:
        """Follow one reference through a search, to learn where it was lost."""
        query = self._read(payload)
        with self._lock:
            slot = self._slot_of_reference[reference_id]
            candidates, findings = self._search(query, [])
            own = (
                found for found in findings if found.slot in self._slots_of_place[self._slots[slot].place_id]
            )
            pairs = self._index.correspondences(query, slot)
            return Examination(bool(candidates.places[slot] >= 0), next(own, None), pairs)

    def _read(self, payload: bytes) -> Query:
        query = unpack(payload)
        if query.model_id != self.model.id:
            raise PayloadError(
                Reason.UNKNOWN_MODEL, f"the query's model is {query.model_id}, not {self.model.id}"
            )
        if query.method not in self.model.methods:
            raise PayloadError(
                Reason.MALFORMED, f"model {self.model.id} does not serve the method {query.method}"
            )
        return query

    def _search(self, query: Query, without: list[int]) -> tuple[Candidates, list[Finding]]:
        self._index.prepare()
        candidates = self._atlas.candidates(query.capture, without)
        return candidates, sorted(self._index.search(query, candidates), key=lambda found: -found.merit)

    def _answer(self, query: Query, size: int, without: list[int], ranked: int) -> Result:
        candidates, findings = self._search(query, without)
        status, reason = decide(findings)
        while status != Status.UNKNOWN and self._repeats_mistake(query, findings[0]):
            without = [*without, *self._slots_of_place[self._slots[findings[0].slot].place_id]]
            candidates, findings = self._search(query, without)
            status, reason = decide(findings)
            reason = Reason.MARKED_WRONG if status == Status.UNKNOWN else reason
        if status == Status.UNKNOWN and query.frame_fault:
            status, reason = Status.ERROR, query.frame_fault
        elif reason == Reason.WEAK_EVIDENCE and not candidates.count:
            reason = Reason.NOTHING_NEARBY if self._slots and query.capture.fix else Reason.EMPTY_CATALOGUE

        if len(findings) < ranked:
            listed = [
                slot for found in findings for slot in self._slots_of_place[self._slots[found.slot].place_id]
            ]
            unseen = self._atlas.likeliest(candidates, without + listed, ranked - len(findings))
            findings += [Finding(int(slot), -math.inf, 0, 0, 0) for slot in unseen]
        place = self._place_of(findings[0]) if status == Status.MATCH else None
        return Result(
            query_id=query.capture.query_id,
            status=status,
            reason=reason,
            bytes=size,
            place=place and MatchedPlace(place.id, place.name or place.id, place.data),
            ranking=tuple(self._rank(found, query.capture.fix) for found in findings[:ranked]),
            searched="nearby" if query.capture.fix else "everywhere",
            historical=query.capture.historical,
            message=_FRAME_MESSAGES.get(reason) if reason else None,
        )

    def _place_of(self, finding: Finding) -> Place:
        return self._places[self._slots[finding.slot].place_id]

    def _rank(self, finding: Finding, fix: Fix | None) -> RankedPlace:
        place = self._place_of(finding)
        return RankedPlace(
            id=place.id,
            score=round(0.5 + 0.5 * math.tanh(finding.merit / 8), 3),
            inliers=finding.inliers,
            distance_m=round(fix.distance_m(place.position)) if fix and place.position else None,
            reference=self._slots[finding.slot].reference_id,
        )

    def _repeats_mistake(self, query: Query, finding: Finding) -> bool:
        place = self._place_of(finding)
        return any(
            not _has_reached(place, query.capture.fix, mistake.capture.fix)
            and self._index.resemblance(query, mistake) >= _MISTAKE_LIKENESS * finding.likeness
            for mistake in self._mistakes.get(place.id, {}).values()
        )


def _has_reached(place: Place, fix: Fix | None, mistaken_at: Fix | None) -> bool:
    """Whether the camera is now clearly nearer the place: another branch's sign must not hide the real one."""
    if not (fix and mistaken_at and place.position):
        return False
    doubt_m = max(fix.accuracy_m or UNSTATED_ACCURACY_M, _MISTAKE_RADIUS_M)
    return fix.distance_m(place.position) + doubt_m < mistaken_at.distance_m(place.position)
