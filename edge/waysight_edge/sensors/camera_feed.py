"""Keeps a camera delivering: it is reopened when it fails, repeats itself or never returns."""

import contextlib
import logging
import threading
import time
import zlib
from collections.abc import Callable

import numpy as np

from waysight_edge.sensors.base import Camera, Frame, SensorError
from waysight_edge.settings import CameraSection

log = logging.getLogger(__name__)

_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 30.0
_MAX_STUCK_THREADS = 3
_STUCK_AFTER_TIMEOUTS = 3
_DETAIL_RANGE = 16


class CameraFeed:
    """Captures on a thread of its own. Call `supervise` regularly; `take` gives the newest frame."""

    def __init__(
        self, open_camera: Callable[[], Camera], settings: CameraSection, on_frame: Callable[[], None]
    ) -> None:
        self.interval_s = 1 / settings.fps
        self.taken_count = 0
        self._open_camera, self._settings, self._on_frame = open_camera, settings, on_frame
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._retired: list[threading.Thread] = []
        self._newest: Frame | None = None
        self._error: str | None = None
        self._progress_s = self._delivered_s = self._changed_s = time.monotonic()
        self._fingerprint = 0

    def start(self) -> None:
        if self._thread is None:
            self._progress_s = self._delivered_s = time.monotonic()
            self._stopping = threading.Event()
            self._thread = threading.Thread(target=self._run, args=[self._stopping], daemon=True)
            self._thread.start()

    def stop(self, wait_s: float = 2.0) -> None:
        """Release the camera."""
        if self._thread:
            self._stopping.set()
            self._thread.join(wait_s)
            self._retired.append(self._thread)
            self._thread = self._newest = None

    def take(self) -> Frame | None:
        frame, self._newest = self._newest, None
        self.taken_count += frame is not None
        return frame

    @property
    def problem(self) -> str | None:
        if self._thread is None:
            return None
        silent = time.monotonic() - self._delivered_s > self._settings.timeout_s + self.interval_s
        return self._error or ("the camera sends no frames; check its cable and supply" if silent else None)

    def supervise(self) -> bool:
        """Replace a capture that is stuck in its driver. False when only a new process can help."""
        self._retired = [thread for thread in self._retired if thread.is_alive()]
        patience_s = _STUCK_AFTER_TIMEOUTS * self._settings.timeout_s + self.interval_s + _FIRST_RETRY_S
        if self._thread and time.monotonic() - self._progress_s > patience_s:
            if len(self._retired) >= _MAX_STUCK_THREADS:
                return False
            self._fail("the camera's driver does not return; check its cable and supply")
            self.stop(wait_s=0)
            self.start()
        # A stuck thread may hold the device, so that opening it again can never succeed.
        return not (self._retired and self.problem)

    def _run(self, stopping: threading.Event) -> None:
        retry_s = _FIRST_RETRY_S
        while not stopping.is_set():
            opened_s = time.monotonic()
            try:
                with contextlib.closing(self._open_camera()) as camera:
                    self._progress_s = self._changed_s = time.monotonic()
                    self._capture(camera, stopping)
            except Exception as error:  # drivers raise what they like, and the answer is always to reopen
                if stopping.is_set():
                    return
                self._fail(str(error) if isinstance(error, SensorError) else f"camera error: {error!r}")
                # One that keeps failing soon after it opens would flood the journal, the broker and the budget.
                if self._delivered_s - opened_s > _LONGEST_RETRY_S:
                    retry_s = _FIRST_RETRY_S
                self._progress_s = time.monotonic() + retry_s
                stopping.wait(retry_s)
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _capture(self, camera: Camera, stopping: threading.Event) -> None:
        due_s = time.monotonic()
        while True:
            frame = camera.read(due_s)
            if stopping.is_set():
                return
            now_s = self._progress_s = time.monotonic()
            due_s = max(due_s + self.interval_s, now_s)
            if self._is_repeat(frame):
                if now_s - self._changed_s > self._settings.frozen_after_s:
                    raise SensorError("the camera repeats one frame; check its cable and supply")
                if self._error:
                    continue
            else:
                self._changed_s = now_s
            self._delivered_s, self._error = now_s, None
            self._newest = turned_upright(frame, self._settings)
            self._on_frame()

    def _is_repeat(self, frame: Frame) -> bool:
        """Noise makes every live frame differ, except one that is all black or all white."""
        rows = frame.grey[::32].copy()
        previous, self._fingerprint = self._fingerprint, zlib.crc32(rows.data)
        return previous == self._fingerprint and int(np.ptp(rows)) > _DETAIL_RANGE

    def _fail(self, problem: str) -> None:
        if problem != self._error:
            log.warning("restarting capture: %s", problem, extra={"PART": "camera"})
        self._error = problem


def turned_upright(frame: Frame, settings: CameraSection) -> Frame:
    if not settings.rotation:
        return frame
    return Frame(np.ascontiguousarray(np.rot90(frame.grey, -settings.rotation // 90)), frame.time_s)
