"""A pack: part of a catalogue in one file, for recognising with no hub.

It is a ZIP archive of `pack.json`, `model` and `descriptions/ID`. Descriptions stay in it until needed.
"""

import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Self

import msgspec
from msgspec import Struct, field

from waysight.errors import WaysightError
from waysight.finder import RANKED_PLACES, Finder
from waysight.memory_source import MemorySource
from waysight.model import Model
from waysight.places import Place, Viewpoint
from waysight.query import refusal, unpack
from waysight.results import Reason, Result
from waysight.source import Entry

MAX_REFERENCES = 200_000
_VERSION = 1
_MAX_MEMBER_BYTES = 256 << 20
_MEMORY_MB = 48


class PackedPlace(Struct, frozen=True):
    place: Place
    references: dict[int, Viewpoint] = field(default_factory=dict)
    mistakes: list[bytes] = field(default_factory=list)
    """Query payloads of the pack's model."""


class _Versioned(Struct):
    version: int


class _Contents(_Versioned):
    places: list[PackedPlace]


def write_pack(
    file: IO[bytes], model: Model, places: list[PackedPlace], descriptions: Iterable[tuple[int, bytes]]
) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("pack.json", msgspec.json.encode(_Contents(_VERSION, places)))
        archive.writestr("model", model.to_bytes())
        for reference_id, description in descriptions:
            archive.writestr(f"descriptions/{reference_id}", description)


class Pack:
    def __init__(self, path: str | PathLike[str], index_folder: Path | None = None) -> None:
        """The index is built as it is needed. In an `index_folder` it outlasts the process."""
        self._path = Path(path)
        with ExitStack() as opened, self._reading():
            self._archive = opened.enter_context(zipfile.ZipFile(path))
            listing = self._member("pack.json")
            if (version := msgspec.json.decode(listing, type=_Versioned).version) != _VERSION:
                raise WaysightError(f"it has format {version}, and needs a newer Waysight")
            self.model = Model.from_bytes(self._member("model"))
            source = self._load(msgspec.json.decode(listing, type=_Contents).places)
            self.place_count, self.reference_count = len(source.places), len(source.references)
            folder = index_folder or Path(opened.enter_context(tempfile.TemporaryDirectory()))
            self._finder = Finder(self.model, source, folder, _MEMORY_MB)
            self.close = opened.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self) -> None:
        """Index all of it now, rather than as queries need it."""
        with self._reading():
            self._finder.prepare()

    def verify(self) -> None:
        """Read the whole file, and raise if any of it is damaged."""
        with self._reading():
            if damaged := self._archive.testzip():
                raise WaysightError(f"{damaged} is damaged")

    def recognize(self, payload: bytes) -> Result:
        """Never raises."""
        try:
            with self._reading():
                return self._finder.recognize(payload, (), RANKED_PLACES)
        except WaysightError as error:
            return refusal(payload, Reason.INTERNAL_ERROR, str(error))

    def _load(self, places: list[PackedPlace]) -> MemorySource:
        if sum(len(packed.references) for packed in places) > MAX_REFERENCES:
            raise WaysightError(f"it holds over {MAX_REFERENCES} references")
        source = MemorySource(lambda reference_id: self._member(f"descriptions/{reference_id}"))
        for packed in places:
            source.places[packed.place.id] = packed.place
            source.mistakes_of[packed.place.id] = dict(enumerate(map(unpack, packed.mistakes)))
            for reference_id, viewpoint in packed.references.items():
                checksum = self._archive.getinfo(f"descriptions/{reference_id}").CRC
                source.file(
                    Entry(reference_id, packed.place, viewpoint, reference_id % 2**31 << 32 | checksum)
                )
        return source

    def _member(self, name: str) -> bytes:
        member = self._archive.getinfo(name)
        if member.file_size > _MAX_MEMBER_BYTES or member.compress_type != zipfile.ZIP_STORED:
            raise WaysightError(f"{name} is too large, or has been compressed")
        return self._archive.read(member)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WaysightError(f"{self._path}: {error.strerror or error}") from error
        except (
            WaysightError,
            zipfile.BadZipFile,
            zlib.error,
            msgspec.DecodeError,
            EOFError,
            KeyError,
            OverflowError,
            RuntimeError,
            ValueError,
        ) as error:
            raise WaysightError(f"{self._path} is not a usable pack: {error}") from error
