"""A photo beside the references that matter, with a line for each pair of features that agree."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from waysight.arrays import Floats, Grey
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.evaluation.attempts import Attempt
from waysight_hub.evaluation.diagnosis import likeliest_photos
from waysight_hub.recognition.describing import kept_grey

_MOST_PHOTOS_TRIED = 16
_MOST_LINES = 60
"""More would hide the pictures. Every pair still gets its dots."""
_GAP_PX, _CAPTION_PX, _CAPTION_WIDTH_PX = 8, 26, 290
_BACKGROUND = (24, 24, 24)
# Told apart with any kind of colour blindness.
_RIGHT, _RIVAL = (60, 190, 255), (255, 160, 20)


class Pairing(NamedTuple):
    place: str
    photo: int
    is_right: bool
    pairs: Floats


def pairings(attempt: Attempt) -> list[Pairing]:
    """The right place's best photo, then that of the best other place, unless the right one won clearly."""
    tried = (
        Pairing(photo.place, photo.id, True, attempt.examine(photo.id).pairs)
        for photo in likeliest_photos(attempt)[:_MOST_PHOTOS_TRIED]
    )
    found = sorted(tried, key=lambda pairing: -len(pairing.pairs))[:1]
    rival = next((place for place in attempt.result.ranking if place.id not in attempt.right), None)
    if attempt.outcome != "named" and rival and rival.reference is not None:
        found.append(Pairing(rival.id, rival.reference, False, attempt.examine(rival.reference).pairs))
    return found


def draw(catalogue: Catalogue, grey: Grey, shown: list[Pairing], side_px: int) -> Image.Image:
    """Left to right: the right place, the photo, the rival. Captions hold no name, as no font has every script."""
    panels: list[tuple[Grey, Pairing | None]] = [(kept_grey(catalogue, each.photo), each) for each in shown]
    own = sum(pairing.is_right for pairing in shown)
    panels.insert(own, (grey, None))
    pictures = [_resized(picture, side_px) for picture, _ in panels]
    height = max(len(picture) for picture in pictures)
    widths = np.array([max(picture.shape[1], _CAPTION_WIDTH_PX) + _GAP_PX for picture in pictures])
    canvas = np.full((height + _CAPTION_PX, widths.sum(), 3), _BACKGROUND, np.uint8)
    centres = [np.array([across, height / 2]) for across in widths.cumsum() - widths / 2]
    for picture, centre in zip(pictures, centres, strict=True):
        left, top = (centre - np.array(picture.shape[::-1]) / 2).astype(int)
        canvas[top : top + picture.shape[0], left : left + picture.shape[1]] = picture[:, :, None]
    for (_, pairing), centre in zip(panels, centres, strict=True):
        if pairing:
            ends = pairing.pairs.reshape(-1, 2, 2) * side_px + [centres[own], centre]
            _draw_pairs(canvas, ends.round().astype(int).tolist(), _colour(pairing))

    image = Image.fromarray(canvas)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for (_, pairing), centre in zip(panels, centres, strict=True):
        pen.text((centre[0], height + _CAPTION_PX / 2), _caption(pairing), _colour(pairing), font, "mm")
    return image


def encoded(image: Image.Image, kind: str) -> bytes:
    image.save(content := io.BytesIO(), kind, quality=80)
    return content.getvalue()


def _resized(grey: Grey, side_px: int) -> Grey:
    height, width = (max(1, round(length * side_px / max(grey.shape))) for length in grey.shape)
    return np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BICUBIC))


def _draw_pairs(canvas: Grey, ends: list[list[list[int]]], colour: tuple[int, int, int]) -> None:
    for number, (here, there) in enumerate(ends):
        if not number % -(-len(ends) // _MOST_LINES):
            cv2.line(canvas, here, there, colour, 1, cv2.LINE_AA)
        for end in (here, there):
            cv2.circle(canvas, end, 3, colour, 1, cv2.LINE_AA)


def _colour(pairing: Pairing | None) -> tuple[int, int, int]:
    return (255, 255, 255) if pairing is None else _RIGHT if pairing.is_right else _RIVAL


def _caption(pairing: Pairing | None) -> str:
    if pairing is None:
        return "the query"
    role = "expected" if pairing.is_right else "best other place"
    return f"{role}: photo {pairing.photo}, {len(pairing.pairs)} pairs"
