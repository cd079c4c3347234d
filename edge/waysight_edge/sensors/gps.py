"""Position from gpsd, or from the settings."""

import contextlib
import math
import socket
import time
from dataclasses import replace

import gpsd

from waysight.geo import Fix
from waysight_edge.clock import unix_time
from waysight_edge.sensors.base import WALKING_MPS, Locator, Motion, Worker
from waysight_edge.settings import GpsSection

_POLL_S = 0.5
_TIMEOUT_S = 2.0
_RETRY_S = 1.0
_LONGEST_EXTRAPOLATION_S = 2.0
_NO_RECEIVER = "gpsd hears no receiver; plug one in, or name its port under DEVICES in /etc/default/gpsd"
_NO_FIX = "the GPS receiver has no fix; give its antenna a view of the sky"
_SILENT = "the GPS receiver has fallen silent; check its cable"


class FixedLocator(Locator):
    def __init__(self, fix: Fix) -> None:
        self._motion = Motion(fix)

    def motion_at(self, time_s: float) -> Motion:
        return self._motion


class GpsdLocator(Locator, Worker):
    """gpsd-py3 keeps its socket in a global, so a process may run only one of these at a time."""

    def __init__(self, settings: GpsSection) -> None:
        super().__init__()
        self.problem = _NO_FIX
        self._settings = settings
        self._latest: tuple[float, Motion] | None = None
        self._fix_unix_s: float | None = None

    def motion_at(self, time_s: float) -> Motion | None:
        if (latest := self._latest) is None:
            return None
        heard_s, motion = latest
        if time_s - heard_s > self._settings.expire_after_s:
            return None
        if motion.course_deg is None:
            return motion
        run_m = motion.speed_mps * min(time_s - heard_s, _LONGEST_EXTRAPOLATION_S)
        course = math.radians(motion.course_deg)
        ahead = motion.fix.moved(run_m * math.cos(course), run_m * math.sin(course))
        return replace(motion, fix=Fix(ahead.lat, ahead.lon, motion.fix.accuracy_m))

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._connect()
                self._poll()
                while not self._stopping.wait(_POLL_S):
                    self._poll()
            except Exception as error:  # gpsd-py3 raises plain `Exception` for a reply that surprises it
                address = f"{self._settings.host}:{self._settings.port}"
                cause = getattr(error, "strerror", None) or error
                self.problem = f"gpsd does not answer at {address} ({cause}); run `systemctl restart gpsd`"
            finally:
                for handle in filter(None, (gpsd.gpsd_stream, gpsd.gpsd_socket)):
                    with contextlib.suppress(OSError):
                        handle.close()
            self._stopping.wait(_RETRY_S)

    def _connect(self) -> None:
        # The library makes its own socket and shakes hands at once, so this is the only way to a timeout.
        usual_timeout_s = socket.getdefaulttimeout()
        socket.setdefaulttimeout(_TIMEOUT_S)
        try:
            gpsd.connect(self._settings.host, self._settings.port)
        finally:
            socket.setdefaulttimeout(usual_timeout_s)

    def _poll(self) -> None:
        try:
            report = gpsd.get_current()
        except (UserWarning, IndexError):
            self.problem = _NO_RECEIVER
            return
        if report.mode < 2 or not report.time or (report.lat, report.lon) == (0, 0):
            self.problem = _NO_FIX
            return
        # gpsd repeats its last fix for as long as a receiver is silent. Only a new time shows life.
        now_s, previous_unix_s = time.monotonic(), self._fix_unix_s
        self._fix_unix_s = unix_time(report.time)
        if previous_unix_s is not None and self._fix_unix_s != previous_unix_s:
            motion = _motion(report)
            if (before := self.motion_at(now_s)) and self._fix_unix_s > previous_unix_s:
                motion = _with_acceleration(motion, before, self._fix_unix_s - previous_unix_s)
            self._latest, self.heard_s = (now_s, motion), now_s
            self.clock_offset_s = self._fix_unix_s - now_s
            self.problem = None
        elif self.motion_at(now_s) is None:
            self.problem = _SILENT


def _motion(report: gpsd.GpsResponse) -> Motion:
    # The library puts the integer 0 where gpsd gave nothing.
    error_m = math.hypot(report.error["x"], report.error["y"]) or None
    has_course = isinstance(report.track, float) and report.hspeed >= WALKING_MPS
    return Motion(Fix(report.lat, report.lon, error_m), report.hspeed, report.track if has_course else None)


def _with_acceleration(motion: Motion, before: Motion, elapsed_s: float) -> Motion:
    turn_deg = 0.0
    if motion.course_deg is not None and before.course_deg is not None:
        turn_deg = math.remainder(motion.course_deg - before.course_deg, 360)
    return replace(
        motion,
        forward_mps2=(motion.speed_mps - before.speed_mps) / elapsed_s,
        rightward_mps2=motion.speed_mps * math.radians(turn_deg) / elapsed_s,
    )
