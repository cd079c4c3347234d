"""Generated pictures, and a recogniser that knows some."""

import cv2
import numpy as np

import waysight
from waysight import Capture, Fix, Place, Position

HERE = Position(44.64, 10.92)


def sign(seed, size=(640, 480)):
    """Overlapping shapes and letters. Integers only, so every processor draws the same."""
    random = np.random.RandomState(seed)
    picture = np.full((480, 640), 128, np.uint8)
    for _ in range(90):
        x, y, width, height, shade = (int(n) for n in random.randint(0, [640, 480, 110, 110, 256]))
        match random.randint(3):
            case 0:
                picture[y : y + height, x : x + width] = shade
            case 1:
                corners = random.randint(-60, 60, (3, 2)) + np.array([x, y])
                cv2.fillConvexPoly(picture, corners.astype(np.int32), shade)
            case _:
                cv2.circle(picture, (x, y), width // 3, shade, 1 + height // 20)
    return cv2.resize(cv2.blur(picture, (2, 2)), size, interpolation=cv2.INTER_LINEAR_EXACT)


def board(*lines):
    """Words in one typeface inside one frame, as on a row of notices."""
    picture = np.full((480, 640), 230, np.uint8)
    cv2.rectangle(picture, (30, 60), (610, 420), 20, 6)
    for row, line in enumerate(lines):
        cv2.putText(picture, line, (60, 170 + row * 105), cv2.FONT_HERSHEY_SIMPLEX, 2.6, 20, 5, cv2.LINE_AA)
    return picture


def seen(picture, angle_deg=0.0, scale=0.85, seed=0):
    """Another look at it: turned anticlockwise, farther off, dimmer and noisy."""
    height, width = picture.shape
    view = cv2.getRotationMatrix2D((width / 2 + 20, height / 2), angle_deg, scale)
    warped = cv2.warpAffine(picture, view, (width, height), borderValue=100)
    noise = np.random.default_rng(seed).normal(0, 3, picture.shape)
    return np.clip(0.8 * warped + 10 + noise, 0, 255).astype(np.uint8)


def fix_at(position, accuracy_m=10.0):
    return Fix(position.lat, position.lon, accuracy_m)


def enrol(recognizer, number, place, picture, viewpoint=None):
    recognizer.set_place(Place(place) if isinstance(place, str) else place)
    place_id = place if isinstance(place, str) else place.id
    recognizer.add_reference(number, place_id, waysight.describe(picture, recognizer.model), viewpoint)


def ask(recognizer, picture, at=None, **capture):
    fix = at if at is None or isinstance(at, Fix) else fix_at(at)
    return recognizer.recognize(waysight.encode(picture, Capture(fix=fix, **capture), model=recognizer.model))


def verdict(result):
    return result.place.id if result.place else result.reason
