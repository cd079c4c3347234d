"""What goes into an import, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from waysight.places import Viewpoint
from waysight_hub.catalogue.place_edits import PlaceEdit

DEFAULT_SPACING_M = 15.0
NEEDS_PIN = (
    "neither the photo nor the place has a position (phones often remove it on sharing), "
    "so the place is looked for everywhere: pin it with `places move`"
)


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    place: str | None = None
    """The place of every photo that no manifest names, and the name of a video's route."""
    tracks: tuple[Path, ...] = ()
    tz: str | None = None
    """The zone of the camera's clock, for times that carry no offset."""
    clock_ahead_s: float = 0
    video_start: datetime | None = None
    spacing_m: float = DEFAULT_SPACING_M
    """Between a route's references. Well under this, neighbours look alike."""
    dry_run: bool = False
    within: Path | None = None
    """For uploads: no file outside this folder is read, and sources are named relative to it."""


@dataclass(frozen=True)
class Entry:
    """One row or file: something to say of a place, a photo of it, or both."""

    source: str
    place: str
    edit: PlaceEdit = field(default_factory=PlaceEdit)
    read_photo: Callable[[], bytes] | None = None
    viewpoint: Viewpoint | None = None
    """Known already for a video's frame. A photo's comes from its EXIF or from a track."""
    note: str | None = None


@dataclass(frozen=True)
class Outcome:
    source: str
    outcome: Literal["added", "updated", "unchanged", "skipped", "failed"]
    place: str | None = None
    photo: int | None = None
    message: str | None = None
