"""Ask about one photo as a device would, and keep what is needed to judge and explain the answer."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, structs

import waysight
from waysight.finder import Examination
from waysight.geo import Fix
from waysight.query import Method, Steering
from waysight.results import Result
from waysight_hub.evaluation.enrolled import Enrolled
from waysight_hub.evaluation.samples import Shot
from waysight_hub.recognition.index import Index

RANKED_PLACES = 20

Outcome = Literal["named", "missed", "wrong", "refused"]
"""`missed` and `refused` both name nothing: the first of an enrolled place, the second rightly."""


class Setting(Struct, frozen=True):
    method: Method
    model: str
    budget: int
    steering: Steering
    gps: bool

    def __str__(self) -> str:
        gps = "with" if self.gps else "without"
        return f"{self.method}, model {self.model}, {self.budget} bytes, steering {self.steering}, {gps} GPS"


@dataclass(frozen=True)
class Contender:
    """A setting, and the index of its model."""

    setting: Setting
    index: Index


class Attempt:
    def __init__(self, contender: Contender, enrolled: Enrolled, shot: Shot, within_m: float = 0) -> None:
        setting, self._index = contender.setting, contender.index
        capture = shot.capture if setting.gps else structs.replace(shot.capture, fix=None, heading_deg=None)
        self.enrolled, self.shot = enrolled, shot
        self.fix: Fix | None = capture.fix
        self.left_out = enrolled.copies_of(shot.digest)
        self.right = enrolled.right_places(shot.place, within_m, self.left_out)
        self._payload = waysight.encode(
            shot.grey,
            capture,
            model=self._index.model,
            method=setting.method,
            budget_bytes=setting.budget,
            steering=setting.steering,
        )
        self.result = self._index.recognize(self._payload, self.left_out, ranked=RANKED_PLACES)
        self.right_ranks = [
            rank for rank, place in enumerate(self.result.ranking, 1) if place.id in self.right
        ]

    @property
    def outcome(self) -> Outcome:
        if self.result.place:
            return "named" if self.result.place.id in self.right else "wrong"
        return "missed" if self.right else "refused"

    def as_if_not_enrolled(self) -> Result:
        """Most of what a device sees was never enrolled, and few people think of photographing that."""
        if not self.right:
            return self.result
        withheld = self.left_out.union(photo.id for photo in self.enrolled.photos_of(self.right))
        return self._index.recognize(self._payload, withheld, ranked=1)

    def examine(self, photo_id: int) -> Examination:
        return self._index.examine(self._payload, photo_id, self.left_out)

    def features(self) -> int:
        return waysight.feature_count(waysight.describe(self.shot.grey, self._index.model))
