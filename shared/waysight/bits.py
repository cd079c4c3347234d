"""Bit streams for the kernels of the codecs, most significant bit first."""

import numpy as np

from waysight.arrays import Bytes
from waysight.simd import inline

SPARE_BYTES = 8
"""A stream's buffer is this much longer than its content."""


@inline
def write_bits(stream: Bytes, at: int, value: int, width: int) -> int:
    """Put up to 32 bits at bit `at` of a zeroed stream, and return the next position."""
    window = np.int64(value) << 40 - width - (at & 7)
    for byte in range(5):
        stream[(at >> 3) + byte] |= window >> 32 - 8 * byte & 255
    return at + width


@inline
def read_bits(stream: Bytes, at: int, width: int) -> tuple[int, int]:
    """Up to 32 bits and the next position. Past the end it reads zeros, so check the position afterwards."""
    window = 0
    first = min(at >> 3, len(stream) - 5)
    for byte in range(5):
        window = window << 8 | stream[first + byte]
    return window >> 40 - width - (at & 7) & (1 << width) - 1, at + width


def open_stream(content: bytes) -> Bytes:
    return np.frombuffer(bytearray(content) + bytes(SPARE_BYTES), np.uint8)
