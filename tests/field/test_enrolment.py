import random

import cv2
import numpy as np
import pytest

from waysight.errors import WaysightError
from waysight_edge.field.enrolment import Enrolment
from waysight_edge.pictures import from_jpeg
from waysight_edge.pipeline.chooser import View
from waysight_edge.sensors.base import Frame
from waysight_edge.settings_file import parse_settings
from waysight_io.photos import read_photo
from waysight_io.street import Street
from waysight_io.street.drive import with_sensor_noise

STREET = Street()
SHOP = STREET.shops[0]


def enrolment(toml="", name="Bar #1"):
    return Enrolment(name, parse_settings(f'id = "a"\nbroker.url = "mqtt://hub"\n{toml}'))


def view(grey, roll_deg=None):
    return View(Frame(grey, 0), roll_deg=roll_deg)


def seen(aside_m=0, shop=SHOP, **pose):
    return view(
        with_sensor_noise(STREET.view(shop.along_m + aside_m, **pose), random.Random(aside_m)),
        pose.get("roll_deg"),
    )


@pytest.mark.parametrize("wobble", [{}, {"yaw_deg": 3}, {"roll_deg": 8}, {"aside_m": 0.3, "distance_m": 9.1}])
def test_an_unsteady_hand_does_not_make_a_new_view(wobble):
    place = enrolment()
    place.add(seen())
    with pytest.raises(WaysightError, match="Same view as the last, step left"):
        place.add(seen(**wobble))


def test_new_standpoints_are_taken_and_a_return_to_an_old_one_is_not():
    place = enrolment()
    poses = [{}, {"aside_m": -2, "yaw_deg": -12}, {"aside_m": 2, "yaw_deg": 12}, {"distance_m": 7}]
    assert [place.add(seen(**pose)) for pose in poses] == [None] * 4
    with pytest.raises(WaysightError, match="Same view as photo 1"):
        place.add(seen())
    assert "shares nothing" in place.add(seen(shop=STREET.shops[5]))
    messages = place.messages()
    assert [(message.number, message.count) for message in messages] == [(number, 5) for number in range(5)]
    assert len({(message.enrolment_id, message.name) for message in messages}) == 1


def test_real_photos_are_told_from_a_shaken_copy(shared_data):
    place = enrolment()
    for path in sorted((shared_data / "files" / "photos").glob("DSCN*")):
        grey = read_photo(path).grey
        place.add(view(grey))
        with pytest.raises(WaysightError, match="Same view"):
            place.add(view(np.roll(grey, 15, axis=1)))


def test_a_photo_is_levelled_and_hides_what_is_ignored():
    place = enrolment()
    place.add(seen(roll_deg=15))
    middle = np.s_[140:340, 220:420]
    assert cv2.absdiff(from_jpeg(place.photos[0].jpeg), STREET.reference_photo(SHOP))[middle].mean() < 10
    place = enrolment("camera.ignore = [[0, 0.5, 1, 1]]")
    place.add(seen())
    assert from_jpeg(place.photos[0].jpeg)[248:].max() < 5


@pytest.mark.parametrize(
    ("useless", "advice"),
    [
        (lambda: view(np.zeros((480, 640), np.uint8)), "Uncover the lens"),
        (lambda: view(cv2.blur(STREET.reference_photo(SHOP), (25, 25))), "Hold still"),
        (
            lambda: view(cv2.rectangle(np.full((480, 640), 50, np.uint8), (0, 0), (300, 200), 250, -1)),
            "too little detail",
        ),
        (lambda: seen(roll_deg=40), "tilted"),
    ],
)
def test_a_useless_photo_is_refused_with_advice(useless, advice):
    with pytest.raises(WaysightError, match=advice):
        enrolment().add(useless())


@pytest.mark.parametrize("name", ["", "  ", "a" * 201, "a\0b"])
def test_a_name_that_the_hub_would_refuse_is_refused_at_once(name):
    with pytest.raises(WaysightError, match="1 to 200"):
        enrolment(name=name)
