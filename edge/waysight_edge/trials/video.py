"""A video, and perhaps a GPS track, read as if they were a recording."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from msgspec import field

from waysight.errors import WaysightError
from waysight.geo import Fix
from waysight_edge.sensors.base import WALKING_MPS, Grey, Motion
from waysight_edge.sensors.opencv_camera import to_grey
from waysight_edge.trials.recording import Header, Shot
from waysight_io.files import VIDEO_SUFFIXES
from waysight_io.tracks import Track, describe_span

_SUFFIXES = VIDEO_SUFFIXES | {".h264", ".mjpeg"}  # as rpicam-vid records


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


class _DecodedShot(Shot, frozen=True, tag="decoded"):
    grey: Grey = field(default_factory=lambda: np.empty((0, 0), np.uint8))

    def picture(self) -> Grey:
        return self.grey


class Video:
    """Its first frame was taken at `start_unix_s`, or else at the track's first point."""

    def __init__(
        self,
        path: Path,
        longest_side: int,
        track: Track | None,
        start_unix_s: float | None,
        warn: Callable[[str], None],
    ) -> None:
        self._path, self._longest_side, self._track, self._warn = path, longest_side, track, warn
        if track and start_unix_s is None:
            start_unix_s = track.start_s
            warn(
                f"taking {path.name} to start with the track, at {describe_span(start_unix_s)}; else give --start"
            )
        self.header = Header(
            device=path.name,
            started_unix_s=time.time() if start_unix_s is None else start_unix_s,
            clock_trusted=start_unix_s is not None,
            settings={},
        )

    def entries(self) -> Iterator[Shot]:
        start_s, time_s, frames, unplaced = self.header.started_unix_s, 0.0, 0, 0
        for time_s, grey in self._frames():
            motion = _motion_at(self._track, start_s + time_s) if self._track else None
            frames, unplaced = frames + 1, unplaced + (motion is None)
            yield _DecodedShot(time_s, b"", motion, grey=grey)
        if self._track and unplaced:
            self._warn(
                f"{unplaced} of {frames} frames have no position: the video is from "
                f"{describe_span(start_s, start_s + time_s)}, and the track from {self._track.span}"
            )

    def _frames(self) -> Iterator[tuple[float, Grey]]:
        # An absolute path, so that FFmpeg cannot take a name with a colon for a protocol.
        capture = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
        try:
            frame_s, time_s = 1 / max(1.0, capture.get(cv2.CAP_PROP_FPS)), None
            while (read := capture.read())[0]:
                # Raw streams, such as rpicam-vid's .h264, carry no timestamps.
                stamped_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = 0.0 if time_s is None else stamped_s if stamped_s > time_s else time_s + frame_s
                yield time_s, to_grey(read[1], self._longest_side)
            if time_s is None:
                raise WaysightError(f"{self._path}: not a video that can be read")
        finally:
            capture.release()


def _motion_at(track: Track, unix_s: float) -> Motion | None:
    """None outside the track and in its long gaps."""
    try:
        here, heading_deg = (found := track.at(unix_s)).position, found.heading_deg
    except WaysightError:
        return None
    assert here is not None
    speed_mps = 0.0
    for step_s in (1, -1):
        try:
            there = track.at(unix_s + step_s).position
        except WaysightError:
            continue
        speed_mps = here.distance_m(there or here)
        break
    return Motion(Fix(here.lat, here.lon), speed_mps, heading_deg if speed_mps >= WALKING_MPS else None)
