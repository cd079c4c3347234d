"""Bring a picture to the working size, and judge whether it shows anything."""

from typing import cast

import cv2
import numpy as np

from waysight.arrays import Grey
from waysight.errors import WaysightError
from waysight.results import Reason
from waysight.simd import kernel

WORKING_SIDE = 640
_DARK_BELOW = 16
_BLANK_BELOW = 12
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


@kernel
def _survey(frame: Grey) -> tuple[int, int, float]:
    """The brightest level, the strongest edge and the sharpness, from every eighth row."""
    brightest = strongest = 0
    near_across = far_across = near_down = far_down = 1
    for y in range(0, frame.shape[0] - 8, 8):
        row, near, far = frame[y], frame[y + 2], frame[y + 8]
        for x in range(len(row) - 8):
            level = int(row[x])
            across, down = int(row[x + 8]) - level, int(far[x]) - level
            brightest = max(brightest, level)
            strongest = max(strongest, abs(across), abs(down))
            # Fourth powers listen to edges and not to noise.
            near_across += (int(row[x + 2]) - level) ** 4
            near_down += (int(near[x]) - level) ** 4
            far_across += across**4
            far_down += down**4
    return brightest, strongest, np.sqrt(np.sqrt(min(near_across / far_across, near_down / far_down)))


def sharpness(grey: Grey) -> float:
    """How much of an edge's rise falls within two pixels: about 0.25 when smeared, 0.5 to 0.8 when crisp."""
    return _survey(fit_frame(grey))[2]


def frame_fault(grey: Grey) -> Reason | None:
    brightest, strongest_edge, crispness = _survey(fit_frame(grey))
    if brightest < _DARK_BELOW:
        return Reason.DARK_FRAME
    if strongest_edge < _BLANK_BELOW:
        return Reason.BLANK_FRAME
    return Reason.BLURRED_FRAME if crispness < _BLURRED_BELOW else None
