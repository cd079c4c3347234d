"""A recording's file. `docs/field.md` gives the layout. Every `time_s` counts from its first frame."""

import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import msgspec
from msgspec import Meta, Struct, structs

from waysight.errors import WaysightError
from waysight.results import Result
from waysight_edge.clock import Clock, unix_time
from waysight_edge.pictures import from_jpeg
from waysight_edge.sensors.base import Grey, Motion
from waysight_edge.settings import Rectangle, Settings
from waysight_edge.settings_file import Table, as_table
from waysight_io.messages import Event

SUFFIX = ".wsr"
MAGIC = b"WSRECORDING"
VERSION = 1
MAX_ENTRY_BYTES = 20_000_000
_FRAMING = struct.Struct(">II")  # length, CRC-32
_PIPELINE_KEYS = ("profile", "method", "steering", "budget_bytes", "frames", "visits")
_CAMERA_KEYS = ("fps", "roll_deg", "facing_deg", "ignore")

Time = Annotated[float, Meta(ge=-86_400, le=10**8)]
Force = Annotated[float, Meta(ge=-100, le=100)]
Verdict = Literal["right", "wrong", "nothing"]


class Header(Struct, frozen=True, kw_only=True):
    device: str
    started_unix_s: Annotated[float, Meta(ge=86_400, le=10**11)]
    clock_trusted: bool
    settings: dict[str, Any]
    """Those that steer the pipeline, as in the TOML file. It holds no login."""

    @property
    def ignored(self) -> tuple[Rectangle, ...]:
        try:
            return msgspec.convert(self.settings["camera"].get("ignore", ()), tuple[Rectangle, ...])
        except msgspec.ValidationError as error:
            raise WaysightError(f"the recording's camera.ignore is damaged: {error}") from error


class Shot(Struct, frozen=True, tag="shot"):
    """An upright frame, with what the other sensors said."""

    time_s: Time
    jpeg: bytes
    motion: Motion | None = None
    gravity: list[tuple[Time, Force, Force, Force]] = []
    """Each accelerometer sample since the last shot, in g along the picture's right, down and forward."""

    def picture(self) -> Grey:
        if (grey := from_jpeg(self.jpeg)) is None:
            raise WaysightError(f"the recording's frame at {self.time_s:.2f} s is not a JPEG")
        return grey


class Named(Struct, frozen=True):
    id: str
    name: str


class Tap(Struct, frozen=True, tag="tap"):
    """What the person said of `place`, or of there being none on the screen."""

    time_s: Time
    verdict: Verdict
    place: Named | None = None


class Answer(Struct, frozen=True, tag="answer"):
    time_s: Time
    """Of the frame that was asked about."""
    latency_s: Annotated[float, Meta(ge=0, le=86_400)] | None
    """None if no answer came."""
    bytes: Annotated[int, Meta(ge=0)]
    outcome: str
    """`match`, or the result's reason."""
    place_id: str | None = None
    inliers: int = 0

    @classmethod
    def of(cls, result: Result, time_s: float, latency_s: float) -> "Answer":
        match = (result.place.id, result.ranking[0].inliers) if result.place and result.ranking else (None, 0)
        return cls(time_s, latency_s, result.bytes, str(result.reason or result.status), *match)


class Crossing(Struct, frozen=True, tag="crossing"):
    """A visit's start or end."""

    time_s: Time
    """When the device announced it."""
    kind: Literal["enter", "leave"]
    place: Named
    happened_s: Time
    """When the place was first seen, or first missed."""

    @classmethod
    def of(cls, event: Event, clock: Clock, time_s: float) -> "Crossing":
        """`clock` gives the Unix time of the recording's times."""
        place = Named(event.place.id, event.place.name)
        happened_s = min(time_s, max(0.0, unix_time(event.time) - clock.offset_s))
        return cls(time_s, event.event_type, place, happened_s)


Entry = Shot | Tap | Answer | Crossing


def pipeline_settings(settings: Settings) -> Table:
    return _steering_only(as_table(settings))


def _steering_only(table: Table) -> Table:
    """What a replay needs. No secret gets into a recording, and none from elsewhere can name a broker."""
    camera = table["camera"] if isinstance(table.get("camera"), dict) else {}
    kept = {name: table[name] for name in _PIPELINE_KEYS if name in table}
    return kept | {"camera": {name: camera[name] for name in _CAMERA_KEYS if name in camera}}


def opening_bytes(header: Header) -> bytes:
    return MAGIC + bytes([VERSION]) + entry_bytes(header)


def entry_bytes(entry: Header | Entry) -> bytes:
    body = msgspec.msgpack.encode(entry)
    return _FRAMING.pack(len(body), zlib.crc32(body)) + body


def is_recording(path: Path) -> bool:
    if path.suffix.lower() == SUFFIX:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


class Recording:
    """One that was cut short, as by a flat battery, is read up to the damage, and `warn` is told."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path, warn
        with path.open("rb") as file:
            opening = file.read(len(MAGIC) + 1)
            if opening[:-1] != MAGIC:
                raise WaysightError(f"{path}: not a recording; `waysight-edge record` makes one")
            if opening[-1] != VERSION:
                raise WaysightError(f"{path}: a recording of format {opening[-1]} needs a newer Waysight")
            if (header := _read(file, msgspec.msgpack.Decoder(Header))) is None:
                raise WaysightError(f"{path}: the recording is damaged at its start")
            self.header: Header = structs.replace(header, settings=_steering_only(header.settings))
            self._first_entry = file.tell()

    def entries(self) -> Iterator[Entry]:
        decoder, time_s = msgspec.msgpack.Decoder(Entry), 0.0
        with self._path.open("rb") as file:
            file.seek(self._first_entry)
            while file.peek(1):
                if (entry := _read(file, decoder)) is None:
                    self._warn(
                        f"{self._path} is cut short or damaged after {time_s:.1f} s; the rest is left out"
                    )
                    return
                time_s = max(time_s, entry.time_s)
                yield entry


def _read(file: BinaryIO, decoder: "msgspec.msgpack.Decoder[Any]") -> Any:
    try:
        length, checksum = _FRAMING.unpack(file.read(_FRAMING.size))
        body = file.read(min(length, MAX_ENTRY_BYTES))
        if (len(body), zlib.crc32(body)) == (length, checksum):
            return decoder.decode(body)
    except (struct.error, msgspec.DecodeError, ValueError, RecursionError, WaysightError):
        pass
    return None
