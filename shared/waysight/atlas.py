"""Where each reference is, and how likely a fix and heading make it."""

import math

import numpy as np

from waysight.arrays import Doubles, Floats, Ints, Longs
from waysight.geo import EARTH_RADIUS_M, Position
from waysight.places import Place, Viewpoint
from waysight.query import Capture
from waysight.search import Candidates
from waysight.simd import kernel

UNSTATED_ACCURACY_M = 50.0
_ACCURACY_PER_SIGMA = 2.45
_SHORTEST_RANGE_M, _LONGEST_INFERRED_RANGE_M = 10.0, 150.0
_INFERRED_REACH_M = 300.0
"""An inferred range is a guess, so it only reorders: its place stays a candidate this far off."""
_TAIL_DEGREES = 6.0
"""Of the Student's t that stands for GPS error, which in a street is far from Gaussian."""
_UNPLACED_LOG_PRIOR = -1.0
_WRONG_WAY_LOG_PRIOR = -2.0
_STATED_RANGE, _SEEN_FROM, _SPACING, _HEADING = range(4)


def earth_point(position: Position | None) -> tuple[float, float, float]:
    """Metres from the Earth's centre. Straight lines between these know no antimeridian or pole."""
    if position is None:
        return math.nan, math.nan, math.nan
    lat, lon = math.radians(position.lat), math.radians(position.lon)
    ring = EARTH_RADIUS_M * math.cos(lat)
    return ring * math.cos(lon), ring * math.sin(lon), EARTH_RADIUS_M * math.sin(lat)


@kernel
def _distance(points: Doubles, slot: int, point: Doubles) -> float:
    x, y, z = points[slot, 0] - point[0], points[slot, 1] - point[1], points[slot, 2] - point[2]
    return math.sqrt(x * x + y * y + z * z)


@kernel
def _spacing(points: Doubles, places: Ints, slot: int) -> float:
    """The distance to the second nearest other place: one may be no more than the shop next door."""
    nearest = second = _LONGEST_INFERRED_RANGE_M
    nearest_place = -1
    for other in range(len(places)):
        if places[other] >= 0 and places[other] != places[slot] and places[other] != nearest_place:
            distance = _distance(points, other, points[slot])
            if distance < nearest:
                nearest, second, nearest_place = distance, nearest, places[other]
            elif distance < second:
                second = distance
    return second


@kernel
def _weigh_by_position(
    points: Doubles,
    facts: Doubles,
    all_places: Ints,
    fix: Doubles,
    accuracy_m: float,
    places: Ints,
    priors: Floats,
) -> None:
    for slot in range(len(places)):
        distance = _distance(points, slot, fix)
        if math.isnan(distance):
            priors[slot] = _UNPLACED_LOG_PRIOR
            continue
        range_m = facts[slot, _STATED_RANGE]
        reach = 1.5 * range_m if range_m > 0 else max(_INFERRED_REACH_M, 3 * facts[slot, _SEEN_FROM])
        if distance > reach + 2 * accuracy_m + _SHORTEST_RANGE_M:
            places[slot] = -1
        elif not range_m > 0:
            if math.isnan(facts[slot, _SPACING]):
                facts[slot, _SPACING] = _spacing(points, all_places, slot)
            range_m = max(facts[slot, _SPACING], 1.5 * facts[slot, _SEEN_FROM])
        variance = (accuracy_m / _ACCURACY_PER_SIGMA) ** 2 + (max(range_m, _SHORTEST_RANGE_M) / 2) ** 2
        priors[slot] = -(_TAIL_DEGREES / 2 + 1) * math.log1p(distance**2 / (_TAIL_DEGREES * variance))


class Atlas:
    def __init__(self) -> None:
        self._size = 0
        self._places = np.empty(0, np.int32)
        self._points = np.empty((0, 3))
        self._facts = np.empty((0, 4))
        self._spacings_are_stale = False

    def put(self, slot: int, place_number: int, place: Place, viewpoint: Viewpoint) -> None:
        if slot >= len(self._places):
            room = 2 * slot + 64
            self._places = np.resize(self._places, room)
            self._points, self._facts = np.resize(self._points, (room, 3)), np.resize(self._facts, (room, 4))
        self._size = max(self._size, slot + 1)
        position = place.position or viewpoint.position
        seen_from_m = position.distance_m(viewpoint.position) if position and viewpoint.position else 0.0
        heading = math.nan if viewpoint.heading_deg is None else viewpoint.heading_deg
        self._places[slot], self._points[slot] = place_number, earth_point(position)
        self._facts[slot] = place.range_m or 0.0, seen_from_m, math.nan, heading
        self._spacings_are_stale = True

    def remove(self, slot: int) -> None:
        self._places[slot] = -1
        self._spacings_are_stale = True

    def candidates(self, capture: Capture, without: list[int]) -> Candidates:
        all_places, points, facts = (
            array[: self._size] for array in (self._places, self._points, self._facts)
        )
        places, log_priors = all_places.copy(), np.zeros(self._size, np.float32)
        places[without] = -1
        if fix := capture.fix:
            if self._spacings_are_stale:
                facts[:, _SPACING], self._spacings_are_stale = math.nan, False
            accuracy_m = float(fix.accuracy_m or UNSTATED_ACCURACY_M)
            _weigh_by_position(
                points, facts, all_places, np.array(earth_point(fix)), accuracy_m, places, log_priors
            )
        if capture.heading_deg is not None:
            # Nothing is lost within 60°: a place is recognised from well to one side.
            agreement = np.cos(np.radians(facts[:, _HEADING] - capture.heading_deg))
            log_priors += _WRONG_WAY_LOG_PRIOR * np.nan_to_num(np.clip(0.5 - agreement, 0, 1))
        return Candidates(places, log_priors, points, int(np.count_nonzero(places >= 0)))

    def likeliest(self, candidates: Candidates, without: list[int], count: int) -> Longs:
        """A slot of each of the places that position alone favours, candidates or not."""
        priors = np.where(self._places[: self._size] >= 0, candidates.log_priors, -np.inf)
        priors[without] = -np.inf
        slots = []
        while len(slots) < count and priors.size and priors[best := priors.argmax()] > -np.inf:
            slots.append(best)
            priors[self._places[: self._size] == self._places[best]] = -np.inf
        return np.array(slots, np.int64)
