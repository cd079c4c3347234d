"""USB cameras and network streams, through OpenCV."""

import time
from urllib.parse import urlsplit

import cv2
import numpy as np

from waysight_edge.pictures import shrunk
from waysight_edge.sensors.base import Frame, Grey, SensorError
from waysight_edge.settings import CameraSection

_SETTLING_S = 1.0


class OpenCvCamera:
    def __init__(self, settings: CameraSection) -> None:
        source, (width, height) = settings.source, settings.size
        self._longest_side = max(width, height)
        # Its warnings would come with every retry, and quote a URL that may hold a password.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        if source.startswith("/"):
            self._name, self._remedy = source, "check its plug, its power and `v4l2-ctl --list-devices`"
            self._capture = cv2.VideoCapture(source, cv2.CAP_V4L2)
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
            self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        else:
            self._name, self._remedy = str(urlsplit(source).hostname), "check camera.source and the network"
            limit_ms = round(settings.timeout_s * 1000)
            limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 2 * limit_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit_ms]
            self._capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
        if not self._capture.isOpened():
            raise SensorError(f"cannot open the camera at {self._name}; {self._remedy}")
        self._settled_s = time.monotonic() + _SETTLING_S

    def read(self, not_before_s: float) -> Frame:
        # Drivers queue frames, so those in between are taken and dropped, or the picture would lag.
        while self._capture.grab():
            if (now_s := time.monotonic()) >= max(not_before_s, self._settled_s):
                retrieved, picture = self._capture.retrieve()
                if not retrieved:
                    break
                return Frame(to_grey(picture, self._longest_side), now_s)
        raise SensorError(f"the camera at {self._name} stopped sending frames; {self._remedy}")

    def close(self) -> None:
        self._capture.release()


def to_grey(picture: cv2.typing.MatLike, longest_side: int) -> Grey:
    return shrunk(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), longest_side)
