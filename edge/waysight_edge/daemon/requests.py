"""Answers `request/ACTION` on `response/ACTION`."""

import logging
from dataclasses import dataclass
from typing import Any

import msgspec

from waysight.results import TEMPORARY_REASONS, Result
from waysight_edge.daemon.memory import Memory
from waysight_edge.delivery.link import Link
from waysight_edge.pictures import outgoing_jpeg
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import Pipeline, Question
from waysight_edge.sensors.base import Grey
from waysight_edge.settings import Settings
from waysight_io.broker import Message
from waysight_io.messages import Response

log = logging.getLogger(__name__)

_ACTIONS = ("recognize", "snapshot", "pause", "resume", "restart")
_MAX_REQUEST_BYTES = 1024
_MAX_WAITING = 8
_MAX_TRANSACTIONS = 100
_TRANSACTION_MEMORY_S = 600
_TIMEOUT_S = 10.0


class _Body(msgspec.Struct):
    transaction: str | int | None = None


@dataclass
class _Request:
    action: str
    transaction: str | int | None
    received_s: float
    query_id: str | None = None

    @property
    def key(self) -> str:
        return f"{self.action} {self.transaction!r}"


class Requests:
    def __init__(self, settings: Settings, link: Link, memory: Memory, pipeline: Pipeline) -> None:
        self.restart_wanted = False
        self._settings, self._link, self._memory, self._pipeline = settings, link, memory, pipeline
        self._waiting: list[_Request] = []
        self._responses: dict[str, Response] = {}

    def receive(self, message: Message, now_s: float, obstacle: str | None, budget_spent: bool) -> None:
        action = message.topic.removeprefix("request/")
        if message.retained:  # it would be obeyed again at every connection
            log.warning("ignoring a retained %r request", action)
            return
        try:
            if len(message.payload) > _MAX_REQUEST_BYTES:
                raise ValueError(f"it is over {_MAX_REQUEST_BYTES} bytes")
            body = msgspec.json.decode(message.payload or b"{}", type=_Body)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            self._respond(_Request(action, None, now_s), error=f"the request must be a JSON object: {error}")
            return
        request = _Request(action, body.transaction, now_s)
        if self._is_repeat(request):
            if not any(waiting.key == request.key for waiting in self._waiting):
                done = Response(transaction=request.transaction, status="ok")
                self._publish(action, self._responses.get(request.key, done))
        elif refusal := self._refusal(action, obstacle, budget_spent):
            self._respond(request, error=refusal)
        else:
            self._act(request)

    def see(self, view: View) -> list[Question]:
        """Serve those that wait for a frame. The questions returned are to be sent."""
        questions = []
        for request in [waiting for waiting in self._waiting if waiting.query_id is None]:
            if request.action == "snapshot":
                self._respond(request, {"bytes": self._upload_snapshot(view.frame.grey)})
            else:
                questions.append(self._pipeline.encode(view, self._pipeline.chooser.region))
                request.query_id = questions[-1].query_id
        return questions

    def hear(self, result: Result) -> None:
        for request in list(self._waiting):
            if request.query_id and request.query_id == result.query_id:
                if result.reason not in TEMPORARY_REASONS:
                    self._respond(request, result)
                return

    def advance(self, now_s: float) -> None:
        for request in list(self._waiting):
            if now_s - request.received_s > _TIMEOUT_S:
                late = "the hub gave no answer" if request.query_id else "the camera gave no frame"
                self._respond(request, error=f"{late} in {_TIMEOUT_S:g} s")

    def _is_repeat(self, request: _Request) -> bool:
        acted_s = self._memory.values.transactions.get(request.key)
        return acted_s is not None and request.received_s - acted_s < _TRANSACTION_MEMORY_S

    def _refusal(self, action: str, obstacle: str | None, budget_spent: bool) -> str | None:
        if action not in _ACTIONS:
            return f"no such action; there are {', '.join(_ACTIONS)}"
        if action == "snapshot" and not self._settings.privacy.snapshots:
            return "this device sends no pictures; its own settings would need privacy.snapshots = true"
        if action == "snapshot" and budget_spent:
            return "not possible now: budget_spent"
        if action in ("recognize", "snapshot"):
            if obstacle and (action, obstacle) != ("snapshot", "hub_offline"):
                return f"not possible now: {obstacle}"
            if len(self._waiting) >= _MAX_WAITING:
                return f"{_MAX_WAITING} requests are waiting already"
        return None

    def _act(self, request: _Request) -> None:
        log.info("request: %s", request.action, extra={"ACTION": request.action})
        values = self._memory.values
        if request.transaction is not None:
            _remember(values.transactions, request.key, request.received_s)
        if request.action in ("recognize", "snapshot"):
            self._waiting.append(request)
            return
        if request.action == "restart":
            self.restart_wanted = True
        else:
            values.paused = request.action == "pause"
        self._memory.save()
        self._respond(request, {"paused": values.paused})

    def _upload_snapshot(self, grey: Grey) -> int:
        jpeg = outgoing_jpeg(grey, self._settings.camera.ignore, quality=85)
        self._link.publish("upload/snapshot", jpeg)
        return len(jpeg)

    def _respond(self, request: _Request, data: Any = None, error: str | None = None) -> None:
        response = Response(
            transaction=request.transaction, status="error" if error else "ok", data=data, error=error
        )
        self._waiting = [waiting for waiting in self._waiting if waiting is not request]
        if request.key in self._memory.values.transactions:
            _remember(self._responses, request.key, response)
        self._publish(request.action, response)

    def _publish(self, action: str, response: Response) -> None:
        self._link.publish(f"response/{action}", msgspec.json.encode(response), queued=True)


def _remember(recent: dict[str, Any], key: str, value: object) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > _MAX_TRANSACTIONS:
        del recent[next(iter(recent))]
