"""What may be said of a place, and the limits on it."""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import msgspec

from waysight.errors import WaysightError
from waysight_io.numbers import position_of

MAX_TEXT_LENGTH = 200
MAX_RANGE_M = 50_000
MAX_DATA_BYTES = 8_192
"""A place's data travels with every match."""
MAX_DATA_DEPTH = 8
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")

Clearable = Literal["position", "range_m"]


@dataclass(frozen=True, kw_only=True)
class PlaceEdit:
    """Whatever is absent stays as it is."""

    # Over HTTP and MQTT, a misspelt field must be an error, not an edit that does nothing.
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    name: str | None = None
    lat: float | None = None
    lon: float | None = None
    range_m: float | None = None
    enabled: bool | None = None
    data: dict[str, Any] = field(default_factory=dict)
    """Merged into the place's data. A null removes its key."""
    clear: tuple[Clearable, ...] = ()

    def check(self) -> None:
        if self.name is not None:
            _check_text(self.name, "name")
        position_of(self.lat, self.lon)
        if self.range_m is not None and not 0 < self.range_m <= MAX_RANGE_M:
            raise WaysightError(f"range_m {self.range_m} must be above 0 and at most {MAX_RANGE_M}")
        encode_data(self.data)


def clean_place_id(text: str) -> str:
    """Accents are composed, since a Mac spells a folder's name otherwise than a spreadsheet does."""
    place_id = unicodedata.normalize("NFC", text.strip())
    _check_text(place_id, "id")
    if place_id in (".", "..") or "\n" in place_id:
        raise WaysightError(f"{place_id!r} cannot be a place's id")
    return place_id


def encode_data(data: dict[str, Any]) -> str:
    _check_depth(data, MAX_DATA_DEPTH)
    try:
        content = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
        msgspec.json.decode(content)  # what results are written with
    except ValueError as error:
        raise WaysightError(f"the place's data is not valid JSON: {error}") from error
    if len(content) > MAX_DATA_BYTES:
        raise WaysightError(f"the place's data is over the limit of {MAX_DATA_BYTES} bytes")
    return content.decode()


def _check_depth(value: Any, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise WaysightError(f"the place's data is nested more than {MAX_DATA_DEPTH} deep")
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, levels - 1)


def _check_text(text: str, what: str) -> None:
    if not text.strip():
        raise WaysightError(f"the place's {what} is empty")
    if len(text) > MAX_TEXT_LENGTH:
        raise WaysightError(f"the place's {what} is over the limit of {MAX_TEXT_LENGTH} characters")
    if _NOT_TEXT.search(text):
        raise WaysightError(f"the place's {what} {text!r} holds a control character or is not UTF-8")
