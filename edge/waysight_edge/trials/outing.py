"""What a report needs of a run, gathered in one pass."""

import bisect
import math
from collections import Counter, deque
from collections.abc import Iterable

from waysight.geo import Fix
from waysight_edge.pictures import outgoing_jpeg
from waysight_edge.settings import Rectangle
from waysight_edge.trials.recording import Answer, Crossing, Entry, Shot, Tap
from waysight_edge.trials.scoring import REACTION_S, Visit, judge

MAX_THUMBNAILS = 600
_THUMBNAIL_PX = 240
_RECENT_SHOTS = 60
_TRACK_STEP_S = 1.0
_FRESH_FIX_S = 5.0


class Outing:
    def __init__(self, entries: Iterable[Entry], ignored: tuple[Rectangle, ...] = ()) -> None:
        self.seconds = self.distance_m = 0.0
        self.frames = self.bytes = 0
        self.track: list[tuple[float, Fix]] = []
        self.visits: list[Visit] = []
        self.taps: list[Tap] = []
        self.latencies_s: list[float] = []
        self.outcomes: Counter[str] = Counter()
        self.thumbnails: dict[float, bytes] = {}
        """By the time of a visit's start or of a tap."""
        self._ignored = ignored
        self._first_shot: Shot | None = None
        self._recent: deque[Shot] = deque(maxlen=_RECENT_SHOTS)
        self._open: Visit | None = None
        self._best_shots: dict[str, tuple[int, Shot]] = {}
        """Each place's strongest match since its last visit, with its inliers."""
        for entry in entries:
            self._take(entry)
        self._close(self.seconds, self.seconds)
        self.misses = judge(self.visits, self.taps)

    def fix_at(self, time_s: float) -> Fix | None:
        index = bisect.bisect_left(self.track, time_s, key=lambda point: point[0])
        nearest = min(
            self.track[max(0, index - 1) : index + 1], key=lambda p: abs(p[0] - time_s), default=None
        )
        return nearest[1] if nearest and abs(nearest[0] - time_s) < _FRESH_FIX_S else None

    def _take(self, entry: Entry) -> None:
        match entry:
            case Shot():
                self._take_shot(entry)
            case Answer():
                self.bytes += entry.bytes
                self.outcomes[entry.outcome] += 1
                if entry.latency_s is not None:
                    self.latencies_s.append(entry.latency_s)
                self._note_match(entry)
            case Tap():
                self.taps.append(entry)
                if (entry.verdict == "wrong") == (entry.place is None) and entry.verdict != "nothing":
                    self._keep_thumbnail(entry.time_s, self._shot_at(entry.time_s))  # it may prove a miss
            case Crossing():
                self._close(entry.happened_s, entry.time_s)
                if entry.kind == "enter":
                    self._open = Visit(entry.place, entry.happened_s, math.inf, math.inf)
                    # Stray matches of other places are forgotten, so that few frames are held.
                    best = self._best_shots.get(entry.place.id)
                    self._best_shots = {entry.place.id: best} if best else {}

    def _take_shot(self, shot: Shot) -> None:
        if self._recent and shot.motion and math.isfinite(shot.motion.speed_mps):
            # From speed, since a receiver's wander would add up to a walk while standing.
            self.distance_m += shot.motion.speed_mps * min(shot.time_s - self.seconds, _FRESH_FIX_S)
        self.frames, self.seconds = self.frames + 1, max(self.seconds, shot.time_s)
        self._recent.append(shot)
        self._first_shot = self._first_shot or shot
        if shot.motion and (not self.track or shot.time_s - self.track[-1][0] >= _TRACK_STEP_S):
            self.track.append((shot.time_s, shot.motion.fix))

    def _close(self, until_s: float, shown_until_s: float) -> None:
        if visit := self._open:
            visit.until_s, visit.shown_until_s = max(visit.since_s, until_s), shown_until_s
            self.visits.append(visit)
            if best := self._best_shots.pop(visit.place.id, None):
                self._keep_thumbnail(visit.since_s, best[1])
            elif visit.since_s == 0:  # the recording began during the visit
                self._keep_thumbnail(visit.since_s, self._first_shot)
            self._open = None

    def _note_match(self, answer: Answer) -> None:
        if answer.place_id and (shot := self._shot_at(answer.time_s)):
            best = self._best_shots.get(answer.place_id)
            is_visited = self._open is not None and self._open.place.id == answer.place_id
            is_old = best is not None and not is_visited and answer.time_s - best[1].time_s > REACTION_S
            if best is None or is_old or answer.inliers > best[0]:
                self._best_shots[answer.place_id] = (answer.inliers, shot)

    def _shot_at(self, time_s: float) -> Shot | None:
        return min(self._recent, key=lambda shot: abs(shot.time_s - time_s), default=None)

    def _keep_thumbnail(self, time_s: float, shot: Shot | None) -> None:
        if shot and len(self.thumbnails) < MAX_THUMBNAILS:
            self.thumbnails[time_s] = outgoing_jpeg(shot.picture(), self._ignored, 60, _THUMBNAIL_PX)
