"""Answer query payloads from the references in a source."""

import math
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from waysight.arrays import Floats, Longs
from waysight.atlas import Atlas
from waysight.errors import PayloadError, StaleError
from waysight.geo import Fix
from waysight.model import Model
from waysight.places import Place
from waysight.query import Query, refusal, unpack
from waysight.regions import ALL_KEYS, UNSTATED_ACCURACY_M, region_of
from waysight.results import MatchedPlace, RankedPlace, Reason, Result, Status
from waysight.search import Candidates, Finding
from waysight.shards import Shards
from waysight.source import Source
from waysight.verdict import decide

RANKED_PLACES = 5
DEFAULT_MEMORY_MB = 512
_MISTAKE_LIKENESS = 0.8
"""A view that is this like a marked mistake, relative to how like the place it is, repeats the mistake."""
_MISTAKE_RADIUS_M = 50.0
_FRAME_MESSAGES = {
    Reason.DARK_FRAME: "the frame is black",
    Reason.BLANK_FRAME: "the frame shows no detail; the lens may be covered",
    Reason.BLURRED_FRAME: "the frame is blurred",
}


class Examination(NamedTuple):
    """How one reference fared against a query."""

    is_candidate: bool
    """False when position ruled it out."""
    finding: Finding | None
    """Its place's showing, or None when the place was not shortlisted."""
    pairs: Floats
    """See `Index.correspondences`."""


class Finder:
    """Any thread may call it. Whoever changes the source then calls `forget`."""

    def __init__(
        self, model: Model, source: Source, folder: Path | None = None, memory_mb: int = DEFAULT_MEMORY_MB
    ) -> None:
        self.model, self._source = model, source
        self._shards = Shards(model, source, folder, memory_mb << 20)
        self._index = self._shards.index

    def forget(self, place_ids: Collection[str], keys: Iterable[int]) -> None:
        """These places changed, and their references now have these keys."""
        self._shards.forget(place_ids, keys)

    def prepare(self) -> None:
        """Index every reference now, rather than when a query first needs it."""
        for sheet in self._shards.atlas([ALL_KEYS], math.inf).sheets:
            self._shards.postings(sheet, math.inf)

    def recognize(
        self, payload: bytes, without_references: Collection[int], ranked: int, patience_s: float = math.inf
    ) -> Result:
        """After loading shards for `patience_s` it answers `indexing`. Raises only `StaleError`."""
        try:
            query, deadline_s = self._read(payload), time.monotonic() + patience_s
            return self._answer(query, len(payload), without_references, ranked, deadline_s)
        except PayloadError as error:
            return refusal(payload, error.reason, str(error))

    def examine(
        self, payload: bytes, reference_id: int, place_id: str, without: Collection[int]
    ) -> Examination:
        """Follow one reference through a search, to learn where it was lost."""
        query = self._read(payload)
        atlas = self._shards.atlas(region_of(query.capture.fix), math.inf)
        places, log_priors = atlas.weigh(query.capture)
        places[np.isin(atlas.reference_ids, list(without))] = -1
        candidates = self._candidates(atlas, places, log_priors, math.inf)
        findings = (
            found for found in self._search(query, candidates) if atlas.place_ids[found.slot] == place_id
        )
        pairs = self._index.correspondences(query, self._shards.read([reference_id])[0][0])
        is_candidate = bool((candidates.places[atlas.reference_ids == reference_id] >= 0).any())
        return Examination(is_candidate, next(findings, None), pairs)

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

    def _candidates(self, atlas: Atlas, places: Longs, log_priors: Floats, deadline_s: float) -> Candidates:
        def fetch(slots: Sequence[int]) -> list[Any]:
            names = zip(atlas.reference_ids[slots].tolist(), atlas.fingerprints[slots].tolist(), strict=True)
            return self._shards.references(list(names))

        counts = np.add.reduceat(places >= 0, atlas.first_slots).tolist()
        shards = [
            (first_slot, self._shards.postings(sheet, deadline_s))
            for sheet, first_slot, count in zip(atlas.sheets, atlas.first_slots.tolist(), counts, strict=True)
            if count
        ]
        return Candidates(places, log_priors, atlas.points, sum(counts), shards, fetch)

    def _search(self, query: Query, candidates: Candidates) -> list[Finding]:
        return sorted(self._index.search(query, candidates), key=lambda found: (-found.merit, found.slot))

    def _answer(
        self, query: Query, size: int, without: Collection[int], ranked: int, deadline_s: float
    ) -> Result:
        fix = query.capture.fix
        atlas = self._shards.atlas(region_of(fix), deadline_s)
        places, log_priors = atlas.weigh(query.capture)
        barred = np.isin(atlas.reference_ids, list(without)) if len(without) else np.zeros(len(places), bool)
        was_marked = False
        while True:
            places[barred] = -1
            candidates = self._candidates(atlas, places, log_priors, deadline_s)
            findings = self._search(query, candidates)
            status, reason = decide(findings)
            if status == Status.UNKNOWN:
                break
            # Any convincing place may be what makes an answer ambiguous.
            suspects = findings[:1] if status == Status.MATCH else [f for f in findings if f.likeness >= 1]
            mistaken = [f.slot for f in suspects if self._repeats_mistake(query, self._place(atlas, f), f)]
            if not mistaken:
                break
            barred, was_marked = barred | np.isin(places, places[mistaken]), True

        if status == Status.UNKNOWN:
            if query.frame_fault:
                status, reason = Status.ERROR, query.frame_fault
            elif was_marked:
                reason = Reason.MARKED_WRONG
            elif not candidates.total:
                is_elsewhere = fix and self._source.holds_over(0, ALL_KEYS)
                reason = Reason.NOTHING_NEARBY if is_elsewhere else Reason.EMPTY_CATALOGUE
        if len(findings) < ranked:
            if fix and not candidates.total:
                places, log_priors = np.where(barred, -1, atlas.places), atlas.nearest_first(fix)
            findings += _likeliest(places, log_priors, findings, ranked - len(findings))
        place = self._place(atlas, findings[0]) if status == Status.MATCH else None
        return Result(
            query_id=query.capture.query_id,
            status=status,
            reason=reason,
            bytes=size,
            place=MatchedPlace(place.id, place.name or place.id, place.data) if place else None,
            ranking=tuple(_rank(atlas, found, fix) for found in findings[:ranked]),
            searched="nearby" if fix else "everywhere",
            historical=query.capture.historical,
            message=_FRAME_MESSAGES.get(reason) if reason else None,
        )

    def _place(self, atlas: Atlas, finding: Finding) -> Place:
        if place := self._source.place(atlas.place_ids[finding.slot]):
            return place
        raise StaleError

    def _repeats_mistake(self, query: Query, place: Place, finding: Finding) -> bool:
        return any(
            not _has_reached(place, query.capture.fix, mistake.capture.fix)
            and self._index.resemblance(query, mistake) >= _MISTAKE_LIKENESS * finding.likeness
            for mistake in self._source.mistakes(place.id)
        )


