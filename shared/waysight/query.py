"""The query payload's envelope: everything but the features. `docs/payload.md` gives the layout."""

import itertools
import math
import os
import re
import secrets
import struct
import time
import zlib
from enum import StrEnum

from msgspec import Struct, field, structs

from waysight.errors import PayloadError, WaysightError
from waysight.geo import Fix
from waysight.results import Reason, Result

VERSION = 1
MAX_PAYLOAD_BYTES = 16_384
MIN_BUDGET_BYTES = 128
DEFAULT_BUDGET_BYTES = 3_000


class Method(StrEnum):
    DEFAULT = "default"
    HISTOGRAM = "histogram"
    TREE = "tree"
    FGCC = "fgcc"
    GAGCC = "gagcc"


class Steering(StrEnum):
    """What turns a feature's binary tests."""

    GRAVITY = "gravity"
    OWN = "own"
    BOTH = "both"


_MAGIC = b"W"
# magic, version, length, method and frame fault, flags, model, sender, counter, time in ms
_FIXED = struct.Struct(">cBHBB8s6sI6s")
_FIX = struct.Struct(">iiH")
_ANGLE = struct.Struct(">H")
_CHECKSUM = struct.Struct(">I")
_METHODS = tuple(Method)
_FRAME_FAULTS = (None, Reason.DARK_FRAME, Reason.BLANK_FRAME, Reason.BLURRED_FRAME)
_QUERY_ID = re.compile(r"([0-9a-f]{12})-(0|[1-9][0-9]{0,8})")
_UNITS_PER_DEGREE = 10_000_000
_NO_ACCURACY = 0xFFFF


class _Flag:
    """Plain numbers: an IntFlag's operators would take as long as the rest of `unpack`."""

    FIX = 1
    HEADING = 2
    ROLL = 4
    HISTORICAL = 8
    CLOCK_UNTRUSTED = 16
    REHEARSAL = 32


def new_query_id() -> str:
    """An id that no other process or boot makes. It needs neither a clock nor a disk."""
    return f"{_sender}-{next(_counter) % 10**9}"


def _renew_sender() -> None:
    global _sender
    _sender = secrets.token_hex(6)


_sender: str
_counter = itertools.count(1)
_renew_sender()
os.register_at_fork(after_in_child=_renew_sender)


class Capture(Struct, frozen=True, kw_only=True):
    """When, where and how a frame was taken."""

    query_id: str = field(default_factory=new_query_id)
    """Twelve hex digits, a dash and a counter of up to nine digits."""
    time_s: float = field(default_factory=time.time)
    """Unix time."""
    fix: Fix | None = None
    heading_deg: float | None = None
    """The way the camera looks, clockwise from north."""
    roll_deg: float | None = None
    """atan2(x, y) of gravity in the frame, x right and y down. None is taken as upright."""
    historical: bool = False
    clock_trusted: bool = True
    rehearsal: bool = False
    """Answered, but neither recorded nor shown."""

    def __post_init__(self) -> None:
        if not _QUERY_ID.fullmatch(self.query_id):
            raise WaysightError(f"query id {self.query_id!r} is not of the form 0123456789ab-1")
        if not isinstance(self.fix, Fix | None):
            raise WaysightError(f"{self.fix!r} is not a Fix(lat, lon, accuracy_m)")
        if not 0 <= self.time_s * 1000 < 2**47:
            raise WaysightError(f"time {self.time_s} is not a Unix time in seconds")
        for name, angle in (("heading", self.heading_deg), ("roll", self.roll_deg)):
            if angle is not None and not math.isfinite(angle):
                raise WaysightError(f"{name} {angle} is not an angle")


class Query(Struct, frozen=True, kw_only=True):
    capture: Capture
    model_id: str
    method: Method
    frame_fault: Reason | None
    body: bytes
    """The features, coded as the method defines."""


def pack(query: Query) -> bytes:
    capture = query.capture
    flags = _Flag.HISTORICAL * capture.historical | _Flag.CLOCK_UNTRUSTED * (not capture.clock_trusted)
    flags |= _Flag.REHEARSAL * capture.rehearsal
    optional = b""
    if fix := capture.fix:
        flags |= _Flag.FIX
        accuracy = (
            _NO_ACCURACY if fix.accuracy_m is None else min(math.ceil(fix.accuracy_m), _NO_ACCURACY - 1)
        )
        optional += _FIX.pack(
            round(fix.lat * _UNITS_PER_DEGREE), round(fix.lon * _UNITS_PER_DEGREE), accuracy
        )
    for flag, angle in ((_Flag.HEADING, capture.heading_deg), (_Flag.ROLL, capture.roll_deg)):
        if angle is not None:
            flags |= flag
            optional += _ANGLE.pack(round(angle % 360 * 100) % 36_000)
    length = _FIXED.size + len(optional) + len(query.body) + _CHECKSUM.size
    if length > MAX_PAYLOAD_BYTES:
        raise WaysightError(f"a payload of {length} bytes is over the limit of {MAX_PAYLOAD_BYTES}")
    sender, counter = capture.query_id.split("-")
    fixed = _FIXED.pack(
        _MAGIC,
        VERSION,
        length,
        _METHODS.index(query.method) << 4 | _FRAME_FAULTS.index(query.frame_fault),
        flags,
        bytes.fromhex(query.model_id),
        bytes.fromhex(sender),
        int(counter),
        round(capture.time_s * 1000).to_bytes(6),
    )
    content = fixed + optional + query.body
    return content + _CHECKSUM.pack(zlib.crc32(content))


