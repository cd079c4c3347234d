import itertools
import time
from unittest.mock import Mock

import numpy as np

from tests.support.network import wait_until
from waysight_edge.sensors import camera_feed
from waysight_edge.sensors.base import Frame, SensorError
from waysight_edge.settings import CameraSection


def test_a_camera_that_keeps_failing_is_tried_ever_less_often_and_is_not_taken_for_stuck(monkeypatch):
    monkeypatch.setattr(camera_feed, "_FIRST_RETRY_S", 0.1)
    opened_s = []

    def open_camera():
        opened_s.append(time.monotonic())
        frame = Frame(np.zeros((48, 64), np.uint8), time.monotonic())
        return Mock(read=Mock(side_effect=[frame, SensorError("loose cable")]))

    feed = camera_feed.CameraFeed(open_camera, CameraSection(timeout_s=0.3), on_frame=lambda: None)
    feed.start()
    try:
        wait_until(lambda: feed.supervise() and len(opened_s) > 5)
    finally:
        feed.stop()
    waits_s = [later - earlier for earlier, later in itertools.pairwise(opened_s)]
    assert all(wait_s >= 0.1 * 2**number for number, wait_s in enumerate(waits_s))
