"""A square city of even density, in a real catalogue: real photos to find, among generated references.

The real photos lie in one corner, which is the same at every size. The unknowns are asked all over.
"""

import hashlib
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import waysight
from benchmarks.scale.distractors import Distractors
from benchmarks.sets import LabelledSet, Query, Reference, grey, load_set
from waysight import Capture, Fix, Method, Position, Result, Status
from waysight.geo import EARTH_RADIUS_M
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue, Change
from waysight_hub.catalogue.models import SHIPPED, store_model
from waysight_hub.recognition.describing import describe_missing
from waysight_hub.work import batched

REFERENCES_PER_KM2, REFERENCES_PER_PLACE = 400, 10
METHODS = (Method.DEFAULT, Method.TREE)
_ORIGIN = Position(39.9, 116.3)
_RIM_M = 420.0
"""Targets keep this far inside, so that a small city offers a query as many candidates as a large one."""
_STREET_QUERIES = 200
_CORNER_REFERENCES = 1600


@dataclass(frozen=True)
class Trial:
    query: Query
    fix: Fix

    def payload(self, gps: bool, method: Method = Method.DEFAULT) -> bytes:
        return waysight.encode(grey(self.query.path), Capture(fix=self.fix if gps else None), method=method)

    def is_first(self, result: Result) -> bool:
        return any(ranked.id in self.query.right for ranked in result.ranking[:1])

    def is_named(self, result: Result) -> bool:
        return result.status == Status.MATCH and self.is_first(result)

    def is_wrong(self, result: Result) -> bool:
        return result.place is not None and result.place.id not in self.query.right | self.query.near


class City:
    def __init__(self, data_folder: Path, size: int) -> None:
        self.size = size
        self._chance = random.Random(0)
        self._targets: dict[Reference, Position] = {}
        buildings, streets = load_set(data_folder, "buildings"), load_set(data_folder, "streets")
        self.known = [self._enrol(buildings, query) for query in buildings.known_queries]
        street_queries = self._chance.sample(streets.known_queries, _STREET_QUERIES)
        self.known += [self._enrol(streets, query) for query in street_queries]
        self._scenes = self._scatter(_CORNER_REFERENCES - len(self._targets), _CORNER_REFERENCES)
        self._scenes += self._scatter(size - _CORNER_REFERENCES, size, outside=_CORNER_REFERENCES)
        self.unknown = [
            Trial(Query(query.path, None, frozenset(), frozenset()), _fix_at(self._spot(size, _RIM_M), 60))
            for name in ("covers", "logos")
            for query in load_set(data_folder, name).queries
        ]

    def build(self, folder: Path, distractors: Distractors) -> None:
        with Catalogue.open(folder, create=True) as catalogue:
            for method in METHODS:
                store_model(catalogue, waysight.default_model(method), SHIPPED)
            with catalogue.change() as change:
                for target, position in self._targets.items():
                    add_place(
                        change, target.place, position, 1, lambda m, path=target.path: _describe(path, m)
                    )
            for batch in batched(enumerate(self._scenes), 50):
                with catalogue.change() as change:
                    for number, (position, photos) in batch:
                        add_place(change, f"scene-{number}", position, photos, distractors.describe)
            for method in METHODS:
                list(describe_missing(catalogue, waysight.default_model(method)))

    def _spot(self, size: int, rim_m: float = 0, outside: int = 0) -> Position:
        """In the square that holds `size` references, and not in the one that holds `outside`."""
        side_m, inner_side_m = (1000 * math.sqrt(count / REFERENCES_PER_KM2) for count in (size, outside))
        while True:
            north_m, east_m = (self._chance.uniform(rim_m, side_m - rim_m) for _ in range(2))
            if max(north_m, east_m) >= inner_side_m:
                return _ORIGIN.moved(north_m, east_m)

    def _scatter(self, references: int, size: int, outside: int = 0) -> list[tuple[Position, int]]:
        return [
            (self._spot(size, outside=outside), min(REFERENCES_PER_PLACE, references - done))
            for done in range(0, references, REFERENCES_PER_PLACE)
        ]

    def _enrol(self, source: LabelledSet, query: Query) -> Trial:
        """Move a query's place into the city, and the query's fix with it."""
        target = next(reference for reference in source.references if reference.place in query.right)
        spot = self._targets.setdefault(target, self._spot(_CORNER_REFERENCES, _RIM_M))
        assert query.fix and target.position
        north_m = math.radians(query.fix.lat - target.position.lat) * EARTH_RADIUS_M
        east_m = math.radians(query.fix.lon - target.position.lon) * EARTH_RADIUS_M
        moved = spot.moved(north_m, east_m * math.cos(math.radians(query.fix.lat)))
        return Trial(query, _fix_at(moved, query.fix.accuracy_m))


def add_place(
    change: Change, place_id: str, position: Position, photos: int, describe: Callable[[Method], bytes]
) -> None:
    """Straight into the tables, since these references have no picture to import."""
    place = {"id": place_id, "name": place_id, "lat": position.lat, "lon": position.lon}
    change.db.execute(schema.places.insert(), place | {"data": "{}", "enabled": True})
    common = {"place_id": place_id, "source": "generated", "features": 0, "added_s": 0}
    rows = [
        common | {"digest": hashlib.sha256(f"{place_id}/{n}".encode()).hexdigest()} for n in range(photos)
    ]
    described = [
        {"photo_id": photo_id, "model_id": waysight.default_model(method).id, "content": describe(method)}
        for photo_id in change.db.scalars(schema.photos.insert().returning(schema.photos.c.id), rows).all()
        for method in METHODS
    ]
    change.db.execute(schema.descriptions.insert(), described)
    change.touched.add(place_id)


def _describe(path: Path, method: Method) -> bytes:
    return waysight.describe(grey(path), waysight.default_model(method))


def _fix_at(position: Position, accuracy_m: float | None) -> Fix:
    return Fix(position.lat, position.lon, accuracy_m)
