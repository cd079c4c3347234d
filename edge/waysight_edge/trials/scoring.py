"""Judges a run's visits by a person's taps. A tap says what was there, so it judges any replay too."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from waysight_edge.trials.recording import Named, Tap

REACTION_S = 3.0
"""A tap is about a visit that was on the screen within this long of it."""
_SAME_MISS_S = 15.0

Judgement = Literal["found", "wrong", "false", "unchecked"]


@dataclass
class Visit:
    place: Named
    since_s: float
    until_s: float
    shown_until_s: float
    """A place stays on the screen for a while after it was last seen."""
    judgement: Judgement = "unchecked"


def judge(visits: Sequence[Visit], taps: Iterable[Tap]) -> list[Tap]:
    """Mark the visits, which are in order. Returns the first tap for each place that was missed."""
    ends_s = [visit.shown_until_s for visit in visits]
    misses: list[Tap] = []
    last_miss: Tap | None = None
    for tap in taps:
        index, near = bisect.bisect_left(ends_s, tap.time_s - REACTION_S), []
        while index < len(visits) and visits[index].since_s <= tap.time_s + REACTION_S:
            near.append(visits[index])
            index += 1
        if _apply(tap, near):
            if not (
                last_miss and last_miss.place == tap.place and tap.time_s - last_miss.time_s < _SAME_MISS_S
            ):
                misses.append(tap)
            last_miss = tap
    return misses


def _apply(tap: Tap, near: list[Visit]) -> bool:
    """Whether the tap shows a miss. A later tap corrects an earlier one."""
    named = [visit for visit in near if tap.place and visit.place.id == tap.place.id]
    named.sort(key=lambda visit: max(visit.since_s - tap.time_s, tap.time_s - visit.until_s))
    in_view = [visit for visit in near if visit.since_s <= tap.time_s <= visit.until_s]
    if tap.verdict == "right" and tap.place:
        if not named:
            _reject(in_view, tap, "wrong")
            return True
        named[0].judgement = "found"
    elif tap.verdict == "wrong" and tap.place:
        _reject(named[:1], tap, "wrong")
    elif tap.verdict == "wrong":
        return not any(visit.until_s >= tap.time_s for visit in near)
    else:
        _reject(named[:1] + in_view, tap, "false")
    return False


def _reject(visits: list[Visit], tap: Tap, judgement: Judgement) -> None:
    for visit in visits:
        # A name that only lingers on the screen was no less right for that.
        if visit.judgement != "found" or tap.time_s <= visit.until_s:
            visit.judgement = judgement