def _likeliest(places: Longs, log_priors: Floats, listed: list[Finding], count: int) -> list[Finding]:
    """Places that the picture says nothing for, in the order that position alone gives them."""
    unlisted = (places >= 0) & ~np.isin(places, places[[found.slot for found in listed]])
    slots = np.flatnonzero(unlisted)
    slots = slots[np.argsort(-log_priors[slots], kind="stable")]
    firsts = np.sort(np.unique(places[slots], return_index=True)[1])[:count]
    return [Finding(slot, -math.inf, 0, 0, 0) for slot in slots[firsts].tolist()]


def _rank(atlas: Atlas, finding: Finding, fix: Fix | None) -> RankedPlace:
    distance_m = atlas.distance_m(finding.slot, fix) if fix else None
    return RankedPlace(
        id=atlas.place_ids[finding.slot],
        name=atlas.names[finding.slot],
        score=round(0.5 + 0.5 * math.tanh(finding.merit / 8), 3),
        inliers=finding.inliers,
        distance_m=None if distance_m is None else round(distance_m),
        reference=int(atlas.reference_ids[finding.slot]),
    )


def _has_reached(place: Place, fix: Fix | None, mistaken_at: Fix | None) -> bool:
    """Whether the camera is now clearly nearer the place: another branch's sign must not hide the real one."""
    if not (fix and mistaken_at and place.position):
        return False
    doubt_m = max(fix.accuracy_m or UNSTATED_ACCURACY_M, _MISTAKE_RADIUS_M)
    return fix.distance_m(place.position) + doubt_m < mistaken_at.distance_m(place.position)
