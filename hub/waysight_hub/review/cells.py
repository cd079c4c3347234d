"""The squares of ground by which doubtful results are counted. A device with no fix is a cell of its own."""

import math

from waysight.geo import EARTH_RADIUS_M, Position
from waysight.results import Status

CELL_M = 10
DEVICE_MARK = "@"
_ROWS_PER_DEGREE = math.radians(EARTH_RADIUS_M) / CELL_M


def cell_of_result(status: str, device: str, lat: float | None, lon: float | None) -> str | None:
    """None for a result that needs no review."""
    if status not in (Status.UNKNOWN, Status.AMBIGUOUS):
        return None
    return DEVICE_MARK + device if lat is None or lon is None else _cell_at(Position(lat, lon))


def centre_of(cell: str) -> Position | None:
    if cell.startswith(DEVICE_MARK):
        return None
    row, column = map(int, cell.split("_"))
    lat, lon = row / _ROWS_PER_DEGREE, column / _columns_per_degree(row)
    return Position(max(-90, min(90, lat)), max(-180, min(180, lon)))


def block_around(cell: str) -> list[str]:
    """The cell, then the eight beside it. Rows do not line up, so they are found by walking."""
    if not (centre := centre_of(cell)):
        return [cell]
    steps = (0, -CELL_M, CELL_M)
    return [
        cell,
        *(_cell_at(centre.moved(north, east)) for north in steps for east in steps if north or east),
    ]


def _cell_at(position: Position) -> str:
    row = round(position.lat * _ROWS_PER_DEGREE)
    return f"{row}_{round(position.lon * _columns_per_degree(row))}"


def _columns_per_degree(row: int) -> float:
    return max(1.0, _ROWS_PER_DEGREE * math.cos(math.radians(row / _ROWS_PER_DEGREE)))
