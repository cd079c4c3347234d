"""Bring a picture to the working size, and judge whether it shows anything."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from waysight.arrays import Grey
from waysight.errors import WaysightError
from waysight.results import Reason
from waysight.simd import Vector, convert, inline, kernel, least, load, splat, total

WORKING_SIDE = 640
_LANES = 16
_DARK_BELOW = 32
_BLANK_BELOW = 10
_NOISE_BELOW = 64
"""A covered camera turns up its gain, and single pixels then differ by this much."""
_BLURRED_BELOW = 0.31


def check_grey(grey: object, name: str = "frame") -> Grey:
    if not isinstance(grey, np.ndarray) or grey.dtype != np.uint8 or grey.ndim != 2 or not grey.size:
        found = f"{grey.dtype} {grey.shape}" if isinstance(grey, np.ndarray) else type(grey).__name__
        raise WaysightError(f"a {name} must be a grey uint8 array of shape (rows, columns), not {found}")
    # One array type for the kernels, so that none is compiled a second time.
    return np.require(grey, requirements=["C", "W", "E"])


def fit_frame(grey: Grey, side: int = WORKING_SIDE) -> Grey:
    """Scale the longer side to `side`, with the two OpenCV operations that are exact on every processor."""
    grey = check_grey(grey)
    while max(grey.shape) >= 2 * side:
        grey = cast(Grey, cv2.pyrDown(grey))
    longer = max(grey.shape)
    if longer == side:
        return grey
    height, width = (max(1, round(length * side / longer)) for length in grey.shape)
    return cast(Grey, cv2.resize(grey, (width, height), interpolation=cv2.INTER_LINEAR_EXACT))


@inline
def _fourth_power(difference: Vector) -> Vector:
    """It listens to edges and not to noise."""
    wide = convert(difference, np.int32)
    return convert(wide * wide * wide * wide, np.uint32) >> 7


class _Survey(NamedTuple):
    brightest: int
    contrast: int
    """The greatest between neighbours. Like `brightest`, it is of runs of 16 pixels, in which noise cancels."""
    strongest_edge: int
    sharpness: float


@kernel
def _survey(frame: Grey) -> _Survey:
    """From every eighth row."""
    height, width = frame.shape
    calmness = splat(np.int16(255), _LANES)
    brightest = contrast = 0
    sums = np.ones(4)
    for start in range(0, (height - 8) * width, 8 * width):
        near_across = far_across = near_down = far_down = splat(np.uint32(0), _LANES)
        for at in range(start, start + width - 8 - _LANES + 1, _LANES):
            level = convert(load(frame, at, _LANES), np.int16)
            across = convert(load(frame, at + 8, _LANES), np.int16) - level
            down = convert(load(frame, at + 8 * width, _LANES), np.int16) - level
            brightest = max(brightest, total(level))
            contrast = max(contrast, abs(total(across)), abs(total(down)))
            calmness = min(calmness, max(max(across, across * -1), max(down, down * -1)) ^ 255)
            near_across += _fourth_power(convert(load(frame, at + 2, _LANES), np.int16) - level)
            # All four short steps within the long one, or an edge could fall between the rows read.
            for step in range(1, 5):
                lower = convert(load(frame, at + 2 * step * width, _LANES), np.int16)
                near_down += _fourth_power(lower - level) >> 2
                level = lower
            far_across += _fourth_power(across)
            far_down += _fourth_power(down)
        for index, powers in enumerate((near_across, far_across, near_down, far_down)):
            sums[index] += total(convert(powers, np.int64))
    crispness = np.sqrt(np.sqrt(min(sums[0] / sums[1], sums[2] / sums[3])))
    return _Survey(brightest // _LANES, contrast // _LANES, 255 - least(calmness), crispness)


def sharpness(grey: Grey) -> float:
    """How much of an edge's rise falls within two pixels: about 0.25 when smeared, 0.5 to 0.8 when crisp."""
    return _survey(fit_frame(grey)).sharpness


def frame_fault(grey: Grey) -> Reason | None:
    survey = _survey(fit_frame(grey))
    if survey.contrast < _BLANK_BELOW and survey.strongest_edge < _NOISE_BELOW:
        return Reason.DARK_FRAME if survey.brightest < _DARK_BELOW else Reason.BLANK_FRAME
    return Reason.BLURRED_FRAME if survey.sharpness < _BLURRED_BELOW else None
