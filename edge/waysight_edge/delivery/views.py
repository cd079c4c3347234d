"""Shows the hub's operator what the device could not name, if the device's settings let pictures leave."""

import msgspec

from waysight.results import Result, Status
from waysight_edge.delivery.link import Link
from waysight_edge.pictures import outgoing_jpeg
from waysight_edge.pipeline.core import LIVE_S, Question
from waysight_edge.sensors.base import Frame
from waysight_edge.settings import Settings
from waysight_io import uploads

_BURST = 5
_MAX_HELD_FRAMES = 20
_QUALITY = 70


class ViewUploader:
    """A view that is lost on the way is not sent again: the next pass makes another."""

    def __init__(self, settings: Settings, link: Link) -> None:
        self._link, self._ignored = link, settings.camera.ignore
        self._per_hour = settings.privacy.views_per_hour if settings.privacy.snapshots else 0
        self._most_credit = self._credit = min(float(_BURST), self._per_hour)
        self._credited_s: float | None = None
        self._held: dict[str, Frame] = {}

    def hold(self, question: Question) -> None:
        """Keep a frame until its result says whether it is wanted."""
        if self._per_hour:
            self._held[question.query_id] = question.view.frame
            if len(self._held) > _MAX_HELD_FRAMES:
                del self._held[next(iter(self._held))]

    def hear(self, result: Result, now_s: float, affordable: bool) -> None:
        frame = self._held.pop(result.query_id or "", None)
        if frame is None or result.status not in (Status.UNKNOWN, Status.AMBIGUOUS):
            return
        if affordable and now_s - frame.time_s < 2 * LIVE_S and self._spend_credit(now_s):
            jpeg = outgoing_jpeg(frame.grey, self._ignored, _QUALITY, uploads.LONG_SIDE_PX)
            view = uploads.View(query_id=result.query_id or "", jpeg=jpeg)
            self._link.publish(uploads.VIEW, msgspec.msgpack.encode(view))

    def _spend_credit(self, now_s: float) -> bool:
        if self._credited_s is not None:
            earned = (now_s - self._credited_s) * self._per_hour / 3600
            self._credit = min(self._most_credit, self._credit + earned)
        self._credited_s = now_s
        if self._credit < 1:
            return False
        self._credit -= 1
        return True
