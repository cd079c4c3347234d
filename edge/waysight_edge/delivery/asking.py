"""Asking and waiting, for commands that have a person in front of them and no spool."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from waysight.errors import WaysightError
from waysight.query import peek_query_id
from waysight.results import TEMPORARY_REASONS, Result
from waysight_edge.delivery.courier import MAX_IN_FLIGHT
from waysight_edge.delivery.link import Connection, HubLink
from waysight_edge.pipeline.core import LIVE_S

Label = TypeVar("Label")
_BACK_OFF_S = 0.25


@dataclass
class _Pending(Generic[Label]):
    label: Label
    outcome: bytes | Result
    """The payload, until its result replaces it."""
    query_id: str | None
    due_s: float = 0.0


def ask_in_order(
    link: HubLink, queries: Iterable[tuple[Label, bytes | Result]], timeout_s: float
) -> Iterator[tuple[Label, Result]]:
    """Keep a few queries in flight. An item that already is a result just keeps its place in the order.

    Raises if the hub says nothing for `timeout_s`. While it says that it is busy, this waits.
    """
    window: deque[_Pending[Label]] = deque()
    for label, outcome in queries:
        window.append(
            _Pending(label, outcome, peek_query_id(outcome) if isinstance(outcome, bytes) else None)
        )
        _send_due(link, window)
        if len(window) == MAX_IN_FLIGHT:
            yield _await_first(link, window, timeout_s)
    while window:
        yield _await_first(link, window, timeout_s)


def ask(link: HubLink, payload: bytes, timeout_s: float) -> Result:
    return next(ask_in_order(link, [(None, payload)], timeout_s))[1]


def _send_due(link: HubLink, window: deque[_Pending[Label]]) -> None:
    for pending in window:
        if isinstance(pending.outcome, bytes) and link.hub_online and pending.due_s <= time.monotonic():
            link.send_query(pending.outcome)
            pending.due_s = time.monotonic() + LIVE_S


def _await_first(link: HubLink, window: deque[_Pending[Label]], timeout_s: float) -> tuple[Label, Result]:
    deadline_s = time.monotonic() + timeout_s
    while not isinstance(result := window[0].outcome, Result):
        if time.monotonic() > deadline_s:
            raise WaysightError(
                link.problem
                or f"the hub gave no answer in {timeout_s:g} s; check that it is running, "
                "and that the device's id is the one that its login was made for"
            )
        incoming = link.receive(_BACK_OFF_S / 2)
        for pending in window:
            if isinstance(incoming, Connection):
                pending.due_s = 0.0
            elif isinstance(incoming, Result) and pending.query_id and incoming.query_id == pending.query_id:
                deadline_s = time.monotonic() + timeout_s
                if incoming.reason in TEMPORARY_REASONS:
                    pending.due_s = time.monotonic() + _BACK_OFF_S
                else:
                    pending.outcome = incoming
        _send_due(link, window)
    return window.popleft().label, result
