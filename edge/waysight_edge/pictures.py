"""Frames as JPEG, and back."""

from collections.abc import Sequence

import cv2
import numpy as np

from waysight_edge.pipeline.scene import region_mask
from waysight_edge.sensors.base import Grey
from waysight_edge.settings import Rectangle


def shrunk(grey: Grey, longest_side: int) -> Grey:
    if (scale := longest_side / max(grey.shape)) >= 1:
        return grey
    size = [max(1, round(side * scale)) for side in reversed(grey.shape)]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)


def to_jpeg(grey: Grey, quality: int) -> bytes:
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Grey | None:
    try:
        grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    except cv2.error:
        return None
    return None if grey is None else np.asarray(grey, np.uint8)


def blacked_out(grey: Grey, ignored: Sequence[Rectangle]) -> Grey:
    height, width = grey.shape
    return grey & region_mask(ignored, width, height)


def outgoing_jpeg(
    grey: Grey, ignored: Sequence[Rectangle], quality: int, longest_side: int | None = None
) -> bytes:
    """A picture that is to leave the device, with the regions of `camera.ignore` blacked out."""
    visible = blacked_out(grey, ignored)
    return to_jpeg(shrunk(visible, longest_side) if longest_side else visible, quality)
