"""What passes between a hub and one of its workers, as MessagePack."""

from typing import Self

import msgspec
from msgspec import Struct

from waysight.query import Method
from waysight.results import Reason, Result, Status


class Setup(Struct, frozen=True):
    """The first message. It is not on the command line, since the URL may hold a password."""

    folder: bytes
    database: str | None
    index_memory_mb: int


class Question(Struct, frozen=True, array_like=True):
    payload: bytes
    device: str | None
    """Whose sighting to record, if anyone's."""


class Answer(Struct, array_like=True, tag=True):
    json: bytes
    status: Status
    reason: Reason | None
    query_bytes: int
    duration_s: float | None = None
    """None for a query that never reached the recogniser."""
    is_sighting_lost: bool = False

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(msgspec.json.encode(result), result.status, result.reason, result.bytes)


class Pulse(Struct, frozen=True, array_like=True, tag=True):
    """The state of a worker's indexes. The first says that it takes questions."""

    current: dict[Method, str]
    model_ids: list[str]
    photos_to_index: int
