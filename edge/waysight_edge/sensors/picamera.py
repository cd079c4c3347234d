"""Raspberry Pi camera modules, through picamera2."""

import time
from typing import Any

from waysight_edge.profiles import Profile
from waysight_edge.sensors.base import Frame, SensorError, sleep_until
from waysight_edge.settings import CameraSection

_MANUAL_FOCUS, _CONTINUOUS_FOCUS = 0, 2
_SETTLING_S = 1.0
_LONGEST_AUTOMATIC_FRAME_US = 66_666


class PiCamera:
    def __init__(self, settings: CameraSection, profile: Profile) -> None:
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:  # ValueError: its parts were built for another numpy
            raise SensorError(
                f"picamera2 does not load ({error}); run deploy/install-edge.sh, "
                'or set camera.source = "/dev/video0" for a USB camera'
            ) from error
        try:
            self._camera = Picamera2(settings.number)
        except (IndexError, RuntimeError) as error:
            raise SensorError(
                f"the camera is absent or in use ({error}); check its ribbon cable and "
                "`rpicam-hello --list-cameras`, and stop any other program that uses it"
            ) from error
        self._timeout_s = settings.timeout_s
        try:
            self._start(settings, profile)
        except Exception as error:
            self.close()
            raise SensorError(f"the camera refused its settings ({error}); check [camera]") from error
        self._settled_s = time.monotonic() + _SETTLING_S

    def _start(self, settings: CameraSection, profile: Profile) -> None:
        camera = self._camera
        mode = widest_mode(camera.sensor_modes, settings.size[0])
        # Any other shape than the sensor's own would be cropped.
        width = settings.size[0]
        height = round(width * mode["size"][1] / mode["size"][0] / 2) * 2
        camera.configure(
            camera.create_video_configuration(
                main={"format": "YUV420", "size": (width, height)},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                controls=_controls(settings, profile, can_focus="AfMode" in camera.camera_controls),
                buffer_count=4,
            )
        )
        self._size = camera.camera_configuration()["main"]["size"]
        camera.start()

    def read(self, not_before_s: float) -> Frame:
        sleep_until(max(not_before_s, self._settled_s))
        try:
            request = self._camera.capture_request(wait=self._timeout_s)
        except TimeoutError as error:
            self._camera.cancel_all_and_flush()
            raise SensorError("the camera stopped sending frames; check its cable and the supply") from error
        try:
            width, height = self._size
            # The Y plane comes first, with each row padded to the stride.
            grey = request.make_array("main")[:height, :width].copy()
            return Frame(grey, request.get_metadata()["SensorTimestamp"] / 1e9)
        finally:
            request.release()

    def close(self) -> None:
        self._camera.close()


def widest_mode(modes: list[dict[str, Any]], width: int) -> dict[str, Any]:
    """The cheapest mode that sees the whole sensor. Left to itself, libcamera may pick a cropped one."""

    def area(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    whole = [mode for mode in modes if area(mode) >= 0.99 * max(map(area, modes))]
    return min(whole, key=lambda mode: (mode["size"][0] < width, mode["size"][0], -mode["bit_depth"]))


def _controls(settings: CameraSection, profile: Profile, can_focus: bool) -> dict[str, Any]:
    shutter_us = profile.shutter_us if settings.shutter_us is None else settings.shutter_us
    focus_m = profile.focus_m if settings.focus_m is None else settings.focus_m
    frame_us = max(min(round(1e6 / settings.fps), _LONGEST_AUTOMATIC_FRAME_US), shutter_us)
    controls: dict[str, Any] = {"FrameDurationLimits": (frame_us, frame_us)}
    if shutter_us:
        controls["ExposureTime"] = shutter_us  # gain stays automatic
    if can_focus:
        controls["AfMode"] = _MANUAL_FOCUS if focus_m else _CONTINUOUS_FOCUS
        if focus_m:
            controls["LensPosition"] = 1 / focus_m
    return controls
