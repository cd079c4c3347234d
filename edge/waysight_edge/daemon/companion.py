"""How the field kit follows the daemon."""

from waysight.results import Result
from waysight_edge.clock import Clock
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import Pipeline, Question
from waysight_io.messages import Event, Health, State


class Companion:
    """Its methods are called from the daemon's loop, and must be quick. This one does nothing."""

    @property
    def watching(self) -> bool:
        """Someone is looking, so the camera must not rest."""
        return False

    def see(self, view: View, pipeline: Pipeline) -> Question | None:
        """Take a frame, and perhaps ask about it."""
        return None

    def asked(self, question: Question, now_s: float) -> None:
        pass

    def hear(self, result: Result, now_s: float) -> None:
        pass

    def follow(self, events: list[Event], state: State, clock: Clock, now_s: float) -> None:
        pass

    def note_health(self, health: Health) -> None:
        pass
