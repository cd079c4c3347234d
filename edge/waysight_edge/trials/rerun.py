"""Puts a recording's frames through the daemon's own pipeline again."""

import math
import time
from collections.abc import Callable, Iterable, Iterator

from msgspec import structs

from waysight import Model
from waysight.query import with_capture
from waysight.results import Result
from waysight_edge.clock import Clock
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import Pipeline
from waysight_edge.sensors.base import Frame
from waysight_edge.sensors.roll_tracker import RollHistory
from waysight_edge.settings import Settings
from waysight_edge.trials.recording import Answer, Crossing, Entry, Header, Shot, Tap


def rerun(
    header: Header,
    entries: Iterable[Entry],
    settings: Settings,
    model: Model,
    ask: Callable[[bytes], Result],
    on_result: Callable[[float, Result], None],
) -> Iterator[Entry]:
    """The same shots and taps, with new answers and visits.

    The recording's clock stands still while an answer is awaited, so every run chooses the same frames.
    """
    clock = Clock(header.started_unix_s, header.clock_trusted)
    pipeline, rolls = Pipeline(settings, model, clock), RollHistory(settings)
    time_s, due_s = 0.0, -math.inf
    for entry in entries:
        if isinstance(entry, Tap):
            yield entry
        if not isinstance(entry, Shot):
            continue
        for sampled_s, x, y, z in entry.gravity:
            rolls.add(sampled_s, (x, y, z), entry.motion)
        # Frames come a little early or late, and must not be dropped for that.
        if entry.time_s < max(time_s, due_s - 0.5 / settings.camera.fps):
            continue
        time_s = entry.time_s
        yield entry
        if question := pipeline.see(
            View(Frame(entry.picture(), time_s), entry.motion, rolls.roll_at(time_s))
        ):
            payload = with_capture(question.payload, structs.replace(question.capture, rehearsal=True))
            asked_s = time.perf_counter()
            result = ask(payload)
            yield Answer.of(result, question.time_s, time.perf_counter() - asked_s)
            pipeline.hear(result)
            on_result(question.time_s, result)
        yield from (Crossing.of(event, clock, time_s) for event in pipeline.advance(time_s))
        due_s = max(due_s + pipeline.frame_interval_s(time_s), time_s)
    pipeline.obstruct("ended", time_s)
    yield from (Crossing.of(event, clock, time_s) for event in pipeline.advance(time_s))
