"""Settles a noisy stream of verdicts into visits, each with one `enter` and one `leave`."""

import math
from dataclasses import dataclass
from typing import Literal

from waysight.results import MatchedPlace

_VOTE_MEMORY = 4
"""Matches count together only if they are among this many more verdicts than are needed."""


@dataclass
class Visit:
    id: str
    """The id of the query that first saw the place."""
    place: MatchedPlace
    since_s: float
    seen_s: float


@dataclass(frozen=True)
class Transition:
    kind: Literal["enter", "leave"]
    visit: Visit
    time_s: float


@dataclass(frozen=True)
class _Verdict:
    time_s: float
    place: MatchedPlace | None
    query_id: str


class Visits:
    """A place is entered on several matches, and left once it has been missed for a while.

    Silence ends nothing: a scene that does not change sends no queries.
    """

    def __init__(self, enter_matches: int, leave_after_s: float) -> None:
        self.current: Visit | None = None
        self._enter_matches, self._leave_after_s = enter_matches, leave_after_s
        self._recent: list[_Verdict] = []
        """Since the current place was last seen."""
        self._newest_s = -math.inf
        self._missed_since_s: float | None = None
        self._displaced: tuple[str, float] | None = None
        self._transitions: list[Transition] = []

    @property
    def unsettled(self) -> bool:
        """Whether another look could change the answer."""
        return self._missed_since_s is not None or any(verdict.place for verdict in self._recent[-2:])

    def observe(self, time_s: float, place: MatchedPlace | None, query_id: str = "") -> None:
        """Take the verdict on a frame. One older than the last changes nothing."""
        if time_s < self._newest_s:
            return
        self._newest_s = time_s
        if self.current and place and place.id == self.current.place.id:
            self.current.place, self.current.seen_s = place, time_s
            self._missed_since_s, self._recent = None, []
            return
        if self.current and self._missed_since_s is None:
            self._missed_since_s = time_s
        self._recent = [*self._recent, _Verdict(time_s, place, query_id)][
            -self._enter_matches - _VOTE_MEMORY :
        ]
        self._enter_if_agreed(time_s)

    def advance(self, now_s: float) -> list[Transition]:
        """Let time pass, and hand over what has happened since the last call."""
        if self._missed_since_s is not None and now_s - self._missed_since_s >= self._leave_after_s:
            self._leave(self._missed_since_s)
        self._enter_if_agreed(now_s)
        transitions, self._transitions = self._transitions, []
        return transitions

    def interrupt(self, now_s: float) -> None:
        """End any visit, and forget the matches so far."""
        self._leave(now_s)
        self._recent = []

    def _enter_if_agreed(self, now_s: float) -> None:
        if not self._recent or (place := self._recent[-1].place) is None:
            return
        # With two places in view, the one just left must not take turns with the other.
        if self._displaced and self._displaced[0] == place.id and now_s < self._displaced[1]:
            return
        votes = [verdict for verdict in self._recent if verdict.place and verdict.place.id == place.id]
        if len(votes) < self._enter_matches:
            return
        since_s = votes[0].time_s
        if self.current:
            self._displaced = (self.current.place.id, now_s + self._leave_after_s)
            self._leave(since_s)
        self.current, self._recent = Visit(votes[0].query_id, place, since_s, votes[-1].time_s), []
        self._transitions.append(Transition("enter", self.current, since_s))

    def _leave(self, time_s: float) -> None:
        if self.current:
            self._transitions.append(Transition("leave", self.current, time_s))
        self.current = self._missed_since_s = None
