"""Tells what has changed in a picture, from a thumbnail that costs next to nothing."""

from collections.abc import Sequence

import cv2
import numpy as np

from waysight_edge.sensors.base import Grey
from waysight_edge.settings import Rectangle

_WIDTH, _HEIGHT = 40, 30
_CHANGE_LEVELS = 12
_CHANGED_CELLS = 24
"""2% of the picture: less is a leaf, a clock's hand or a passer-by in the distance."""
_DARK_LEVEL = 20
_FORGET_BACKGROUND_S = 3600


def thumbnail(grey: Grey) -> Grey:
    """Each cell is the mean of 16 pixels, which quietens noise without reading the whole frame."""
    sampled = cv2.resize(grey, (4 * _WIDTH, 4 * _HEIGHT), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(sampled, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA), np.uint8)


def region_mask(ignored: Sequence[Rectangle], width: int = _WIDTH, height: int = _HEIGHT) -> Grey:
    """Non-zero outside the ignored rectangles."""
    mask = np.full((height, width), 255, np.uint8)
    for left, top, right, bottom in ignored:
        rows = slice(int(top * height), int(np.ceil(bottom * height)))
        mask[rows, int(left * width) : int(np.ceil(right * width))] = 0
    return mask


def changed_cells(now: Grey, before: Grey, region: Grey) -> Grey | None:
    """A mask of what differs, or None if too little does. A change of exposure alone is no change."""
    if _difference(now, before, region) is None:
        return None
    gain = float(np.median(((now + 1.0) / (before + 1.0))[region > 0]))
    # A scene coming out of the dark is new, even though only its brightness has changed.
    relit = cv2.convertScaleAbs(before, alpha=min(2.0, max(0.5, gain)))
    return _difference(now, np.asarray(relit, np.uint8), region)


def _difference(now: Grey, before: Grey, region: Grey) -> Grey | None:
    cells = cv2.bitwise_and(cv2.threshold(cv2.absdiff(now, before), _CHANGE_LEVELS, 255, 0)[1], region)
    return np.asarray(cells, np.uint8) if cv2.countNonZero(cells) >= _CHANGED_CELLS else None


class Background:
    """What a kiosk sees when nothing is shown to it.

    The first view is taken to be empty. A view that then stays put is learned as a second
    background, and the first is kept for an hour: whatever was left there may be taken away again.
    """

    def __init__(self, region: Grey, absorb_after_s: float) -> None:
        self._region, self._absorb_after_s = region, absorb_after_s
        self._usual: Grey | None = None
        self._absorbed: Grey | None = None
        self._still: Grey | None = None
        self._usual_seen_s = self._still_since_s = 0.0

    def foreground(self, view: Grey, time_s: float, recognised: bool) -> Grey | None:
        """A mask of what is being shown, if anything."""
        if self._usual is None:
            if cv2.mean(view)[0] < _DARK_LEVEL:
                return None
            self._usual = view
        shown = changed_cells(view, self._usual, self._region)
        if shown is None:
            self._usual_seen_s, self._absorbed, self._still = time_s, None, None
            return None
        if self._absorbed is not None:
            shown = changed_cells(view, self._absorbed, self._region)
            if shown is None:
                if time_s - self._usual_seen_s > _FORGET_BACKGROUND_S:
                    self._usual = self._absorbed
                self._still = None
                return None
        if self._still is None or changed_cells(view, self._still, self._region) is not None:
            self._still, self._still_since_s = view, time_s
        elif time_s - self._still_since_s > self._absorb_after_s * (10 if recognised else 1):
            self._absorbed = view
        return self._outline(shown)

    def _outline(self, cells: Grey) -> Grey:
        """Parts of an object match the background by chance, so each patch of change is filled in."""
        grown = cv2.dilate(cells, np.ones((3, 3), np.uint8))
        for contour in cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.fillConvexPoly(grown, cv2.convexHull(contour), (255,))
        return np.asarray(cv2.bitwise_and(grown, self._region), np.uint8)
