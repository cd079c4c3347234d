"""The JSON messages that edge and hub exchange besides results. Readers ignore unknown fields."""

from typing import Any, Literal

from msgspec import Struct, field

from waysight.geo import Fix
from waysight.results import MatchedPlace

CURRENT_MODEL = "current"
"""`model/current` (retained) holds a `CurrentModels`; `model/HASH` holds the file itself."""


class CurrentModels(Struct, frozen=True):
    models: dict[str, str]
    """The model id that devices should use, by method."""


class State(Struct, frozen=True, kw_only=True):
    """`device/ID/state`: the place being visited now."""

    place: MatchedPlace | None = None
    since: str | None = None
    """ISO 8601, UTC."""
    reason: str | None = None
    """Why there is no place, when something is at fault: `hub_offline`, `camera_fault`, `paused`..."""


class Event(Struct, frozen=True, kw_only=True):
    """`device/ID/event`."""

    event_type: Literal["enter", "leave"]
    visit_id: str
    """The same on a visit's `enter` and `leave`."""
    place: MatchedPlace
    time: str
    clock_trusted: bool = True
    duration_s: float | None = None


class Health(Struct, frozen=True, kw_only=True):
    """`device/ID/health`."""

    status: Literal["ok", "degraded", "fault"]
    problems: dict[str, str] = field(default_factory=dict)
    """What is missing or broken, in words, by part: `camera`, `gps`, `accelerometer`, `storage`..."""
    time: str
    clock_trusted: bool = True
    uptime_s: float = 0
    paused: bool = False
    fix: Fix | None = None
    queries_sent: int = 0
    spooled: int = 0
    dropped: int = 0
    bytes_today: int = 0
    answered_by: Literal["hub", "pack"] | None = None
    enrolments_waiting: int = 0


class Info(Struct, frozen=True, kw_only=True):
    """`device/ID/info`: what the device is. It never holds a secret."""

    version: str
    profile: str
    method: str
    model: str
    instance: str
    """Random for each start of the daemon: two live ones under one id are a copied card."""
    sensors: dict[str, str | None] = field(default_factory=dict)
    pack: str | None = None
    """The name of the pack's file, while one is open."""


class Response(Struct, frozen=True, kw_only=True):
    """`…/response/ACTION`. A request is any JSON object, with an optional `transaction` to echo."""

    transaction: str | int | None = None
    status: Literal["ok", "error"]
    data: Any = None
    error: str | None = None
