"""Paints a shop's front: its sign, an emblem, a stocked window and a door."""

import functools
import random

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""

WIDTH_PX, HEIGHT_PX = 720, 480
_BEND_PX = 3.0
_FONTS = (
    cv2.FONT_HERSHEY_SIMPLEX,
    cv2.FONT_HERSHEY_DUPLEX,
    cv2.FONT_HERSHEY_TRIPLEX,
    cv2.FONT_HERSHEY_COMPLEX | cv2.FONT_ITALIC,
)


@functools.lru_cache(maxsize=8)
def paint_facade(name: str, seed: int) -> Grey:
    chance = random.Random(f"{seed} {name}")
    canvas = np.full((HEIGHT_PX, WIDTH_PX), chance.randint(110, 190), np.uint8)
    sign_height = chance.randint(100, 150)
    _paint_sign(canvas, (20, chance.randint(15, 35), WIDTH_PX - 40, sign_height), name, chance)

    top, door_width = sign_height + chance.randint(50, 70), chance.randint(100, 140)
    window_width = WIDTH_PX - door_width - 80
    door_left, window_left = chance.choice([(25, door_width + 55), (window_width + 55, 25)])
    window = (window_left, top, window_width, HEIGHT_PX - top - chance.randint(25, 60))
    _fill(canvas, window, chance.randint(30, 90))
    _scatter_shapes(canvas, window, 130, chance)
    _fill(canvas, (door_left, top, door_width, HEIGHT_PX - top), chance.randint(20, 230))
    _scatter_shapes(canvas, (door_left + 15, top + 25, door_width - 30, 110), 10, chance)
    return np.asarray(cv2.GaussianBlur(canvas, (0, 0), 0.7), np.uint8)


def _paint_sign(canvas: Grey, box: Box, name: str, chance: random.Random) -> None:
    left, top, width, height = box
    board, ink = chance.sample([chance.randint(10, 60), chance.randint(200, 250)], 2)
    _fill(canvas, box, board)
    emblem_left, text_left = chance.choice([(left, left + height), (left + width - height, left)])
    _scatter_shapes(canvas, (emblem_left + 8, top + 8, height - 16, height - 16), 14, chance)

    lettering = _letter(name, board, ink, chance)
    size = (width - height, chance.randint(height // 2, height - 20))
    text_top = top + (height - size[1]) // 2
    fitted = cv2.resize(lettering, size, interpolation=cv2.INTER_AREA)
    canvas[text_top : text_top + size[1], text_left : text_left + size[0]] = fitted


def _letter(name: str, board: int, ink: int, chance: random.Random) -> Grey:
    """OpenCV has few typefaces and real shops have many, so each bends its letters in a way of its own."""
    text, font = chance.choice([name, name.upper()]), chance.choice(_FONTS)
    weight = chance.choice([1, 2, 6])
    (text_width, text_height), descent = cv2.getTextSize(text, font, 3, weight)
    height, width = text_height + descent + 30, text_width + 60
    lettering = np.full((height, width), board, np.uint8)
    cv2.putText(lettering, text, (30, text_height + 12), font, 3, (ink,), weight, cv2.LINE_AA)
    knots = np.random.default_rng(chance.getrandbits(32)).normal(0, _BEND_PX, (3, len(text) * 3 // 2, 2))
    rows, columns = np.indices((height, width))
    slanted = columns + chance.uniform(-0.3, 0.4) * (rows - height / 2)
    source = np.dstack([slanted, rows]) + cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
    x, y = source.astype(np.float32).transpose(2, 0, 1)
    return np.asarray(cv2.remap(lettering, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8)


def _scatter_shapes(canvas: Grey, box: Box, count: int, chance: random.Random) -> None:
    left, top, width, height = box
    area = canvas[top : top + height, left : left + width].copy()
    for _ in range(count):
        x, y, reach = chance.randrange(width), chance.randrange(height), chance.randint(10, 38)
        shade = (chance.choice([chance.randrange(40), chance.randrange(256), chance.randrange(215, 256)]),)
        if chance.random() < 0.25:
            axes = (reach * 2 // 3, chance.randint(4, 18))
            cv2.ellipse(area, (x, y), axes, chance.randrange(180), 0, 360, shade, -1, cv2.LINE_AA)
        else:
            corners = [
                (x + chance.randint(-reach, reach), y + chance.randint(-reach, reach))
                for _ in range(chance.randint(3, 6))
            ]
            cv2.fillPoly(area, [np.array(corners, np.int32)], shade, cv2.LINE_AA)
    canvas[top : top + height, left : left + width] = area


def _fill(canvas: Grey, box: Box, shade: int) -> None:
    left, top, width, height = box
    canvas[top : top + height, left : left + width] = shade
