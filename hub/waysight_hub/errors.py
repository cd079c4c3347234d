"""Kinds of failure that the HTTP and MQTT faces tell apart."""

from collections.abc import Mapping, Sequence
from typing import Any

from waysight.errors import WaysightError


class NotFoundError(WaysightError):
    """The thing named does not exist."""


class ConflictError(WaysightError):
    """The request is sound, but not as things stand."""


class StorageError(WaysightError):
    """The database is full, locked, damaged or out of reach."""


def describe_invalid(problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's findings in one line, without the input that it would quote."""
    return "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in problems[:5])
