"""Spreadsheets of places, manifests of photos, and GeoJSON."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_hub.catalogue.place_edits import PlaceEdit, clean_place_id
from waysight_io.files import decode_text, read_limited
from waysight_io.numbers import parse_position
from waysight_io.tables import MAX_TABLE_BYTES, Row, find_columns, parse_table

GEOJSON_SUFFIXES = frozenset({".geojson", ".json"})
_COLUMNS = ("path", "place", "name", "lat", "lon", "range_m")
_WGS84_NAMES = ("CRS84", "4326")


@dataclass(frozen=True)
class PlaceRow:
    place: str
    edit: PlaceEdit
    photo: Path | None = None


LabelledRows = Iterator[tuple[str, Callable[[], PlaceRow]]]
"""Each row's name, and a reader that raises if that row is bad."""


def read_place_file(path: Path, label: str) -> LabelledRows:
    content = read_limited(path, MAX_TABLE_BYTES)
    if path.suffix.lower() in GEOJSON_SUFFIXES:
        for number, feature in enumerate(_features(content, label), 1):
            yield f"{label} feature {number}", partial(_feature, feature)
    else:
        for row in parse_table(content, label, _COLUMNS, any_of=("place", "name")):
            yield row.label, partial(_table_row, row, path.parent)


def _table_row(row: Row, folder: Path) -> PlaceRow:
    place = _place_row(row, row.position(), dict(row.extras))
    return dataclasses.replace(place, photo=row.path(folder)) if row.text("path") else place


def _place_row(row: Row, position: Position | None, data: dict[str, Any]) -> PlaceRow:
    edit = PlaceEdit(
        name=row.text("name") or None,
        lat=position.lat if position else None,
        lon=position.lon if position else None,
        range_m=row.metres("range_m"),
        data=data,
    )
    edit.check()
    if not (place := row.text("place") or " ".join(row.text("name").split())):
        raise WaysightError("it has neither a place id nor a name")
    return PlaceRow(clean_place_id(place), edit)


def _features(content: bytes, label: str) -> list[Any]:
    try:
        document = json.loads(decode_text(content, label))
    except (ValueError, RecursionError) as error:
        raise WaysightError(f"{label}: not JSON: {error}") from error
    match document:
        case {"crs": {"properties": {"name": str(name)}}} if not name.endswith(_WGS84_NAMES):
            raise WaysightError(f"{label}: its coordinates are in {name}; export it in WGS 84 (EPSG:4326)")
        case {"features": list(features)} | [*features]:
            return features
        case {"type": "Feature"}:
            return [document]
    raise WaysightError(f"{label}: not GeoJSON: it has no list of 'features'")


def _feature(feature: Any) -> PlaceRow:
    if not isinstance(feature, dict) or not isinstance(properties := feature.get("properties") or {}, dict):
        raise WaysightError("not a GeoJSON feature")
    keys = list(properties)
    known = {column: keys[at] for column, at in find_columns(keys, ("place", "name", "range_m")).items()}
    cells = {column: _text(properties[key], key) for column, key in known.items()}
    cells["place"] = cells.get("place") or _text(feature.get("id"), "id")
    data = {
        key: value for key, value in properties.items() if key not in known.values() and value is not None
    }
    return _place_row(Row("", cells), _centre(feature.get("geometry")), data)


def _text(value: Any, key: str) -> str:
    if isinstance(value, dict | list | bool):
        raise WaysightError(f"{key!r} is neither text nor a number")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def _centre(geometry: Any) -> Position | None:
    """A point, or the middle of an outline such as a building's."""
    match geometry:
        case None:
            return None
        case {"type": "Point", "coordinates": point}:
            return _position(point)
        case (
            {"type": "LineString" | "MultiPoint", "coordinates": [*outline]}
            | {"type": "Polygon" | "MultiLineString", "coordinates": [[*outline], *_]}
            | {"type": "MultiPolygon", "coordinates": [[[*outline], *_], *_]}
        ) if corners := list(filter(None, map(_position, outline))):
            lats = [corner.lat for corner in corners]
            easts = [(corner.lon - corners[0].lon + 180) % 360 - 180 for corner in corners]
            lon = corners[0].lon + (min(easts) + max(easts)) / 2
            return Position((min(lats) + max(lats)) / 2, (lon + 180) % 360 - 180)
    raise WaysightError("its geometry is not a point, a line or a polygon")


def _position(point: Any) -> Position | None:
    match point:
        case [lon, lat, *_]:
            return parse_position(_text(lat, "latitude"), _text(lon, "longitude"))
    raise WaysightError("its coordinates are not [longitude, latitude]")
