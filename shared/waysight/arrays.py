"""Names for the array types that the library passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Grey: TypeAlias = NDArray[np.uint8]
"""A picture, (rows, columns)."""
Bytes: TypeAlias = NDArray[np.uint8]
Descriptors: TypeAlias = NDArray[np.uint16]
"""(count, 16): 256 bits each, bit b in bit b % 16 of column b // 16."""
Shorts: TypeAlias = NDArray[np.int16]
UnsignedShorts: TypeAlias = NDArray[np.uint16]
Ints: TypeAlias = NDArray[np.int32]
UnsignedInts: TypeAlias = NDArray[np.uint32]
Longs: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
