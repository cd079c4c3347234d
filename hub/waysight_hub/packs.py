"""Exporting the regions of an area or a route, for a device that recognises by itself."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from waysight import Model
from waysight.errors import WaysightError
from waysight.geo import EARTH_RADIUS_M, Fix, Position
from waysight.pack import MAX_REFERENCES, PackedPlace, write_pack
from waysight.query import pack
from waysight.regions import ALL_KEYS, region_of
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import ConflictError
from waysight_hub.recognition.source import CatalogueSource
from waysight_hub.work import Progress, batched, no_progress

WORST_ACCURACY_M = 100.0
"""With a fix at least this good, a pack answers inside its area exactly as the hub does."""
_MAX_DISCS = 100_000
_AREA_STEP_M, _ROUTE_STEP_M = 10_000.0, 250.0
_BATCH = 64


class Disc(NamedTuple):
    centre: Position
    radius_m: float


class PackSummary(NamedTuple):
    places: int
    photos: int


def area_discs(south_west: Position, north_east: Position) -> Iterator[Disc]:
    """A west edge that lies east of the east edge means an area across the antimeridian."""
    if south_west.lat > north_east.lat:
        raise WaysightError("the area's south edge lies north of its north edge")
    height, width = north_east.lat - south_west.lat, north_east.lon - south_west.lon
    width += 360 * (width < 0)
    step = math.degrees(_AREA_STEP_M / EARTH_RADIUS_M)
    rows, columns = max(1, math.ceil(height / step)), max(1, math.ceil(width / step))
    for row, column in itertools.product(range(rows), range(columns)):
        lat, lon = (
            south_west.lat + height * (row + 0.5) / rows,
            south_west.lon + width * (column + 0.5) / columns,
        )
        corners = (
            Position(min(90, max(-90, lat + sign * height / rows / 2)), width / columns / 2)
            for sign in (-1, 1)
        )
        yield Disc(Position(lat, (lon + 180) % 360 - 180), max(map(Position(lat, 0).distance_m, corners)))


def route_discs(route: Sequence[Position], width_m: float) -> Iterator[Disc]:
    """Covering `width_m` to each side, also between points that lie far apart."""
    last = route[0]
    yield Disc(last, width_m + _ROUTE_STEP_M)
    for start, end in itertools.pairwise(route):
        steps = max(1, math.ceil(2 * start.distance_m(end) / _ROUTE_STEP_M))
        east = (end.lon - start.lon + 180) % 360 - 180
        for step in range(1, steps + 1):
            lat = min(90, max(-90, start.lat + (end.lat - start.lat) * step / steps))
            point = Position(lat, (start.lon + east * step / steps + 180) % 360 - 180)
            if last.distance_m(point) > _ROUTE_STEP_M / 2:
                yield Disc(last := point, width_m + _ROUTE_STEP_M)


def keys_within(discs: Iterable[Disc]) -> list[range]:
    """Every key that a fix in one of the discs may search, in order and once."""
    spans: set[range] = set()
    for count, (centre, radius_m) in enumerate(discs):
        if count == _MAX_DISCS:
            raise WaysightError("this area or route is too large; leave it out to pack the whole catalogue")
        spans.update(region_of(Fix(centre.lat, centre.lon, WORST_ACCURACY_M + radius_m / 2)))
    merged: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return merged


def export_pack(
    catalogue: Catalogue,
    model: Model,
    file: IO[bytes],
    discs: Iterable[Disc] | None = None,
    progress: Progress = no_progress,
) -> PackSummary:
    """With no `discs`, of the whole catalogue. Places with no position are in every pack."""
    source = CatalogueSource(catalogue, model)
    places: dict[str, PackedPlace] = {}
    photo_ids: list[int] = []
    for keys in [ALL_KEYS] if discs is None else keys_within(discs):
        if source.holds_over(MAX_REFERENCES - len(photo_ids), keys):
            raise WaysightError(f"a pack holds at most {MAX_REFERENCES:,} photos; choose a smaller area")
        for entry in source.entries(keys):
            if entry.place.id not in places:
                place = source.place(entry.place.id) or entry.place
                places[place.id] = PackedPlace(place, mistakes=[pack(q) for q in source.mistakes(place.id)])
            places[entry.place.id].references[entry.reference_id] = entry.viewpoint
            photo_ids.append(entry.reference_id)
    if not photo_ids:
        raise ConflictError("there is no enabled place with a photo there; check latitude and longitude")

    def descriptions() -> Iterator[tuple[int, bytes]]:
        for done, batch in enumerate(batched(photo_ids, _BATCH)):
            if len(found := source.descriptions(batch)) < len(batch):
                raise ConflictError("a photo was removed while the pack was written; make it again")
            yield from found.items()
            progress(done * _BATCH + len(batch), len(photo_ids))

    write_pack(file, model, list(places.values()), descriptions())
    return PackSummary(len(places), len(photo_ids))
