"""The references, read from their source a shard at a time and kept under a memory limit.

A shard is a range of keys. One with too many references is halved, so shards follow the cells of
`regions` where places are dense, and gather many cells where they are sparse. A change forgets
only the shards that it touches, which is why its cost does not grow with the catalogue.
"""

import bisect
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cachetools import Cache, LRUCache

from waysight.atlas import Atlas, Sheet
from waysight.encoding import described_features
from waysight.errors import PayloadError, StaleError, WaysightError
from waysight.model import Model
from waysight.postings_file import map_postings, save_postings, stamp_of
from waysight.regions import ALL_KEYS
from waysight.results import Reason
from waysight.search import MAX_SHARD_REFERENCES, Postings
from waysight.source import Source

_OVERHEAD_BYTES = 2000


class _Budget(LRUCache[Any, Any]):
    """Drops what was used longest ago, to stay within so many bytes."""

    def keep(self, name: object, value: object) -> None:
        with suppress(ValueError):  # Larger than the whole budget: used once, and not kept.
            self[name] = value

    def peek(self) -> list[Any]:
        """Every value, without counting as a use."""
        return [Cache.__getitem__(self, name) for name in self]


class Shards:
    def __init__(self, model: Model, source: Source, folder: Path | None, memory_bytes: int) -> None:
        """With a `folder`, postings are files there, which the kernel pages in and out."""
        self.index = model.new_index()
        self._model, self._source = model, source
        self._folder = folder and folder / model.id
        self._lock = threading.RLock()
        self._bounds = [ALL_KEYS.start, ALL_KEYS.stop]
        self._sheets = _Budget(memory_bytes // 4, lambda sheet: sheet.size)
        self._atlases = _Budget(memory_bytes // 8, lambda atlas: atlas.size)
        # With a folder, postings take memory only while the disk is full.
        postings_bytes = memory_bytes * (1 if folder else 3) // 8
        self._references = _Budget(memory_bytes * 5 // 8 - postings_bytes, lambda held: held[1])
        self._postings = _Budget(postings_bytes, lambda held: held[2])

    def forget(self, place_ids: Collection[str], keys: Iterable[int]) -> None:
        """Call after a change, with the places that changed and their references' keys now."""
        with self._lock:
            stale = {self._shard_of(key) for key in keys}
            stale |= {
                sheet.keys for sheet in self._sheets.peek() if not sheet.place_set.isdisjoint(place_ids)
            }
            for shard in stale:
                if sheet := self._sheets.pop(shard, None):
                    self._drop_what_came_from(sheet)

    def atlas(self, region: Sequence[range], deadline_s: float) -> Atlas:
        """Of the shards that overlap the region."""
        sheets: list[Sheet] = []
        for keys in region:
            key = max(keys.start, sheets[-1].keys.stop) if sheets else keys.start
            while key < keys.stop:
                sheets.append(self._sheet(key, deadline_s))
                key = sheets[-1].keys.stop
        sheets = [sheet for sheet in sheets if sheet.place_ids]
        name = tuple(sheet.serial for sheet in sheets)
        with self._lock:
            atlas: Atlas = self._atlases.get(name) or Atlas(sheets)
            self._atlases.keep(name, atlas)
        return atlas

    def postings(self, sheet: Sheet, deadline_s: float) -> Postings:
        with self._lock:
            stamp, postings, _ = self._postings.get(sheet.keys) or (None, (), 0)
            if stamp != sheet.stamp:
                _check_deadline(deadline_s)
                postings, size = self._load_postings(sheet)
                self._postings.keep(sheet.keys, (sheet.stamp, postings, size + _OVERHEAD_BYTES))
            return postings

    def references(self, names: Sequence[tuple[int, int]]) -> list[Any]:
        """By id and fingerprint."""
        with self._lock:
            held: dict[tuple[int, int], Any] = {name: self._references.get(name) for name in names}
        if missing := [name for name, found in held.items() if found is None]:
            read = self.read([reference_id for reference_id, _ in missing])
            held |= dict(zip(missing, read, strict=True))
            with self._lock:
                for name in missing:
                    self._references.keep(name, held[name])
        return [held[name][0] for name in names]

    def _drop_what_came_from(self, sheet: Sheet) -> None:
        for serials in [serials for serials in self._atlases if sheet.serial in serials]:
            del self._atlases[serials]
        for name in zip(sheet.reference_ids.tolist(), sheet.fingerprints.tolist(), strict=True):
            self._references.pop(name, None)

    def _shard_of(self, key: int) -> range:
        after = bisect.bisect(self._bounds, key)
        return range(self._bounds[after - 1], self._bounds[after])

    def _sheet(self, key: int, deadline_s: float) -> Sheet:
        with self._lock:
            sheet: Sheet | None = self._sheets.get(keys := self._shard_of(key))
            if sheet is not None:
                return sheet
            _check_deadline(deadline_s)
            while True:
                if not self._source.holds_over(MAX_SHARD_REFERENCES, keys):
                    entries = self._source.entries(keys)
                    if len(entries) <= MAX_SHARD_REFERENCES:
                        break
                self._halve(keys)
                keys = self._shard_of(key)
            sheet = Sheet(keys, entries)
            self._sheets.keep(keys, sheet)
            return sheet

    def _halve(self, keys: range) -> None:
        if len(keys) == 1:
            raise WaysightError(f"over {MAX_SHARD_REFERENCES} references share one key; give them other ids")
        bisect.insort(self._bounds, (keys.start + keys.stop) // 2)
        self._postings.pop(keys, None)
        if path := self._path(keys):
            with suppress(OSError):
                path.unlink()

    def _path(self, keys: range) -> Path | None:
        return self._folder and self._folder / f"{keys.start:016x}-{keys.stop:016x}.postings"

    def _load_postings(self, sheet: Sheet) -> tuple[Postings, int]:
        """The postings, and how much of the process's own memory they take."""
        path, stamp = self._path(sheet.keys), stamp_of(sheet.stamp)
        if path and (mapped := map_postings(path, stamp)):
            return mapped, 0
        built = self.index.post([reference for reference, _ in self.read(sheet.reference_ids.tolist())])
        if path:
            with suppress(OSError):  # A full disk must not stop recognition.
                save_postings(path, stamp, built)
            if mapped := map_postings(path, stamp):
                return mapped, 0
        for array in built:
            array.setflags(write=False)
        return built, sum(array.nbytes for array in built)

    def read(self, reference_ids: list[int]) -> list[tuple[Any, int]]:
        """Straight from the source, each with its size."""
        found = self._source.descriptions(reference_ids)
        if len(found) < len(reference_ids):
            raise StaleError
        return [
            (self.index.read(described_features(found[key], self._model)), len(found[key]) + _OVERHEAD_BYTES)
            for key in reference_ids
        ]


def _check_deadline(deadline_s: float) -> None:
    if time.monotonic() > deadline_s:
        raise PayloadError(Reason.INDEXING, "the index is still being loaded")
