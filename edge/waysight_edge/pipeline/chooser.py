"""Picks the frames that are worth a query: new, sharp and well exposed."""

import math
from dataclasses import dataclass

from waysight.frames import frame_fault, sharpness
from waysight.results import Reason
from waysight_edge.pipeline.scene import Background, changed_cells, region_mask, thumbnail
from waysight_edge.sensors.base import Frame, Grey, Motion
from waysight_edge.settings import Settings

PICTURE_REMEDIES = {
    Reason.DARK_FRAME: "the picture is dark; uncover the lens, or lengthen camera.shutter_us",
    Reason.BLANK_FRAME: "the picture shows no detail; uncover the lens, or aim the camera",
    Reason.BLURRED_FRAME: "the picture is blurred; clean the lens, and check camera.focus_m",
}

_CHOOSING_S = 0.25
"""The sharpest frame of this long is taken."""
_FOLLOW_UPS = 3
_RETRY_FAULT_S = 2.0
_RESTING_AFTER_S = 3.0
_STANDING_MPS = 0.3


@dataclass(frozen=True)
class View:
    """A frame with what the other sensors said at its time."""

    frame: Frame
    motion: Motion | None = None
    roll_deg: float | None = None

    def heading_deg(self, settings: Settings) -> float | None:
        course_deg = self.motion.course_deg if self.motion and settings.traits.on_wheels else None
        return None if course_deg is None else (course_deg + settings.camera.facing_deg) % 360

    def likely_roll_deg(self, settings: Settings) -> float:
        """The mounting angle stands in for an accelerometer."""
        return settings.camera.roll_deg if self.roll_deg is None else self.roll_deg


@dataclass(frozen=True)
class Choice:
    view: View
    mask: Grey
    thumbnail: Grey
    sharpness: float


class FrameChooser:
    def __init__(self, settings: Settings) -> None:
        self.fault: Reason | None = None
        """What was wrong with the last frame that would have been sent."""
        self.shows_nothing = False
        """The scene is known to be empty or unusable, with no need to ask."""
        self.region = region_mask(settings.camera.ignore)
        self._limits, self._on_wheels = settings.frames, settings.traits.on_wheels
        self._max_follow_ups = _FOLLOW_UPS + settings.visits.enter_matches
        self._background = (
            Background(self.region, settings.frames.absorb_after_s) if settings.traits.stationary else None
        )
        self._last: Choice | None = None
        self._best: Choice | None = None
        self._chosen_s = self._active_s = -math.inf
        self._follow_ups = 0

    def forget(self) -> None:
        """Treat the next frame as new."""
        self._last = self._best = None

    def stay_awake(self, time_s: float) -> None:
        self._active_s = time_s

    def is_resting(self, time_s: float) -> bool:
        return time_s - self._active_s > _RESTING_AFTER_S

    def consider(self, view: View, *, unsettled: bool = False, visiting: bool = False) -> Choice | None:
        """Return this frame or a sharper recent one, if a query is due.

        `unsettled` buys a few more looks at a scene that has not changed.
        """
        time_s, small = view.frame.time_s, thumbnail(view.frame.grey)
        mask = self._background.foreground(small, time_s, visiting) if self._background else self.region
        if mask is None:
            self.forget()
            self.fault, self.shows_nothing = None, True
            return None
        is_new = self._last is None or changed_cells(small, self._last.thumbnail, self.region) is not None
        following_up = unsettled and not self.fault and self._follow_ups < self._max_follow_ups
        if is_new or following_up:
            self._active_s = time_s
        if not (is_new or following_up or self._is_stale(time_s)):
            self._best = None
            return None

        wait_s = self._chosen_s + self._interval_s(view, following_up) - time_s
        if wait_s > _CHOOSING_S:
            return None
        candidate = Choice(view, mask, small, sharpness(view.frame.grey))
        best = self._best
        if not best or candidate.sharpness >= best.sharpness or time_s - best.view.frame.time_s > _CHOOSING_S:
            best = self._best = candidate
        if wait_s > 0:
            return None

        self._last, self._best, self._chosen_s = best, None, time_s
        self._follow_ups = 0 if is_new else self._follow_ups + 1
        self.fault = frame_fault(best.view.frame.grey)
        self.shows_nothing = self.fault is not None
        return None if self.fault else best

    def _is_stale(self, time_s: float) -> bool:
        # Focus can clear without changing the thumbnail, so a faulty scene is looked at again.
        refresh_s = _RETRY_FAULT_S if self.fault else self._limits.refresh_s
        return refresh_s is not None and time_s - self._chosen_s >= refresh_s

    def _interval_s(self, view: View, following_up: bool) -> float:
        """A vehicle goes by distance, so that traffic passing a parked one costs few queries."""
        limits = self._limits
        if not self._on_wheels or view.motion is None or following_up:
            return limits.min_interval_s
        interval_s = limits.standing_interval_s
        if view.motion.speed_mps > _STANDING_MPS:
            interval_s = min(interval_s, limits.min_distance_m / view.motion.speed_mps)
        return max(limits.min_interval_s, interval_s)
