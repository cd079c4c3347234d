"""The login, the size limits and the response's headers, applied before any route reads a body."""

from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waysight_hub.api.common import problem_response
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.console import sessions
from waysight_hub.console.policy import security_headers
from waysight_hub.console.rendering import wants_page
from waysight_hub.errors import StorageError
from waysight_io.photos import MAX_PHOTO_BYTES

LIVENESS_PATH = "/healthz"
MAX_BODY_BYTES = 100_000
MAX_UPLOAD_BYTES = {
    "/api/imports": 2_000_000_000,
    "/api/models": 70_000_000,
    **dict.fromkeys(
        ("/api/recognize", "/api/mistakes", "/api/review/decisions"), MAX_PHOTO_BYTES + MAX_BODY_BYTES
    ),
}
"""For multipart forms alone, whose files go to disk as they arrive."""

_LOGIN_PATHS = ("/login", "/static/console.css", "/static/icon.svg", "/static/login.js", "/static/hub.js")
_CONSOLE_HEADER = "x-waysight-console"
"""A form cannot send it, and another site's script would need a consent that the hub never gives."""


class Guard:
    def __init__(self, app: ASGIApp, catalogue: Catalogue, tile_url: str | None) -> None:
        self._app, self._catalogue, self._headers = app, catalogue, security_headers(tile_url)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        headers, path = request.headers, scope["path"]
        is_form = headers.get("content-type", "").partition(";")[0].strip() == "multipart/form-data"
        limit = MAX_UPLOAD_BYTES.get(path, MAX_BODY_BYTES) if is_form else MAX_BODY_BYTES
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
                sent = MutableHeaders(scope=message)
                sent.update(self._headers)
                sent.setdefault("cache-control", "private, no-cache" if "etag" in sent else "no-store")
            await send(message)

        try:
            refusal = None if path == LIVENESS_PATH else await run_in_threadpool(self._refusal, request)
        except StorageError:
            refusal = problem_response(503, "the hub cannot read its catalogue just now")
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = problem_response(413, too_large)
        await (refusal or self._app)(scope, receive_within_limit, send_as_private)

    def _refusal(self, request: Request) -> Response | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and sessions.is_token(self._catalogue, token):
            return None
        path, cookie = request.scope["path"], request.cookies.get(sessions.cookie_name(request))
        if path in _LOGIN_PATHS or (cookie and sessions.is_open(self._catalogue, cookie)):
            return (
                problem_response(403, "another site cannot act on the hub") if _is_foreign(request) else None
            )
        if request.method == "GET" and wants_page(request):
            wanted = b"?".join(filter(None, (request.scope["raw_path"], request.scope["query_string"])))
            return RedirectResponse(
                "/login" if wanted == b"/" else f"/login?next={quote(wanted, safe='')}", 303
            )
        detail = "send the token from `waysight-hub token` as 'Authorization: Bearer TOKEN'"
        return problem_response(401, detail, {"www-authenticate": "Bearer"})


def _is_foreign(request: Request) -> bool:
    """Another site may link to a page, and do nothing else with the operator's cookie."""
    is_reading = request.method in ("GET", "HEAD")
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return not (is_reading and wants_page(request))
    return not is_reading and _CONSOLE_HEADER not in request.headers
