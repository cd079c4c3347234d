"""What the recogniser knows of a place besides its photos."""

from typing import Any

from msgspec import Struct, field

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


class Viewpoint(Struct, frozen=True):
    """Where a reference photo was taken, as far as that is known."""

    position: Position | None = None
    heading_deg: float | None = None
    """The way the camera looked, clockwise from north."""
