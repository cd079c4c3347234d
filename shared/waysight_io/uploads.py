"""What a device sends on `device/ID/upload/KIND` besides snapshots. Uploads are MessagePack."""

from typing import Literal

from msgspec import Struct

from waysight.geo import Fix

VIEW, ENROLMENT, RECEIPT = "upload/view", "upload/enrolment", "receipt"
MAX_ENROLLED_PHOTOS = 12
LONG_SIDE_PX = 640


class View(Struct, frozen=True, kw_only=True):
    """The frame behind an `unknown` or `ambiguous` result, from a device whose settings let pictures leave."""

    version: Literal[1] = 1
    query_id: str
    jpeg: bytes
    """Upright, at most 640 pixels long."""


class EnrolmentPhoto(Struct, frozen=True, kw_only=True):
    """One photo of a new place. A message holds one, so that none outgrows a broker's limit."""

    version: Literal[1] = 1
    enrolment_id: str
    """Random, and the same for all photos of the place."""
    name: str
    number: int
    """From 0."""
    count: int
    jpeg: bytes
    fix: Fix | None = None
    heading_deg: float | None = None


class Receipt(Struct, frozen=True, kw_only=True):
    """`device/ID/receipt`, as JSON. The hub sends it once the photo is on disk, or can never be accepted."""

    enrolment_id: str
    number: int
    error: str | None = None
