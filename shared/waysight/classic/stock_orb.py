"""OpenCV's own ORB, with its default settings, on a frame of the size that both papers use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from waysight.arrays import Descriptors, Floats, Grey
from waysight.errors import WaysightError
from waysight.frames import fit_frame
from waysight.hamming import PARTS
from waysight.model import PhotoReader, Progress

SIDE = 320
MAX_FEATURES = 500
SCALE_STEP = 1.2
PATCH_PX = 31
_MAX_TRAINING_PHOTOS = 10_000
"""A larger collection is sampled. This many still give the largest tree ten features a word."""


class Features(NamedTuple):
    """The strongest come first."""

    descriptors: Descriptors
    points: Floats
    """(feature, 2): x and y in longer sides from the picture's centre."""
    levels: Floats
    angles_deg: Floats
    """Each patch's own angle, clockwise, whatever steered its descriptor."""


def shrink(frame: Grey, side: int = SIDE) -> Grey:
    """The papers resize to 320 × 240. Keeping the shape lets a portrait photo meet a landscape frame."""
    height, width = (max(1, round(length * side / max(frame.shape))) for length in frame.shape)
    return cast(Grey, cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))


def extract(
    picture: Grey, mask: Grey | None = None, roll_deg: float | None = None, count: int = MAX_FEATURES
) -> Features:
    """With `roll_deg`, gravity steers every descriptor. The corners and their order stay the same."""
    height, width = picture.shape
    orb = cv2.ORB.create(count)
    if mask is not None:
        # OpenCV's coarser levels keep only what is fully 255.
        mask = cast(Grey, cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
        mask = np.where(mask, 255, 0).astype(np.uint8)
    corners: Sequence[cv2.KeyPoint] = ()
    octets = None
    if min(height, width) > 2 * PATCH_PX:
        corners, octets = (
            orb.detectAndCompute(picture, mask) if roll_deg is None else (orb.detect(picture, mask), None)
        )
    table = np.array([(*c.pt, c.octave, c.angle, c.response) for c in corners], np.float32).reshape(-1, 5)
    if corners and roll_deg is not None:
        for number, corner in enumerate(corners):
            corner.class_id, corner.angle = number, -roll_deg % 360
        corners, octets = orb.compute(picture, corners)
        table = table[[corner.class_id for corner in corners]]
    descriptors = np.empty((0, PARTS), np.uint16) if octets is None else octets.view(np.uint16)
    order = np.argsort(-table[:, 4], kind="stable")[:count]
    points = (table[order, :2] + 0.5 - np.array([width, height], np.float32) / 2) / max(width, height)
    return Features(descriptors[order], points.astype(np.float32), table[order, 2], table[order, 3])


def training_descriptors(
    photos: Sequence[PhotoReader],
    describe: Callable[[Grey], Descriptors],
    least: int,
    random: np.random.Generator,
    progress: Progress,
) -> list[Descriptors]:
    """Each photo's descriptors, `least` of them in all. The last step of `progress` is left to the caller."""
    chosen = np.sort(random.permutation(len(photos))[:_MAX_TRAINING_PHOTOS])
    batches = []
    for done, number in enumerate(chosen, 1):
        batches.append(describe(shrink(fit_frame(photos[number]()))))
        progress(done, len(chosen) + 1)
    if (found := sum(map(len, batches))) < least:
        raise WaysightError(
            f"these photos have {found} features and {least} are needed; add photos or ask for fewer words"
        )
    return batches
