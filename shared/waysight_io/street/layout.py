"""Where the shops stand, and what a camera across the road sees of them."""

import itertools
import math
import random
from dataclasses import dataclass

import cv2
import numpy as np

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight_io.street.facade import HEIGHT_PX, WIDTH_PX, Grey, paint_facade

FRAME_SIZE = (640, 480)
PLOT_M = 14.0
"""From one shop's centre to the next."""

_FACADE_M = 9.0
_FOCAL_PX = 600.0
_WALL_SHADE = 150
_ORIGIN = Position(44.64, 10.92)
_EPITHETS = (
    "Amber Birch Copper Dune Ember Fern Granite Harbour Indigo Juniper Kestrel Lantern Maple Nimbus Opal"
)
_TRADES = "Bakery Books Cycles Deli Flowers Games Hats Ices Keys Music Optics Pizza Records Shoes Tea Toys"


@dataclass(frozen=True)
class Shop:
    name: str
    along_m: float
    enrolled: bool
    """Every other shop is a stranger to the catalogue."""

    @property
    def id(self) -> str:
        return self.name.lower().replace(" ", "-")

    @property
    def position(self) -> Position:
        return _ORIGIN.moved(0, self.along_m)


class Street:
    """It runs east with its shops on the north side, and repeats after `length_m`."""

    def __init__(self, shop_count: int = 12, seed: int = 1) -> None:
        names = [" ".join(words) for words in itertools.product(_EPITHETS.split(), _TRADES.split())]
        if not 1 <= shop_count <= len(names):
            raise WaysightError(f"a generated street has 1 to {len(names)} shops, not {shop_count}")
        self.seed = seed
        self.length_m = shop_count * PLOT_M
        self.shops = [
            Shop(name, (number + 0.5) * PLOT_M, enrolled=number % 2 == 0)
            for number, name in enumerate(random.Random(seed).sample(names, shop_count))
        ]

    def position_at(self, along_m: float, distance_m: float = 9.0) -> Position:
        return _ORIGIN.moved(-distance_m, along_m % self.length_m)

    def shop_at(self, along_m: float) -> Shop:
        return self.shops[math.floor(along_m / PLOT_M) % len(self.shops)]

    def shops_in_view(self, along_m: float) -> set[Shop]:
        """The two between which this spot lies. No other can be in the picture."""
        return {self.shop_at(along_m - PLOT_M / 2), self.shop_at(along_m + PLOT_M / 2)}

    def reference_photo(self, shop: Shop) -> Grey:
        return self.view(shop.along_m)

    def view(self, along_m: float, distance_m: float = 9.0, yaw_deg: float = 0, roll_deg: float = 0) -> Grey:
        """A clean picture from this spot. `roll_deg` is as in `Capture`."""
        width, height = FRAME_SIZE
        lens = np.array([[_FOCAL_PX, 0, width / 2], [0, _FOCAL_PX, height / 2], [0, 0, 1]])
        roll = cv2.Rodrigues(np.radians([0.0, 0.0, -roll_deg]))[0]
        yaw = cv2.Rodrigues(np.radians([0.0, yaw_deg, 0.0]))[0]
        metres = _FACADE_M / WIDTH_PX
        frame = np.full((height, width), _WALL_SHADE, np.uint8)
        for probe_m in (along_m - PLOT_M / 2, along_m + PLOT_M / 2):
            left_m = (math.floor(probe_m / PLOT_M) + 0.5) * PLOT_M - _FACADE_M / 2 - along_m
            wall = np.array([[metres, 0, left_m], [0, metres, -metres * HEIGHT_PX / 2], [0, 0, distance_m]])
            facade = paint_facade(self.shop_at(probe_m).name, self.seed)
            cv2.warpPerspective(
                facade, lens @ roll @ yaw @ wall, FRAME_SIZE, frame, borderMode=cv2.BORDER_TRANSPARENT
            )
        return frame
