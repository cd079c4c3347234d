"""The body of a default query. `docs/payload.md` gives the layout."""

import struct
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from waysight.arrays import Bytes, Longs
from waysight.bits import SPARE_BYTES, open_stream, read_bits, write_bits
from waysight.errors import PayloadError
from waysight.frames import WORKING_SIDE
from waysight.results import Reason
from waysight.simd import kernel

WORD, COLUMN, ROW, LEVEL, TURN, SIGNATURE = range(6)
"""The columns of a table of features. TURN is 0 if steered by gravity, else 1 + the own angle's step."""
GRID = 64
LEVELS = 8
ANGLE_STEPS = 16

_HEADER = struct.Struct(">HHH")
_FIXED_BITS = 6 + 6 + 3 + 1 + 32
_ANGLE_BITS = 4


class SentFeatures(NamedTuple):
    width: int
    height: int
    table: Longs


def _gap_bits(count: int, words: int) -> int:
    """The Rice parameter for the gaps between `count` sorted words."""
    return max(words // max(count, 1), 1).bit_length() - 1


def _most_bits(count: int, turned: int, words: int) -> int:
    low = _gap_bits(count, words)
    return count * (_FIXED_BITS + low + 1) + (words >> low) + turned * _ANGLE_BITS


@lru_cache(64)
def capacity(budget_bytes: int, words: int, turned_share: float) -> int:
    """How many features fit, whichever words they have."""
    bits = 8 * (budget_bytes - _HEADER.size)
    return (
        bisect_right(range(bits), bits, key=lambda count: _most_bits(count, int(count * turned_share), words))
        - 1
    )


@kernel
def _write(table: Longs, low: int, stream: Bytes) -> int:
    at = word = 0
    for feature in table:
        gap, word = feature[WORD] - word, feature[WORD]
        at = write_bits(stream, at + (gap >> low), 1 << low | gap & (1 << low) - 1, low + 1)
        at = write_bits(stream, at, feature[COLUMN] << 9 | feature[ROW] << 3 | feature[LEVEL], 15)
        if feature[TURN]:
            at = write_bits(stream, at, ANGLE_STEPS | feature[TURN] - 1, 1 + _ANGLE_BITS)
        else:
            at += 1
        at = write_bits(stream, at, feature[SIGNATURE], 32)
    return at


@kernel
def _read(stream: Bytes, low: int, table: Longs) -> int:
    at = word = 0
    for feature in table:
        ended, at = read_bits(stream, at, 1)
        while not ended and at < 8 * len(stream):
            word += 1 << low
            ended, at = read_bits(stream, at, 1)
        gap, at = read_bits(stream, at, low)
        word += gap
        spot, at = read_bits(stream, at, 15)
        feature[WORD], feature[COLUMN], feature[ROW], feature[LEVEL] = (
            word,
            spot >> 9,
            spot >> 3 & 63,
            spot & 7,
        )
        turned, at = read_bits(stream, at, 1)
        step, at = read_bits(stream, at, _ANGLE_BITS * turned)
        feature[TURN] = turned + step
        feature[SIGNATURE], at = read_bits(stream, at, 32)
    return at


def write_body(features: SentFeatures, words: int) -> bytes:
    count = len(features.table)
    table = features.table.take(np.argsort(features.table[:, WORD].astype(np.uint16), kind="stable"), axis=0)
    stream = np.zeros(_most_bits(count, count, words) // 8 + 1 + SPARE_BYTES, np.uint8)
    bits = _write(table, _gap_bits(count, words), stream)
    return _HEADER.pack(features.width, features.height, count) + stream[: -(-bits // 8)].tobytes()


def read_body(body: bytes, words: int) -> SentFeatures:
    if len(body) < _HEADER.size:
        raise PayloadError(Reason.MALFORMED, "the features are missing")
    width, height, count = _HEADER.unpack_from(body)
    content = body[_HEADER.size :]
    if max(width, height) != WORKING_SIDE or not min(width, height) or count * _FIXED_BITS > 8 * len(content):
        raise PayloadError(Reason.MALFORMED, "the frame's size or the feature count is impossible")
    table = np.empty((count, 6), np.int64)
    bits = _read(open_stream(content), _gap_bits(count, words), table)
    if -(-bits // 8) != len(content) or (count and table[-1, WORD] >= words):
        raise PayloadError(Reason.MALFORMED, "the features do not fit the payload or the model")
    return SentFeatures(width, height, table)
