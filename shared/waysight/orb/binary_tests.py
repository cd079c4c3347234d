"""The learned binary tests: each asks whether one weighted sum of a patch's boxes exceeds another.

All 256 are combinations of 32 learned filters, so a patch is first reduced to their responses.
"""

from typing import NamedTuple

import numpy as np

from waysight.arrays import Descriptors, Ints, Shorts
from waysight.hamming import BITS, PARTS
from waysight.orb.patches import BOXES, LANES
from waysight.simd import convert, greater_lanes, kernel, load, splat, store, total

FILTERS = 32
RESPONSE_NORM = 127
"""The length of a vector of responses, and of a test's weights: their product fits 16 bits."""
FILTER_NORM = 250
"""The longest that a filter may be for its product with the box sums to fit 16 bits."""


class BinaryTests(NamedTuple):
    filters: Shorts
    """(box, filter)."""
    offsets: Ints
    """Each filter's mean response to the training patches."""
    weights: Shorts
    """(filter, test)."""


@kernel
def filter_responses(boxes: Shorts, count: int, filters: Shorts, offsets: Ints) -> Shorts:
    """(count, filter), from `measure_patches`."""
    responses = np.empty((count, FILTERS), np.int16)
    for feature in range(count):
        block, lane = feature // LANES, feature % LANES
        sums = splat(np.int16(0), FILTERS)
        for box in range(BOXES):
            sums += load(filters, box * FILTERS, FILTERS) * boxes[block, box, lane]
        centred = convert(sums, np.int32) - load(offsets, 0, FILTERS)
        length = np.sqrt(np.float32(total((centred >> 3) * (centred >> 3)) + FILTERS))
        gain = np.int32(np.float32(RESPONSE_NORM << 13) / length)
        store(responses, feature * FILTERS, convert((centred * gain + (1 << 15)) >> 16, np.int16))
    return responses


@kernel
def run_tests(responses: Shorts, weights: Shorts) -> Descriptors:
    descriptors = np.empty((len(responses), PARTS), np.uint16)
    for feature in range(len(responses)):
        for first in range(0, BITS, 64):
            sums = splat(np.int16(0), 64)
            for row in range(FILTERS):
                sums += load(weights, row * BITS + first, 64) * responses[feature, row]
            outcomes = greater_lanes(sums, 0)
            for part in range(4):
                descriptors[feature, first // 16 + part] = outcomes >> 16 * part
    return descriptors
