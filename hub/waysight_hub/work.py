"""Long jobs: spreading them over the cores, and reporting their progress."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
"""Those that this process may use."""


def no_progress(_done: int, _total: int) -> None:
    pass


def in_parallel(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """Like `map`. It reads only a little ahead, so memory does not grow with the number of items."""
    pending: deque[Future[Output]] = deque()
    pool = ThreadPoolExecutor(CORES)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
