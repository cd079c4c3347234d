"""What the catalogue could recognise when an evaluation began."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from waysight.arrays import Doubles
from waysight.atlas import earth_point
from waysight.geo import Position
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.photos import PhotoRecord, list_photos
from waysight_hub.catalogue.places import list_places
from waysight_io.numbers import position_of


class Enrolled:
    def __init__(self, catalogue: Catalogue) -> None:
        places = list_places(catalogue)
        enabled = {place.id for place in places if place.enabled}
        self.names = {place.id: place.name for place in places}
        """Of every place, even one that is disabled or has no photo."""
        self.photos = {photo.id: photo for photo in list_photos(catalogue) if photo.place in enabled}
        self._photos_of: dict[str, list[PhotoRecord]] = defaultdict(list)
        self._copies: dict[str, list[int]] = defaultdict(list)
        for photo in self.photos.values():
            self._photos_of[photo.place].append(photo)
            self._copies[photo.digest].append(photo.id)
        self._positions = {place.id: position_of(place.lat, place.lon) for place in places}
        self._placed = [place for place in self._photos_of if self._positions[place]]
        self._rows = {place: row for row, place in enumerate(self._placed)}
        points = [earth_point(self._positions[place]) for place in self._placed]
        self._points = np.array(points).reshape(-1, 3).T.copy()

    def title(self, place: str) -> str:
        name = self.names.get(place, place)
        return place if name == place else f"{name} [{place}]"

    def copies_of(self, digest: str) -> frozenset[int]:
        """The photos that were imported from a file with this SHA-256."""
        return frozenset(self._copies.get(digest, ()))

    def photos_of(self, places: Iterable[str], without: Collection[int] = ()) -> list[PhotoRecord]:
        return [
            photo for place in places for photo in self._photos_of.get(place, ()) if photo.id not in without
        ]

    def right_places(self, label: str | None, within_m: float, without: Collection[int]) -> list[str]:
        """The labelled place, then those near it, as far as they still have a photo to be recognised by."""
        if label is None:
            return []
        places = [label]
        if within_m and (position := self._positions.get(label)):
            places += [self._placed[row] for row in np.flatnonzero(self._squares(position) <= within_m**2)]
        return [place for place in dict.fromkeys(places) if self._has_photo(place, without)]

    def nearest_place(self, position: Position, without: Collection[int]) -> str | None:
        """The answer of GPS with no camera."""
        squares = self._squares(position)
        for place in {self.photos[photo_id].place for photo_id in without}:
            if place in self._rows and not self._has_photo(place, without):
                squares[self._rows[place]] = np.inf
        return self._placed[squares.argmin()] if np.isfinite(squares).any() else None

    def distance_m(self, position: Position | None, photo: PhotoRecord) -> float | None:
        """To the photo's place."""
        spot = self._positions[photo.place] or position_of(photo.lat, photo.lon)
        return position.distance_m(spot) if position and spot else None

    def _has_photo(self, place: str, without: Collection[int]) -> bool:
        return any(photo.id not in without for photo in self._photos_of.get(place, ()))

    def _squares(self, position: Position) -> Doubles:
        offsets = self._points - np.array(earth_point(position))[:, None]
        squares: Doubles = np.einsum("ap,ap->p", offsets, offsets)
        return squares
