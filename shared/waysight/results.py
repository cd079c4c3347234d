"""The answer to a query, as it appears on MQTT, over HTTP and from `--json`."""

from enum import StrEnum
from typing import Any, Literal

import msgspec
from msgspec import Struct, field


class Status(StrEnum):
    MATCH = "match"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"
    ERROR = "error"


class Reason(StrEnum):
    """Why a result is not a match. The codes are stable."""

    # ambiguous
    LOOK_ALIKE = "look_alike"
    # unknown
    WEAK_EVIDENCE = "weak_evidence"
    NOTHING_NEARBY = "nothing_nearby"
    EMPTY_CATALOGUE = "empty_catalogue"
    MARKED_WRONG = "marked_wrong"
    # error: the frame shows nothing usable
    DARK_FRAME = "dark_frame"
    BLANK_FRAME = "blank_frame"
    BLURRED_FRAME = "blurred_frame"
    # error: the query cannot be read
    MALFORMED = "malformed"
    TRUNCATED = "truncated"
    OVERSIZED = "oversized"
    UNSUPPORTED_VERSION = "unsupported_version"
    UNKNOWN_MODEL = "unknown_model"
    UNREADABLE_INPUT = "unreadable_input"
    INTERNAL_ERROR = "internal_error"
    # error: not answered, so worth sending again
    RATE_LIMITED = "rate_limited"
    OVERLOADED = "overloaded"
    INDEXING = "indexing"
    NO_ANSWER = "no_answer"


FRAME_FAULTS = frozenset({Reason.DARK_FRAME, Reason.BLANK_FRAME, Reason.BLURRED_FRAME})
TEMPORARY_REASONS = frozenset({Reason.RATE_LIMITED, Reason.OVERLOADED, Reason.INDEXING, Reason.NO_ANSWER})


class MatchedPlace(Struct, frozen=True):
    id: str
    name: str
    data: dict[str, Any] = field(default_factory=dict)


class RankedPlace(Struct, frozen=True):
    id: str
    score: float
    """From 0 to 1. It orders the ranking and is not a probability."""
    inliers: int
    distance_m: int | None
    reference: int | None = None
    """The photo of this place that fitted best."""
    name: str = ""


class Result(Struct, frozen=True, kw_only=True):
    query_id: str | None
    """None when the payload was too broken to carry one."""
    status: Status
    reason: Reason | None = None
    bytes: int
    place: MatchedPlace | None = None
    ranking: tuple[RankedPlace, ...] = ()
    searched: Literal["nearby", "everywhere"] | None = None
    historical: bool = False
    message: str | None = None
    """An error in words."""

    @classmethod
    def error(cls, reason: Reason, message: str, query_id: str | None = None, size: int = 0) -> "Result":
        return cls(query_id=query_id, status=Status.ERROR, reason=reason, bytes=size, message=message)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()
