"""Operations on `hub/NAME/request/ACTION`, for automation."""

import logging
import queue
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from pydantic import ConfigDict, ValidationError, validate_call

from waysight.errors import WaysightError
from waysight_hub.catalogue import mistakes, models, photos, places
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import describe_invalid
from waysight_hub.fleet import logins, status
from waysight_hub.fleet.status import MAX_BRACKETS, is_too_nested
from waysight_hub.server.hub import Hub
from waysight_io.messages import Response

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 16_384
MAX_PAGE = 500
_MAX_WAITING = 100
_REMEMBERED = 1000
_REMEMBERED_S = 600


class _Envelope(msgspec.Struct):
    transaction: str | int | None = None


def _actions(catalogue: Catalogue) -> dict[str, Callable[..., Any]]:
    """A request's fields are the arguments of the operation that it names."""

    def list_places(search: str = "", limit: int = MAX_PAGE, offset: int = 0) -> list[places.PlaceRecord]:
        return places.list_places(catalogue, search, min(max(limit, 0), MAX_PAGE), max(offset, 0))

    operations: dict[str, Callable[..., Any]] = {
        "status": status.fleet_status,
        "places/get": places.get_place,
        "places/add": places.add_place,
        "places/edit": places.edit_place,
        "places/merge": places.merge_places,
        "places/delete": places.delete_place,
        "photos/list": photos.list_photos,
        "photos/remove": photos.remove_photo,
        "sightings/wrong": mistakes.mark_sighting_wrong,
        "mistakes/remove": mistakes.remove_mistake,
        "models/list": models.list_models,
        "models/rollout": models.roll_out,
        "devices/revoke": logins.revoke_device,
    }
    checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True, extra="forbid"))
    actions: dict[str, Callable[..., Any]] = {
        name: partial(checked(run), catalogue) for name, run in operations.items()
    }
    return actions | {"places/list": checked(list_places)}


class RequestDesk:
    """Requests run one at a time on their own thread, so that a slow one delays no query."""

    def __init__(self, hub: Hub, respond: Callable[[str, bytes], None], *, is_open: bool) -> None:
        self._hub, self._respond, self._is_open = hub, respond, is_open
        self._actions = _actions(hub.catalogue)
        self._waiting: queue.Queue[tuple[str, bytes]] = queue.Queue(_MAX_WAITING)
        self._answered: OrderedDict[tuple[str, str | int, bytes], tuple[float, bytes]] = OrderedDict()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, action: str, payload: bytes) -> None:
        try:
            self._waiting.put_nowait((action, payload[: MAX_REQUEST_BYTES + 1]))
        except queue.Full:
            self._hub.metrics.count_dropped("request")

    def answer(self, action: str, payload: bytes) -> bytes:
        """A transaction that is sent again gets its first response, and is not acted on twice."""
        try:
            transaction, arguments = _parse(payload)
        except WaysightError as error:
            return msgspec.json.encode(Response(status="error", error=str(error)))
        if transaction is None:
            return self._act(action, None, arguments)
        key = (action, transaction, msgspec.json.encode(arguments, order="sorted"))
        if key not in self._answered or time.monotonic() - self._answered[key][0] > _REMEMBERED_S:
            self._answered[key] = (time.monotonic(), self._act(action, transaction, arguments))
        response = self._answered[key][1]
        if len(self._answered) > _REMEMBERED:
            self._answered.popitem(last=False)
        return response

    def _work(self) -> None:
        while True:
            action, payload = self._waiting.get()
            self._respond(action, self.answer(action, payload))

    def _act(self, action: str, transaction: str | int | None, arguments: dict[str, Any]) -> bytes:
        try:
            if not self._is_open:
                raise WaysightError(
                    "anyone can use this broker, so requests are off; see open_requests in hub.toml"
                )
            if action not in self._actions:
                raise WaysightError(f"no action {action!r}; there are {', '.join(sorted(self._actions))}")
            data = self._actions[action](**arguments)
            return msgspec.json.encode(Response(transaction=transaction, status="ok", data=data))
        except ValidationError as error:
            problem = describe_invalid(error.errors())
        except WaysightError as error:
            problem = str(error)
        except Exception:
            log.exception("the request %r failed", action)
            problem = "the hub failed; its log says why"
        return msgspec.json.encode(Response(transaction=transaction, status="error", error=problem))


def _parse(payload: bytes) -> tuple[str | int | None, dict[str, Any]]:
    if len(payload) > MAX_REQUEST_BYTES:
        raise WaysightError(f"the request is over the limit of {MAX_REQUEST_BYTES} bytes")
    if is_too_nested(payload):
        raise WaysightError(f"the request has over {MAX_BRACKETS} objects and lists")
    try:
        arguments = msgspec.json.decode(payload.strip() or b"{}", type=dict[str, Any])
        transaction = msgspec.convert(arguments, _Envelope).transaction
    except (msgspec.DecodeError, ValueError) as error:
        raise WaysightError(
            f"the request is not a JSON object with a text or number as transaction: {error}"
        ) from error
    arguments.pop("transaction", None)
    return transaction, arguments
