"""`waysight-edge replay`: photos and videos in place of a camera."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

import waysight
from waysight import Model
from waysight.errors import WaysightError
from waysight.results import Reason, Result
from waysight_edge.clock import Clock
from waysight_edge.delivery.asking import ask, ask_in_order
from waysight_edge.delivery.link import HubLink
from waysight_edge.delivery.models import ModelStore
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import Pipeline
from waysight_edge.sensors.base import Frame
from waysight_edge.sensors.opencv_camera import to_grey
from waysight_edge.settings import Settings
from waysight_io.files import VIDEO_SUFFIXES
from waysight_io.messages import Event
from waysight_io.sources import read_queries
from waysight_io.terminal import print_result, printable

_VIDEO_SUFFIXES = VIDEO_SUFFIXES | {".h264", ".mjpeg"}  # as rpicam-vid records


def replay(
    sources: Sequence[Path], settings: Settings, model_file: Path | None, as_json: bool, timeout_s: float
) -> None:
    """Print a result for each photo and for each chosen frame of a video, in order."""
    for source in sources:
        source.stat()
    models = ModelStore(settings.method)
    if model_file:
        models.current = Model.load(model_file)
    with HubLink(settings.broker, settings.id, None if model_file else models) as link:
        link.wait_for_hub(timeout_s)
        for source in sources:
            if source.suffix.lower() in _VIDEO_SUFFIXES:
                results = _replay_video(source, settings, models.current, link, timeout_s)
            else:
                results = ask_in_order(link, _encode_photos(source, settings, models), timeout_s)
            for label, result in results:
                print_result(label, result, as_json)


def _encode_photos(
    source: Path, settings: Settings, models: ModelStore
) -> Iterator[tuple[str, bytes | Result]]:
    for query in read_queries([source]):
        try:
            grey, capture = query.load()
        except WaysightError as error:
            yield query.label, Result.error(Reason.UNREADABLE_INPUT, str(error))
            continue
        payload = waysight.encode(
            grey,
            capture,
            model=models.current,
            method=settings.method,
            budget_bytes=settings.budget_bytes,
            steering=settings.steering or settings.traits.steering,
        )
        yield query.label, payload


def _replay_video(
    path: Path, settings: Settings, model: Model, link: HubLink, timeout_s: float
) -> Iterator[tuple[str, Result]]:
    """The video's clock stands still while the hub answers, so every run chooses the same frames."""
    pipeline = Pipeline(settings, model, Clock(offset_s=time.time()))
    time_s = 0.0
    for frame in read_video(path, max(settings.camera.size)):
        time_s = frame.time_s
        if question := pipeline.see(View(frame)):
            result = ask(link, question.payload, timeout_s)
            pipeline.hear(result)
            yield f"{path}@{question.time_s:.2f}s", result
        _report(pipeline.advance(time_s), time_s)
    pipeline.obstruct("ended", time_s)
    _report(pipeline.advance(time_s), time_s)


def read_video(path: Path, longest_side: int) -> Iterator[Frame]:
    # An absolute path, so that FFmpeg cannot take a name with a colon for a protocol.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        frame_s, time_s = 1 / max(1.0, capture.get(cv2.CAP_PROP_FPS)), None
        while (read := capture.read())[0]:
            # Raw streams, such as rpicam-vid's .h264, carry no timestamps.
            stamped_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = 0.0 if time_s is None else stamped_s if stamped_s > time_s else time_s + frame_s
            yield Frame(to_grey(read[1], longest_side), time_s)
        if time_s is None:
            raise WaysightError(f"{path}: not a video that can be read")
    finally:
        capture.release()


def _report(events: list[Event], time_s: float) -> None:
    for event in events:
        print(printable(f"{time_s:.2f}s: {event.event_type} {event.place.name}"), file=sys.stderr)
