"""The Pi camera driver against the real picamera2 and libcamera, short of a sensor.

`test_installer.py` runs this in a Trixie root. picamera2's own code builds the configuration, checks
the controls and shapes the frame; whatever would touch hardware is held to its real signature.
"""

import sys
import time
from functools import partial
from unittest import mock

import libcamera
import numpy as np
import pytest

from waysight_edge.profiles import PROFILES
from waysight_edge.sensors.base import SensorError
from waysight_edge.sensors.picamera import PiCamera
from waysight_edge.settings import CameraSection

# Its previews and file writers need these, and the driver uses neither.
for module in ("kms", "pykms", "prctl", "libarchive", "pidng", "pidng.camdefs", "pidng.core"):
    sys.modules[module] = mock.MagicMock()

import picamera2  # noqa: E402
from picamera2.request import Helpers  # noqa: E402

STRIDE = 704
IMX219 = [
    {"size": (640, 480), "bit_depth": 10, "crop_limits": (1000, 752, 1280, 960)},
    {"size": (1640, 1232), "bit_depth": 8, "crop_limits": (0, 0, 3280, 2464)},
    {"size": (1640, 1232), "bit_depth": 10, "crop_limits": (0, 0, 3280, 2464)},
    {"size": (3280, 2464), "bit_depth": 10, "crop_limits": (0, 0, 3280, 2464)},
]
IMX708 = [
    {"size": (1536, 864), "bit_depth": 10, "crop_limits": (768, 432, 3072, 1728)},
    {"size": (2304, 1296), "bit_depth": 10, "crop_limits": (0, 0, 4608, 2592)},
    {"size": (4608, 2592), "bit_depth": 10, "crop_limits": (0, 0, 4608, 2592)},
]


def attach(monkeypatch, modes, can_focus):
    real = picamera2.Picamera2
    factory = mock.create_autospec(real)
    camera = factory.return_value
    camera.camera, camera.sensor_format, camera.sensor_modes = object(), "SRGGB10", modes
    names = ["ExposureTime", "FrameDurationLimits", *["AfMode", "LensPosition"] * can_focus]
    camera.camera_controls = dict.fromkeys(names)
    camera.camera_ctrl_info = {name: (getattr(libcamera.controls, name), None) for name in names}
    for helper in ("_make_initial_stream_config", "_add_display_and_encode", "align_stream"):
        setattr(camera, helper, getattr(real, helper))
    camera._raw_stream_ignore_list = real._raw_stream_ignore_list
    camera.create_video_configuration.side_effect = partial(real.create_video_configuration, camera)

    def configure(config):
        real.check_stream_config(camera, config["main"], "main")
        camera.applied = picamera2.Controls(camera, config["controls"]).get_libcamera_controls()
        camera.camera_configuration.return_value = config
        width, height = config["main"]["size"]
        planes = np.zeros((height * 3 // 2, STRIDE), np.uint8)
        planes[:height, :width] = 200
        request = camera.capture_request.return_value = mock.create_autospec(picamera2.CompletedRequest)
        request.make_array.return_value = Helpers(camera).make_array(
            planes.ravel(), config["main"] | {"stride": STRIDE}
        )
        request.get_metadata.return_value = {"SensorTimestamp": 12_500_000_000}

    camera.configure.side_effect = configure
    monkeypatch.setattr(picamera2, "Picamera2", factory)
    return camera


def test_a_vehicle_gets_the_whole_sensor_a_short_shutter_and_a_far_focus(monkeypatch):
    camera = attach(monkeypatch, IMX708, can_focus=True)
    frame = PiCamera(CameraSection(), PROFILES["vehicle"]).read(time.monotonic())
    assert camera.camera_configuration()["sensor"] == {"output_size": (2304, 1296), "bit_depth": 10}
    assert (frame.grey.shape, frame.grey.min(), frame.time_s) == ((360, 640), 200, 12.5)
    assert camera.applied[libcamera.controls.ExposureTime] == 2000
    assert camera.applied[libcamera.controls.AfMode] == int(libcamera.controls.AfModeEnum.Manual)
    assert camera.applied[libcamera.controls.LensPosition] == 0.1
    camera.capture_request.return_value.release.assert_called_once()


def test_a_kiosk_focuses_continuously(monkeypatch):
    camera = attach(monkeypatch, IMX708, can_focus=True)
    PiCamera(CameraSection(), PROFILES["kiosk"])
    assert camera.applied[libcamera.controls.AfMode] == int(libcamera.controls.AfModeEnum.Continuous)
    assert libcamera.controls.ExposureTime not in camera.applied


def test_a_fixed_focus_camera_avoids_its_cropped_mode(monkeypatch):
    camera = attach(monkeypatch, IMX219, can_focus=False)
    assert PiCamera(CameraSection(), PROFILES["vehicle"]).read(0).grey.shape == (480, 640)
    assert camera.camera_configuration()["sensor"] == {"output_size": (1640, 1232), "bit_depth": 10}


def test_a_stalled_capture_is_cancelled_before_closing(monkeypatch):
    camera = attach(monkeypatch, IMX219, can_focus=False)
    camera.capture_request.side_effect = picamera2.TimeoutError
    driver = PiCamera(CameraSection(timeout_s=2), PROFILES["vehicle"])
    with pytest.raises(SensorError, match="stopped sending"):
        driver.read(0)
    driver.close()
    expected = [mock.call.capture_request(wait=2), mock.call.cancel_all_and_flush(), mock.call.close()]
    assert camera.method_calls[-3:] == expected


def test_an_absent_camera_names_the_remedy():
    with pytest.raises(SensorError, match="ribbon cable"):
        PiCamera(CameraSection(number=7), PROFILES["vehicle"])
