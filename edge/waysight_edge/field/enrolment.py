"""Guides a person through photographing a new place."""

import secrets
import unicodedata
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from waysight.errors import WaysightError
from waysight.frames import frame_fault
from waysight.geo import Fix
from waysight_edge.explanations import explain_reason
from waysight_edge.pictures import blacked_out, shrunk, to_jpeg
from waysight_edge.pipeline.chooser import View
from waysight_edge.sensors.base import Grey
from waysight_edge.settings import Settings
from waysight_io.uploads import LONG_SIDE_PX, MAX_ENROLLED_PHOTOS, EnrolmentPhoto

MAX_NAME_LENGTH = 200
_STEPS = (
    ("Stand square in front of it, and fill the picture with it.", ""),
    ("Walk a few steps to the left, and aim at it again.", "left"),
    ("Now go as far to the right of where you began.", "right"),
    ("That is enough. A closer or a farther view would still help.", "closer or back"),
)
_QUALITY = 92
_MAX_ROLL_DEG = 25
_MIN_CORNERS = 60
_MIN_SHARED_CORNERS = 15
_SAME_SHAPE = 0.025
_SAME_FRAMING = 0.15
"""Both are shares of the picture's longer side."""


@dataclass(frozen=True)
class Photo:
    jpeg: bytes
    fix: Fix | None
    heading_deg: float | None
    points: Any
    descriptors: Any


class Enrolment:
    """The photos so far. They are only in memory until `messages` are put in the outbox."""

    def __init__(self, name: str, settings: Settings) -> None:
        if not settings.privacy.enrolments:
            raise WaysightError("This device's settings let no photos leave (privacy.enrolments).")
        self.name = " ".join(name.split())
        if not 0 < len(self.name) <= MAX_NAME_LENGTH or "Cc" in map(unicodedata.category, self.name):
            raise WaysightError(f"Give the place a name of 1 to {MAX_NAME_LENGTH} characters.")
        self.photos: list[Photo] = []
        self._settings = settings

    @property
    def instruction(self) -> str:
        if len(self.photos) == MAX_ENROLLED_PHOTOS:
            return "That is as many photos as one enrolment takes."
        return self._step[0]

    @property
    def is_enough(self) -> bool:
        return len(self.photos) >= len(_STEPS) - 1

    @property
    def _step(self) -> tuple[str, str]:
        return _STEPS[min(len(self.photos), len(_STEPS) - 1)]

    def add(self, view: View) -> str | None:
        """Raises, saying what to do, if the photo would not help. Returns any doubt about one that is kept."""
        if len(self.photos) == MAX_ENROLLED_PHOTOS:
            raise WaysightError(self.instruction)
        if fault := frame_fault(view.frame.grey):
            raise WaysightError(explain_reason(fault))
        grey = self._levelled(view)
        corners, descriptors = cv2.ORB.create(1000).detectAndCompute(grey, np.full_like(grey, 255))
        if len(corners) < _MIN_CORNERS:
            raise WaysightError("There is too little detail to recognise. Take in the sign, or step back.")
        points = np.array([corner.pt for corner in corners], np.float32) / max(grey.shape)
        fix = view.motion.fix if view.motion else None
        photo = Photo(to_jpeg(grey, _QUALITY), fix, view.heading_deg(self._settings), points, descriptors)
        moves = [_moves_between(earlier, photo) for earlier in self.photos]
        for number, move in reversed(list(enumerate(moves, 1))):
            if move is not None and _is_slight(move):
                which = "the last" if number == len(moves) else f"photo {number}"
                raise WaysightError(f"Same view as {which}, step {self._step[1]}.")
        self.photos.append(photo)
        if moves and all(move is None for move in moves):
            return "This shares nothing with the other photos. If it is not the same place, undo it."
        return None

    def messages(self) -> list[EnrolmentPhoto]:
        if not self.photos:
            raise WaysightError("Take a photo first.")
        enrolment_id = secrets.token_hex(12)
        return [
            EnrolmentPhoto(
                enrolment_id=enrolment_id,
                name=self.name,
                number=number,
                count=len(self.photos),
                jpeg=photo.jpeg,
                fix=photo.fix,
                heading_deg=photo.heading_deg,
            )
            for number, photo in enumerate(self.photos)
        ]

    def _levelled(self, view: View) -> Grey:
        """The hub takes a reference photo to be upright."""
        roll_deg = view.likely_roll_deg(self._settings)
        if abs(roll_deg - self._settings.camera.roll_deg) > _MAX_ROLL_DEG:
            raise WaysightError("The camera is tilted. Bring the horizon line level.")
        grey = shrunk(blacked_out(view.frame.grey, self._settings.camera.ignore), LONG_SIDE_PX)
        height, width = grey.shape
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), -roll_deg, 1)
        level = cv2.warpAffine(
            grey, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        return np.asarray(level, np.uint8)


def _moves_between(first: Photo, second: Photo) -> Any:
    """How far each corner that the photos share has moved, or None if they share too few."""
    candidates = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(first.descriptors, second.descriptors, k=2)
    matches = [best for best, runner_up in candidates if best.distance < 0.8 * runner_up.distance]
    if len(matches) < _MIN_SHARED_CORNERS:
        return None
    before = first.points[[match.queryIdx for match in matches]]
    after = second.points[[match.trainIdx for match in matches]]
    homography, agreeing = cv2.findHomography(before, after, cv2.RANSAC, 4 / LONG_SIDE_PX)
    if homography is None or agreeing.sum() < _MIN_SHARED_CORNERS:
        return None
    return (after - before)[agreeing.ravel() > 0]


def _is_slight(moves: Any) -> bool:
    """An unsteady hand shifts the picture. Only a new standpoint changes its shape."""
    shift = np.median(moves, axis=0)
    reshaping = np.percentile(np.linalg.norm(moves - shift, axis=1), 95)
    return bool(reshaping < _SAME_SHAPE and np.linalg.norm(shift) < _SAME_FRAMING)