def envelope_bytes(capture: Capture) -> int:
    """What a payload takes besides its body."""
    angles = (capture.heading_deg is not None) + (capture.roll_deg is not None)
    return _FIXED.size + _FIX.size * (capture.fix is not None) + _ANGLE.size * angles + _CHECKSUM.size


def unpack(payload: bytes) -> Query:
    """Read the envelope, or raise `PayloadError`."""
    _check_framing(payload)
    _, _, _, kinds, flags, model, _, _, time_ms = _FIXED.unpack_from(payload)
    rest = memoryview(payload)[_FIXED.size : -_CHECKSUM.size]
    try:
        fix = None
        if flags & _Flag.FIX:
            lat, lon, accuracy = _FIX.unpack_from(rest)
            accuracy_m = None if accuracy == _NO_ACCURACY else float(accuracy)
            fix = Fix(lat / _UNITS_PER_DEGREE, lon / _UNITS_PER_DEGREE, accuracy_m)
            rest = rest[_FIX.size :]
        angles: dict[int, float] = {}
        for flag in (_Flag.HEADING, _Flag.ROLL):
            if flags & flag:
                angles[flag] = _ANGLE.unpack_from(rest)[0] / 100
                rest = rest[_ANGLE.size :]
        capture = Capture(
            query_id=peek_query_id(payload) or "",
            time_s=int.from_bytes(time_ms) / 1000,
            fix=fix,
            heading_deg=angles.get(_Flag.HEADING),
            roll_deg=angles.get(_Flag.ROLL),
            historical=bool(flags & _Flag.HISTORICAL),
            clock_trusted=not flags & _Flag.CLOCK_UNTRUSTED,
            rehearsal=bool(flags & _Flag.REHEARSAL),
        )
        method, frame_fault = _METHODS[kinds >> 4], _FRAME_FAULTS[kinds & 15]
    except WaysightError as error:
        raise PayloadError(Reason.MALFORMED, str(error)) from error
    except (struct.error, IndexError) as error:
        raise PayloadError(Reason.MALFORMED, "the header's flags or method do not fit the payload") from error
    return Query(
        capture=capture, model_id=model.hex(), method=method, frame_fault=frame_fault, body=bytes(rest)
    )


def _check_framing(payload: bytes) -> None:
    size = len(payload)
    if size > MAX_PAYLOAD_BYTES:
        raise PayloadError(Reason.OVERSIZED, f"{size} bytes are over the limit of {MAX_PAYLOAD_BYTES}")
    if size and not payload.startswith(_MAGIC):
        raise PayloadError(Reason.MALFORMED, "this is not a Waysight query")
    if size > 1 and payload[1] != VERSION:
        raise PayloadError(Reason.UNSUPPORTED_VERSION, f"payload version {payload[1]} is not {VERSION}")
    declared = int.from_bytes(payload[2:4])
    if size < max(declared, _FIXED.size + _CHECKSUM.size):
        raise PayloadError(Reason.TRUNCATED, f"the payload ends early, after {size} bytes")
    content, checksum = payload[: -_CHECKSUM.size], payload[-_CHECKSUM.size :]
    if size != declared or _CHECKSUM.pack(zlib.crc32(content)) != checksum:
        raise PayloadError(Reason.MALFORMED, "the payload's checksum or length is wrong")


def peek_query_id(payload: bytes) -> str | None:
    """The id of a payload that may be damaged further on, so that its sender can be told."""
    if len(payload) < _FIXED.size or payload[:2] != _MAGIC + bytes([VERSION]):
        return None
    *_, sender, counter, _ = _FIXED.unpack_from(payload)
    return f"{sender.hex()}-{counter}"


def refusal(payload: bytes, reason: Reason, message: str) -> Result:
    """The `error` result for a payload that will not be recognised."""
    return Result.error(reason, message, peek_query_id(payload), len(payload))


def with_capture(payload: bytes, capture: Capture) -> bytes:
    """The same features under another capture: marked historical, say, or with a corrected time."""
    return pack(structs.replace(unpack(payload), capture=capture))
