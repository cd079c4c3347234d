"""A shard's postings on disk. They are derived data: a file that is stale or damaged is simply not used."""

import ctypes
import hashlib
import math
import mmap
import os
import tempfile
import weakref
import zlib
from pathlib import Path

import msgspec
import numpy as np

from waysight.arrays import Bytes
from waysight.search import Postings

_VERSION = b"waysight postings 1"
_ALIGNMENT = 64
_STAMP_BYTES, _CHECKSUM_BYTES, _HEADER_BYTES = 16, 4, 256
_CHECKED_FROM = _STAMP_BYTES + _CHECKSUM_BYTES
_Layout = list[tuple[str, tuple[int, ...]]]

# Python's own mmap holds a descriptor for each file, and paho's select() fails past descriptor 1023.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64)
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


def stamp_of(contents: bytes) -> bytes:
    """Names what a file must have been built from."""
    return hashlib.blake2b(_VERSION + contents, digest_size=_STAMP_BYTES).digest()


def save_postings(path: Path, stamp: bytes, postings: Postings) -> None:
    """Replaces the file whole, so other processes may go on using the one they mapped."""
    layout = msgspec.json.encode([(array.dtype.str, array.shape) for array in postings])
    parts = [layout.ljust(_HEADER_BYTES - _CHECKED_FROM)]
    for array in postings:
        parts += [array.tobytes(), bytes(-array.nbytes % _ALIGNMENT)]
    body = b"".join(parts)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        (draft := Path(scratch, path.name)).write_bytes(stamp + zlib.crc32(body).to_bytes(4) + body)
        draft.replace(path)


def map_postings(path: Path, stamp: bytes) -> Postings | None:
    try:
        content = _map(path)
    except OSError:
        return None
    if content[:_CHECKED_FROM].tobytes() != stamp + zlib.crc32(content[_CHECKED_FROM:].data).to_bytes(4):
        return None
    arrays, offset = [], _HEADER_BYTES
    for element, shape in msgspec.json.decode(content[_CHECKED_FROM:_HEADER_BYTES].data, type=_Layout):
        arrays.append(np.frombuffer(content, element, math.prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes + -arrays[-1].nbytes % _ALIGNMENT
    return tuple(arrays)


def _map(path: Path) -> Bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)
    if address == -1:
        raise OSError(ctypes.get_errno(), "cannot map", path)
    memory = (ctypes.c_uint8 * size).from_address(address)
    weakref.finalize(memory, _libc.munmap, address, size).atexit = False
    content = np.frombuffer(memoryview(memory), np.uint8)
    content.setflags(write=False)
    return content
