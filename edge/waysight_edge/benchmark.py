"""`waysight-edge benchmark`: what a frame costs on this machine, beside OpenCV's ORB."""

import contextlib
import itertools
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import waysight
from waysight.frames import WORKING_SIDE
from waysight.query import Method
from waysight_edge.delivery.local import open_pack
from waysight_edge.sensors.base import Grey
from waysight_io.sources import read_queries
from waysight_io.street import Drive, Street

_ORB_FEATURES = 500
_SIZES = ((640, 480), (320, 240), (1920, 1080))
_MAX_PICTURES = 12
_MIN_ROUNDS = 3


class Timing(NamedTuple):
    job: str
    waysight_ms: float
    opencv_ms: float | None = None
    bytes: int | None = None


def describe_machine() -> str:
    with contextlib.suppress(OSError):
        if names := re.findall(
            r"^(?:Model|model name)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE
        ):
            return f"{names[-1]}, {platform.machine()}, OpenCV {cv2.__version__}"
    return f"{platform.machine()}, OpenCV {cv2.__version__}"


def timings(photos: Sequence[Path], pack_file: Path | None, seconds: float) -> Iterator[Timing]:
    """Medians of one thread's CPU time. The two take turns, so that heat slows both alike."""
    cv2.setNumThreads(1)
    pictures = _pictures(photos)
    orb = cv2.ORB.create(_ORB_FEATURES)

    def opencv(frame: Grey) -> object:
        scale = WORKING_SIDE / max(frame.shape)
        return orb.detectAndCompute(cv2.resize(frame, None, fx=scale, fy=scale) if scale < 1 else frame, None)

    for width, height in _SIZES:
        frames = [np.asarray(cv2.resize(picture, (width, height)), np.uint8) for picture in pictures]
        jobs = [[partial(job, frame) for job in (waysight.encode, opencv)] for frame in frames]
        ours_ms, theirs_ms = _median_ms(jobs, seconds)
        size = round(statistics.median(len(waysight.encode(frame)) for frame in frames))
        yield Timing(f"{width}×{height} frame to query", ours_ms, theirs_ms, size)
    if pack_file:
        with open_pack(pack_file, Method.DEFAULT) as pack:
            pack.prepare()
            payloads = [waysight.encode(picture, model=pack.model) for picture in pictures]
            (ours_ms,) = _median_ms([[partial(pack.recognize, payload)] for payload in payloads], seconds)
            yield Timing("answer from the pack, no GPS", ours_ms)


def _pictures(photos: Sequence[Path]) -> list[Grey]:
    if photos:
        return [query.load()[0] for query in itertools.islice(read_queries(photos), _MAX_PICTURES)]
    drive = Drive(Street())
    return [drive.frame(2.3 * number + 1) for number in range(_MAX_PICTURES)]


def _median_ms(jobs: Sequence[Sequence[Callable[[], object]]], seconds: float) -> list[float]:
    """`jobs` has a row for each picture and a column for each rival."""
    for job in jobs[0]:
        job()
    taken_s: list[list[float]] = [[] for _ in jobs[0]]
    deadline_s, rounds = time.monotonic() + seconds, 0
    while rounds < _MIN_ROUNDS or time.monotonic() < deadline_s:
        rounds += 1
        for row in jobs:
            for job, column in zip(row, taken_s, strict=True):
                started_s = time.thread_time()  # on a busy machine, a longer job is interrupted more
                job()
                column.append(time.thread_time() - started_s)
    return [1000 * statistics.median(column) for column in taken_s]
