"""Numbers as people type them. Each parser returns None for a cell that says there is no value."""

import re
import unicodedata

from waysight.errors import WaysightError
from waysight.geo import Position

_ABSENT = frozenset({"", "-", "n/a", "na", "null", "none", "nan"})
_UNSIGNED = r"(?:\d{1,12}(?:[.,]\d{0,30})?|[.,]\d{1,30})(?:e[-+]?\d{1,2})?"
_DEGREES = re.compile(
    rf"(?P<before>[nsew]?) ?(?P<sign>[-+]?)(?P<degrees>{_UNSIGNED})"
    rf"(?: ?(?:°|o|deg)(?: ?(?P<minutes>{_UNSIGNED}) ?'(?: ?(?P<seconds>{_UNSIGNED}) ?(?:\"|''))?)?)?"
    r" ?(?P<after>[nsew]?)"
)
_DISTANCE = re.compile(rf"\+?({_UNSIGNED}) ?(m|km|)")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2032\u2019\u201d", "--''\"")


def parse_degrees(text: str, what: str, hemispheres: str = "") -> float | None:
    """`45.75`, `45,75`, `3.7° W` or `45°45'02"N`. `hemispheres` is the positive letter, then the negative."""
    if (plain := _plain(text)) in _ABSENT:
        return None
    if not (match := _DEGREES.fullmatch(plain)):
        raise WaysightError(f"{what} {text!r} is not a number of degrees")
    letter = match["before"] + match["after"]
    if letter and letter not in tuple(hemispheres):
        hint = "; latitude and longitude may be swapped" if hemispheres else ""
        raise WaysightError(f"{what} {text!r} has the wrong compass letter{hint}")
    degrees, minutes, seconds = (_decimal(match[part] or "0") for part in ("degrees", "minutes", "seconds"))
    is_negative = match["sign"] == "-" or letter in ("s", "w")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1)


def parse_position(lat_text: str, lon_text: str) -> Position | None:
    return position_of(parse_degrees(lat_text, "latitude", "ns"), parse_degrees(lon_text, "longitude", "ew"))


def position_of(lat: float | None, lon: float | None) -> Position | None:
    """Exactly 0, 0 is how other programs say that they have no position."""
    if lat is None and lon is None:
        return None
    if lat is None or lon is None:
        raise WaysightError(f"the {'latitude' if lat is None else 'longitude'} is missing")
    return None if lat == lon == 0 else Position(lat, lon)


def parse_metres(text: str, what: str, *, decimal_mark: str = ".") -> float | None:
    if (plain := _plain(text)) in _ABSENT:
        return None
    if not (match := _DISTANCE.fullmatch(re.sub(r"(?<=\d) (?=\d{3}\b)", "", plain))):
        raise WaysightError(f"{what} {text!r} is not a distance in metres")
    grouped = _MAYBE_THOUSANDS.fullmatch(match[1])
    if grouped and not grouped[1] == decimal_mark == ".":
        raise WaysightError(f"{what} {text!r} is ambiguous; write whole metres with no thousands separator")
    return _decimal(match[1]) * (1000 if match[2] == "km" else 1)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).lower().split())


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))
