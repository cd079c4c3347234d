"""The histogram codec of Fornaciari et al. (section IV-C): the yardstick for the code that devices send.

A table of the distinct values as 32-bit floats, commonest first, then for each filled bin the zeros before
it and its place in the table, both in Elias gamma. The paper leaves out how a reader finds the ends: here
the table's length comes first, in gamma too, and a last run of zeros reaches the end of the histogram.
"""

import numpy as np

from waysight.arrays import Floats
from waysight.errors import PayloadError
from waysight.results import Reason

_DAMAGED = "the histogram's code is damaged"


def _gamma(number: int) -> str:
    """Of `number` + 1, since gamma has no zero."""
    digits = f"{number + 1:b}"
    return "0" * (len(digits) - 1) + digits


def compress(histogram: Floats) -> bytes:
    filled = np.flatnonzero(histogram)
    patterns = histogram[filled].astype(np.float32).view(np.uint32)
    values, which, uses = np.unique(patterns, return_inverse=True, return_counts=True)
    commonest_first = np.argsort(-uses, kind="stable")
    *runs, last_run = (np.diff(filled, prepend=-1, append=len(histogram)) - 1).tolist()
    ranks = np.argsort(commonest_first)[which].tolist()
    bits = (
        _gamma(len(values))
        + "".join(f"{value:032b}" for value in values[commonest_first].tolist())
        + "".join(_gamma(run) + _gamma(rank) for run, rank in zip(runs, ranks, strict=True))
        + _gamma(last_run)
    )
    return np.packbits(np.frombuffer(bits.encode(), np.uint8) & 1).tobytes()


class _Reader:
    def __init__(self, code: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in code)
        self._at = 0

    def number(self, width: int) -> int:
        start, self._at = self._at, self._at + width
        if width < 1 or self._at > len(self._bits):
            raise PayloadError(Reason.MALFORMED, _DAMAGED)
        return int(self._bits[start : self._at], 2)

    def gamma(self) -> int:
        zeros = self._bits.find("1", self._at) - self._at
        return self.number(2 * zeros + 1) - 1

    def is_finished(self) -> bool:
        rest = self._bits[self._at :]
        return len(rest) < 8 and "1" not in rest


def decompress(code: bytes, size: int) -> Floats:
    reader = _Reader(code)
    values = [reader.number(32) for _ in range(reader.gamma())]
    patterns = np.zeros(size, np.uint32)
    word = reader.gamma()
    while word < size and (rank := reader.gamma()) < len(values):
        patterns[word] = values[rank]
        word += 1 + reader.gamma()
    if word != size or not reader.is_finished():
        raise PayloadError(Reason.MALFORMED, _DAMAGED)
    return patterns.view(np.float32)
