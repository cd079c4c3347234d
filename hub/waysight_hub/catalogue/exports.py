"""Sightings as CSV and GeoJSON, written as they are read."""

import csv
import dataclasses
import io
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any

import msgspec

from waysight_hub.catalogue.sightings import Sighting
from waysight_hub.work import batched

_BATCH = 500


class ExportFormat(StrEnum):
    CSV = "csv"
    GEOJSON = "geojson"


def export_sightings(sightings: Iterable[Sighting], export_format: ExportFormat) -> Iterator[bytes]:
    return _csv(sightings) if export_format is ExportFormat.CSV else _geojson(sightings)


def _csv(sightings: Iterable[Sighting]) -> Iterator[bytes]:
    # Without the byte-order mark, Excel shows "Caffè" as "CaffÃ¨".
    yield _lines([[field.name for field in dataclasses.fields(Sighting)]]).encode("utf-8-sig")
    for batch in batched(sightings, _BATCH):
        yield _lines(map(_cell, vars(sighting).values()) for sighting in batch).encode()


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _geojson(sightings: Iterable[Sighting]) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","features":['
    for number, batch in enumerate(batched(sightings, _BATCH)):
        yield (b",\n" if number else b"\n") + b",\n".join(map(_feature, batch))
    yield b"\n]}\n"


def _feature(sighting: Sighting) -> bytes:
    point = None if sighting.lat is None else {"type": "Point", "coordinates": [sighting.lon, sighting.lat]}
    return msgspec.json.encode({"type": "Feature", "geometry": point, "properties": sighting})
