"""`POST /api/query`, which a client may call for every frame."""

import asyncio
import hmac
from contextlib import suppress
from urllib.parse import parse_qsl

from msgspec import structs
from starlette.types import ASGIApp, Receive, Scope, Send

from waysight.errors import PayloadError, WaysightError
from waysight.geo import Fix
from waysight.query import MAX_PAYLOAD_BYTES, unpack, with_capture
from waysight.results import Reason
from waysight_hub.catalogue.secrets import http_token
from waysight_hub.server.hub import Hub
from waysight_hub.workers.messages import Answer
from waysight_io.numbers import position_of
from waysight_io.topics import check_name

_HEADERS = [
    (b"content-type", b"application/json"),
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
]


def fix_of(lat: float | None, lon: float | None, accuracy_m: float | None) -> Fix | None:
    position = position_of(lat, lon)
    return Fix(position.lat, position.lon, accuracy_m) if position else None


async def answer_query(hub: Hub, payload: bytes, fix: Fix | None, device: str | None) -> bytes:
    """The result's JSON. `fix` replaces the payload's own."""
    try:
        if fix:
            payload = with_capture(payload, structs.replace(unpack(payload).capture, fix=fix))
    except PayloadError as error:
        return hub.refuse(payload, error.reason, str(error)).json
    except WaysightError:
        return hub.refuse(payload, Reason.OVERSIZED, "with the position, it is over the limit").json
    loop = asyncio.get_running_loop()
    answered: asyncio.Future[bytes] = loop.create_future()

    def finish(json: bytes) -> None:
        if not answered.cancelled():
            answered.set_result(json)

    def deliver(answer: Answer) -> None:
        with suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(finish, answer.json)

    hub.submit(payload, device, deliver)
    return await answered


class QueryShortcut:
    """Answers a sound query without the framework, which takes half as long as the recogniser.

    Any other request, a faulty query too, goes to the app, so the app alone says what is wrong.
    """

    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        self._app, self._hub = app, hub

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        parameters = None
        if scope["path"] == "/api/query" and scope["method"] == "POST":
            with suppress(WaysightError, ValueError, KeyError):
                parameters = await self._admit(scope)
        if parameters is None:
            await self._app(scope, receive, send)
            return
        payload, has_more = b"", True
        while has_more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            payload, has_more = payload + message["body"], message["more_body"]
        json = await answer_query(self._hub, payload, *parameters)
        headers = [*_HEADERS, (b"content-length", b"%d" % len(json))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": json})

    async def _admit(self, scope: Scope) -> tuple[Fix | None, str | None] | None:
        headers, catalogue = dict(scope["headers"]), self._hub.catalogue
        if b"transfer-encoding" in headers or int(headers[b"content-length"]) > MAX_PAYLOAD_BYTES:
            return None
        # Reading SQLite never waits; a database across the network may.
        token = (
            await asyncio.to_thread(http_token, catalogue) if catalogue.backend.url else http_token(catalogue)
        )
        if not hmac.compare_digest(headers[b"authorization"], b"Bearer " + token.encode()):
            return None
        given = dict(parse_qsl(scope["query_string"].decode(), keep_blank_values=True))
        numbers = [float(given[name]) if name in given else None for name in ("lat", "lon", "accuracy_m")]
        return fix_of(*numbers), check_name(given["device"], "the device's id") if "device" in given else None
