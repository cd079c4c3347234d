"""The body of a `tree`, `fgcc` or `gagcc` query, and a reference's description. See `docs/methods.md`."""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Bytes, Ints, Longs
from waysight.classic.stock_orb import MAX_FEATURES, Features
from waysight.classic.word_code import WordCode
from waysight.errors import DescriptionError, PayloadError
from waysight.results import Reason

COLUMN, ROW, LEVEL, ANGLE = range(4)
"""The columns of `poses`."""
GRID = 128
"""Cells along a picture's longer side. The picture's centre is the grid's."""
ANGLE_STEPS = 128
_LEVELS = 8

_COUNT_BYTES, _POSE_BITS, _CODED_BITS = 2, 24, 10
_SHIFTS, _LIMITS = np.array([17, 10, 7, 0]), np.array([GRID, GRID, _LEVELS, ANGLE_STEPS])
_DESCRIBED = np.dtype([("own_word", "<u4"), ("upright_word", "<u4"), ("pose", "u1", 4)])


class View(NamedTuple):
    """A picture's features, sorted by word."""

    words: Ints
    poses: Bytes

    @classmethod
    def of(cls, words: Ints, poses: Bytes) -> "View":
        order = np.argsort(words, kind="stable")
        return cls(words[order].astype(np.int32), poses[order])


def poses_of(features: Features, roll_deg: float = 0.0) -> Bytes:
    """Angles are counted from the horizon, which makes them the φ of Gui et al., section 5.2."""
    cells = np.clip((features.points + 0.5) * GRID, 0, GRID - 1)
    steps = np.round((features.angles_deg + roll_deg % 360) / 360 * ANGLE_STEPS) % ANGLE_STEPS
    return np.column_stack([cells, features.levels, steps]).astype(np.uint8)


def _layout(size: int) -> tuple[WordCode, int, Longs]:
    """The code of the words' high bits, how many low bits go with the pose, and what a feature's bits are worth.

    Coding whole words would take time in proportion to the vocabulary, and save under half a bit each.
    """
    low = max((size - 1).bit_length() - _CODED_BITS, 0)
    return WordCode.plain((size - 1 >> low) + 1), low, 1 << np.arange(low + _POSE_BITS)[::-1]


def write_body(view: View, size: int) -> bytes:
    code, low, worths = _layout(size)
    rows = view.words.astype(np.int64) << _POSE_BITS | (view.poses << _SHIFTS).sum(axis=1)
    table = np.packbits(rows[:, None] & worths != 0).tobytes()
    return len(rows).to_bytes(_COUNT_BYTES) + table + code.write(view.words >> low)


def read_body(body: bytes, size: int) -> View:
    code, low, worths = _layout(size)
    count = int.from_bytes(body[:_COUNT_BYTES])
    table_end = _COUNT_BYTES + -(-count * len(worths) // 8)
    high_bits = code.read(body[table_end:])
    if len(high_bits) != count:
        raise PayloadError(Reason.MALFORMED, f"the payload has {len(high_bits)} words for {count} features")
    bits = np.unpackbits(np.frombuffer(body[_COUNT_BYTES:table_end], np.uint8))
    rows = bits[: count * len(worths)].reshape(count, len(worths)) @ worths
    words = high_bits << low | rows >> _POSE_BITS
    if words.max(initial=0) >= size or (np.diff(words) < 0).any():
        raise PayloadError(Reason.MALFORMED, "the words are out of order or not in the model")
    return View(words.astype(np.int32), ((rows[:, None] >> _SHIFTS) % _LIMITS).astype(np.uint8))


def write_description(own_words: Ints, upright_words: Ints, poses: Bytes) -> bytes:
    """A reference has a word for each way of steering, so one catalogue serves all three methods."""
    table = np.empty(len(poses), _DESCRIBED)
    table["own_word"], table["upright_word"], table["pose"] = own_words, upright_words, poses
    return table.tobytes()


def read_description(content: bytes | memoryview, size: int) -> tuple[View, View]:
    """The view steered by each feature's own angle, then the one steered by gravity."""
    count, odd = divmod(len(content), _DESCRIBED.itemsize)
    table = np.frombuffer(content, _DESCRIBED, count)
    own, upright, poses = table["own_word"], table["upright_word"], table["pose"]
    if odd or count > MAX_FEATURES or (np.maximum(own, upright) >= size).any() or (poses >= _LIMITS).any():
        raise DescriptionError
    return View.of(own, poses), View.of(upright, poses)
