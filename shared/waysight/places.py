"""What the recogniser knows of a place besides its photos."""

import math
from numbers import Real
from typing import Any

from msgspec import Struct, field

from waysight.errors import WaysightError
from waysight.geo import Position


class Place(Struct, frozen=True):
    id: str
    name: str = ""
    """Results show the id when this is empty."""
    position: Position | None = None
    """A place with no position is a candidate everywhere."""
    range_m: float | None = None
    """From how far it is seen. Inferred when absent."""
    data: dict[str, Any] = field(default_factory=dict)
    """Returned untouched with every match."""

    def __post_init__(self) -> None:
        _check_position(self.position)
        if self.range_m is not None and not (isinstance(self.range_m, Real) and 0 < self.range_m < math.inf):
            raise WaysightError(
                f"the range of place {self.id!r} is {self.range_m!r}, not a distance in metres"
            )


class Viewpoint(Struct, frozen=True):
    """Where a reference photo was taken, as far as that is known."""

    position: Position | None = None
    heading_deg: float | None = None
    """The way the camera looked, clockwise from north."""

    def __post_init__(self) -> None:
        _check_position(self.position)


def _check_position(position: object) -> None:
    if not isinstance(position, Position | None):
        raise WaysightError(f"{position!r} is not a Position(lat, lon)")
