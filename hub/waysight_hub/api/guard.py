"""The token and the size limits, applied before any route reads a body."""

import hmac

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waysight_hub.api.common import problem_response
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.secrets import http_token
from waysight_hub.errors import StorageError
from waysight_io.photos import MAX_PHOTO_BYTES

LIVENESS_PATH = "/healthz"
MAX_BODY_BYTES = 100_000
MAX_UPLOAD_BYTES = {
    "/api/imports": 2_000_000_000,
    "/api/models": 70_000_000,
    "/api/recognize": MAX_PHOTO_BYTES + MAX_BODY_BYTES,
    "/api/mistakes": MAX_PHOTO_BYTES + MAX_BODY_BYTES,
}
"""For multipart forms alone, whose files go to disk as they arrive."""


class Guard:
    def __init__(self, app: ASGIApp, catalogue: Catalogue) -> None:
        self._app, self._catalogue = app, catalogue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_form = headers.get("content-type", "").partition(";")[0].strip() == "multipart/form-data"
        limit = MAX_UPLOAD_BYTES.get(scope["path"], MAX_BODY_BYTES) if is_form else MAX_BODY_BYTES
        too_large = f"the request is over the limit of {limit} bytes"
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_as_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"cache-control": "no-store", "x-content-type-options": "nosniff"}
                )
            await send(message)

        refusal = (
            None if scope["path"] == LIVENESS_PATH else await run_in_threadpool(self._check_token, headers)
        )
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = problem_response(413, too_large)
        await (refusal or self._app)(scope, receive_within_limit, send_as_private)

    def _check_token(self, headers: Headers) -> Response | None:
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() == "bearer" and hmac.compare_digest(
                offered.strip().encode(), http_token(self._catalogue).encode()
            ):
                return None
        except StorageError:
            return problem_response(503, "the hub cannot read its catalogue just now")
        detail = "send the token from `waysight-hub token` as 'Authorization: Bearer TOKEN'"
        return problem_response(401, detail, {"www-authenticate": "Bearer"})
