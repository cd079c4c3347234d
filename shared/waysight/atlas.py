"""Where each reference is, and how likely a fix and heading make it."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from waysight.arrays import Doubles, Floats, Longs
from waysight.geo import EARTH_RADIUS_M, Position
from waysight.query import Capture
from waysight.regions import (
    INFERRED_REACH_M,
    NEIGHBOURHOOD_M,
    UNSTATED_ACCURACY_M,
    margin_m,
    reach_m,
    seen_from_m,
)
from waysight.simd import inline, kernel
from waysight.source import Entry

_ACCURACY_PER_SIGMA = 2.45
_SHORTEST_RANGE_M = 10.0
_TAIL_DEGREES = 6.0
"""Of the Student's t that stands for GPS error, which in a street is far from Gaussian."""
_UNPLACED_LOG_PRIOR = -1.0
_WRONG_WAY_LOG_PRIOR = -2.0
_STATED_RANGE, _SEEN_FROM, _REACH, _HEADING = range(4)
_SHEET_BYTES, _SHEET_ROW_BYTES, _ATLAS_ROW_BYTES = 1500, 260, 120

_serials = itertools.count()


def earth_point(position: Position | None) -> tuple[float, float, float]:
    """Metres from the Earth's centre. Straight lines between these know no antimeridian or pole."""
    if position is None:
        return math.nan, math.nan, math.nan
    lat, lon = math.radians(position.lat), math.radians(position.lon)
    ring = EARTH_RADIUS_M * math.cos(lat)
    return ring * math.cos(lon), ring * math.sin(lon), EARTH_RADIUS_M * math.sin(lat)


def place_number(place_id: str) -> int:
    """The same in every shard. It differs between processes, so nothing may be ordered by it."""
    return hash(place_id) & (1 << 63) - 1


class Sheet:
    """One shard's references, as columns."""

    def __init__(self, keys: range, entries: Sequence[Entry]) -> None:
        self.keys, self.serial = keys, next(_serials)
        self.size = _SHEET_BYTES + _SHEET_ROW_BYTES * len(entries)
        self.place_ids = [entry.place.id for entry in entries]
        self.names = [entry.place.name or entry.place.id for entry in entries]
        self.place_set = frozenset(self.place_ids)
        self.places = np.array([place_number(place_id) for place_id in self.place_ids], np.int64)
        self.reference_ids = np.array([entry.reference_id for entry in entries], np.int64)
        self.fingerprints = np.array([entry.fingerprint for entry in entries], np.int64)
        self.stamp = self.fingerprints.tobytes()
        self.points = np.array([earth_point(e.place.position or e.viewpoint.position) for e in entries])
        self.facts = np.array(
            [
                (place.range_m or 0, seen_from_m(place, seen), reach_m(place, seen), seen.heading_deg)
                for _, place, seen, _ in entries
            ],
            float,
        )


@inline
def distance_between(points: Doubles, slot: int, point: Doubles) -> float:
    x, y, z = points[slot, 0] - point[0], points[slot, 1] - point[1], points[slot, 2] - point[2]
    return math.sqrt(x * x + y * y + z * z)


@kernel
def _spacing(points: Doubles, places: Longs, neighbours: Longs, slot: int) -> float:
    """The distance to the second nearest other place: one may be no more than the shop next door."""
    nearest = second = NEIGHBOURHOOD_M
    nearest_place, point = -1, points[slot]
    for other in neighbours:
        distance = distance_between(points, other, point)
        if distance < second and places[other] != places[slot]:
            if places[other] == nearest_place:
                nearest = min(nearest, distance)
            elif distance < nearest:
                nearest, second, nearest_place = distance, nearest, places[other]
            else:
                second = distance
    return second


