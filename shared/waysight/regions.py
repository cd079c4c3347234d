"""Overlap region divide (Gui et al., section 4.1), as ranges of one sortable key.

The Earth is cut into fixed cells. A fix selects the four whose common corner is nearest, and more when
its error needs them. A place seen from afar is filed in a tier of larger cells, so that it is found from
all of its range without widening the search for the rest. Rows nearer a pole have fewer columns.
"""

import math
from collections.abc import Iterator

from waysight.geo import EARTH_RADIUS_M, Fix, Position
from waysight.places import Place, Viewpoint

UNSTATED_ACCURACY_M = 50.0
NEIGHBOURHOOD_M = 150.0
"""A place's range is inferred from its neighbours this near, so they are fetched with it."""
INFERRED_REACH_M = 300.0
"""An inferred range is a guess, so it only reorders: its place stays a candidate this far off."""
_LEAST_MARGIN_M = 10.0

_SMALLEST_CELL_M = 1000.0
_TIER_GROWTH = 16
_TIERS = 3
_ROW_BITS, _COLUMN_BITS, _SPOT_BITS, _SERIAL_BITS = 15, 16, 8, 20
_CELL_SHIFT = _SPOT_BITS + _SERIAL_BITS
_TIER_SHIFT = _ROW_BITS + _COLUMN_BITS + _CELL_SHIFT
_SERIALS = 1_048_573
"""The largest prime that fits, so that ids with a round step still get different keys."""
_WIDEST_SEARCH_ROWS = 64

ALL_KEYS = range(1 << _TIER_SHIFT + 2)


def reach_m(place: Place, viewpoint: Viewpoint) -> float:
    """How far from the place a camera may be and still be looking at it."""
    return 1.5 * place.range_m if place.range_m else max(INFERRED_REACH_M, 3 * seen_from_m(place, viewpoint))


def seen_from_m(place: Place, viewpoint: Viewpoint) -> float:
    return place.position.distance_m(viewpoint.position) if place.position and viewpoint.position else 0.0


def margin_m(fix: Fix) -> float:
    """What the fix's error adds to every reach."""
    return 2 * (fix.accuracy_m or UNSTATED_ACCURACY_M) + _LEAST_MARGIN_M


def key_of(reference_id: int, place: Place, viewpoint: Viewpoint) -> int:
    """References that are searched together get keys that lie together."""
    serial = reference_id % _SERIALS
    position, reach = place.position or viewpoint.position, reach_m(place, viewpoint)
    tier = sum(reach > INFERRED_REACH_M * _TIER_GROWTH**smaller for smaller in range(_TIERS))
    if position is None or tier == _TIERS:
        return _TIERS << _TIER_SHIFT | serial
    row = _row(position.lat, tier)
    column = _turns(position) * _columns(int(row), tier)
    spot = sum(
        (int(row * 2**bit) % 2 * 2 + int(column * 2**bit) % 2) << _SPOT_BITS - 2 * bit
        for bit in range(1, _SPOT_BITS // 2 + 1)
    )
    return _first_key(tier, int(row), int(column)) | spot << _SERIAL_BITS | serial


def region_of(fix: Fix | None) -> list[range]:
    """The keys, in order, of every reference that may be in view."""
    if fix is None:
        return [ALL_KEYS]
    spans = [span for tier in range(_TIERS) for span in _spans(fix, tier)]
    return [*spans, range(_TIERS << _TIER_SHIFT, ALL_KEYS.stop)]


def _spans(fix: Fix, tier: int) -> Iterator[range]:
    radius = (INFERRED_REACH_M * _TIER_GROWTH**tier + NEIGHBOURHOOD_M + margin_m(fix)) / EARTH_RADIUS_M
    rows = range(*(int(_row(fix.lat + sign * math.degrees(radius), tier)) + (sign > 0) for sign in (-1, 1)))
    if len(rows) > _WIDEST_SEARCH_ROWS or radius + math.radians(abs(fix.lat)) >= math.pi / 2:
        yield range(_first_key(tier, rows.start, 0), _first_key(tier, rows.stop, 0))
        return
    half_width = math.asin(min(1.0, math.sin(radius) / math.cos(math.radians(fix.lat)))) / math.tau
    for row in rows:
        columns = _columns(row, tier)
        first, last = (math.floor((_turns(fix) + sign * half_width) * columns) for sign in (-1, 1))
        # Past the antimeridian, the columns go on at the row's other end.
        for start in (columns, 0, -columns):
            if (low := max(first - start, 0)) <= (high := min(last - start, columns - 1)):
                yield range(_first_key(tier, row, low), _first_key(tier, row, high + 1))


def _cell_deg(tier: int) -> float:
    return math.degrees(_SMALLEST_CELL_M * _TIER_GROWTH**tier / EARTH_RADIUS_M)


def _row(lat: float, tier: int) -> float:
    return (min(max(lat, -90.0), 90.0) + 90) / _cell_deg(tier)


def _columns(row: int, tier: int) -> int:
    middle_lat = (row + 0.5) * _cell_deg(tier) - 90
    return max(1, int(360 * math.cos(math.radians(middle_lat)) / _cell_deg(tier)))


def _turns(position: Position) -> float:
    return (position.lon + 180) % 360 / 360


def _first_key(tier: int, row: int, column: int) -> int:
    return (((tier << _ROW_BITS) + row << _COLUMN_BITS) + column) << _CELL_SHIFT
