"""Timing rivals side by side."""

import statistics
import time
from collections.abc import Callable, Sequence


def side_by_side(jobs: Sequence[Callable[[], object]], rounds: int = 5) -> list[float]:
    """Each job's median seconds. They take turns, so a busy spell slows them alike. The first round warms up."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, own in zip(jobs, times, strict=True):
            started = time.perf_counter()
            job()
            own.append(time.perf_counter() - started)
    return [statistics.median(own[1:]) for own in times]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