@kernel
def _weigh_by_position(
    points: Doubles,
    facts: Doubles,
    places: Longs,
    spacings: Doubles,
    fix: Doubles,
    sigma_m: float,
    margin: float,
) -> tuple[Longs, Floats]:
    kept, priors = places.copy(), np.zeros(len(places), np.float32)
    distances = np.empty(len(places))
    for slot in range(len(places)):
        distances[slot] = distance_between(points, slot, fix)
    neighbours = np.flatnonzero(distances < INFERRED_REACH_M + margin + NEIGHBOURHOOD_M)
    for slot, distance in enumerate(distances):
        if math.isnan(distance):
            priors[slot] = _UNPLACED_LOG_PRIOR
        elif distance > facts[slot, _REACH] + margin:
            kept[slot] = -1
        else:
            range_m = facts[slot, _STATED_RANGE] or 1.5 * facts[slot, _SEEN_FROM]
            if not facts[slot, _STATED_RANGE] and range_m < NEIGHBOURHOOD_M:
                if math.isnan(spacings[slot]):
                    spacings[slot] = _spacing(points, places, neighbours, slot)
                range_m = max(range_m, spacings[slot])
            variance = sigma_m**2 + (max(range_m, _SHORTEST_RANGE_M) / 2) ** 2
            priors[slot] = -(_TAIL_DEGREES / 2 + 1) * math.log1p(distance**2 / (_TAIL_DEGREES * variance))
    return kept, priors


class Atlas:
    """Some sheets, end to end."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.sheets = sheets
        self.first_slots = np.cumsum([0, *(len(sheet.places) for sheet in sheets)])[:-1]
        self.place_ids = [place_id for sheet in sheets for place_id in sheet.place_ids]
        self.names = [name for sheet in sheets for name in sheet.names]
        self.size = _SHEET_BYTES + _ATLAS_ROW_BYTES * len(self.place_ids)
        none = np.empty(0, np.int64)
        self.places = np.concatenate([none, *(sheet.places for sheet in sheets)])
        self.reference_ids = np.concatenate([none, *(sheet.reference_ids for sheet in sheets)])
        self.fingerprints = np.concatenate([none, *(sheet.fingerprints for sheet in sheets)])
        self.points = np.vstack([np.empty((0, 3)), *(sheet.points for sheet in sheets)])
        self._facts = np.vstack([np.empty((0, 4)), *(sheet.facts for sheet in sheets)])
        self._spacings = np.full(len(self.places), math.nan)

    def weigh(self, capture: Capture) -> tuple[Longs, Floats]:
        """`Candidates.places` and `Candidates.log_priors`."""
        if fix := capture.fix:
            sigma_m = (fix.accuracy_m or UNSTATED_ACCURACY_M) / _ACCURACY_PER_SIGMA
            point = np.array(earth_point(fix))
            places, log_priors = _weigh_by_position(
                self.points, self._facts, self.places, self._spacings, point, sigma_m, margin_m(fix)
            )
        else:
            places, log_priors = self.places.copy(), np.zeros(len(self.places), np.float32)
        if capture.heading_deg is not None:
            # Nothing is lost within 60°: a place is recognised from well to one side.
            agreement = np.cos(np.radians(self._facts[:, _HEADING] - capture.heading_deg))
            log_priors += _WRONG_WAY_LOG_PRIOR * np.nan_to_num(np.clip(0.5 - agreement, 0, 1))
        return places, log_priors

    def distance_m(self, slot: int, position: Position) -> float | None:
        chord_m = math.dist(self.points[slot].tolist(), earth_point(position))
        if math.isnan(chord_m):
            return None
        return 2 * EARTH_RADIUS_M * math.asin(min(1.0, chord_m / (2 * EARTH_RADIUS_M)))

    def nearest_first(self, position: Position) -> Floats:
        """A stand-in for priors where there is no candidate."""
        closeness: Floats = -np.linalg.norm(self.points - earth_point(position), axis=1).astype(np.float32)
        return np.nan_to_num(closeness, nan=-np.inf)
