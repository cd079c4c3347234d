"""The field page over HTTP. Without a session, the only thing served is the form that asks for the code."""

import secrets
from importlib import resources
from typing import Any, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waysight.errors import WaysightError
from waysight_edge.field.kit import Command, FieldKit, Reply
from waysight_edge.field.login import Login

Body = TypeVar("Body")

MAX_BODY_BYTES = 4096
_COOKIE = "waysight_field"
_FILES = {
    "/": ("index.html", "text/html"),
    "/field.js": ("field.js", "text/javascript"),
    "/field.css": ("field.css", "text/css"),
}
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": f"{_POLICY}; script-src 'self'; style-src 'self'",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}


class _Code(msgspec.Struct):
    code: str


def field_app(kit: FieldKit, login: Login) -> Starlette:
    async def page_file(request: Request) -> Response:
        name, media_type = _FILES[request.scope["path"]]
        return Response(_read(name), media_type=media_type)

    async def log_in(request: Request) -> Response:
        token = login.exchange((await _body(request, _Code)).code)
        response = _json(Reply())
        response.set_cookie(_COOKIE, token, httponly=True, samesite="strict")
        return response

    def status(_: Request) -> Response:
        return _json(kit.status())

    async def act(request: Request) -> Response:
        if (action := kit.actions.get(request.path_params["action"])) is None:
            raise HTTPException(404)
        return _json(await run_in_threadpool(action, await _body(request, Command)))

    def download(request: Request) -> Response:
        if (found := kit.recordings().get(name := request.path_params["name"])) is None:
            raise HTTPException(404)
        return FileResponse(found[0], media_type="application/octet-stream", filename=name)

    return Starlette(
        routes=[
            *(Route(path, page_file) for path in _FILES),
            Route("/login", log_in, methods=["POST"]),
            Route("/status", status),
            Route("/actions/{action}", act, methods=["POST"]),
            Route("/recordings/{name}", download),
        ],
        middleware=[Middleware(_Gate, login=login)],
        exception_handlers={WaysightError: lambda _, error: _json(Reply(str(error), "bad"), 409)},
    )


class _Gate:
    def __init__(self, app: ASGIApp, login: Login) -> None:
        self._app, self._login = app, login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        route, headers = (request.method, request.scope["path"]), request.headers
        if request.method not in ("GET", "HEAD"):
            # A form cannot send JSON. Cookies ignore ports, so the origin is checked as well.
            own = f"http://{headers.get('host')}"
            is_json = headers.get("content-type", "").partition(";")[0] == "application/json"
            if not is_json or headers.get("origin", own) != own:
                return _json(Reply("Only the field page itself may post here.", "bad"), 403)
        if route == ("POST", "/login") or self._login.knows(request.cookies.get(_COOKIE, "")):
            return None
        if route != ("GET", "/"):
            return _json(Reply("Log in first.", "bad"), 401)
        nonce = secrets.token_urlsafe(16)
        policy = f"{_POLICY}; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'"
        return HTMLResponse(
            _read("login.html").replace("NONCE", nonce), 401, {"content-security-policy": policy}
        )


async def _body(request: Request, kind: type[Body]) -> Body:
    content = b""
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                raise HTTPException(413, f"The request is over {MAX_BODY_BYTES} bytes.")
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError, ClientDisconnect) as error:
        raise HTTPException(400, f"The request is malformed: {error}") from error


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _read(name: str) -> str:
    return resources.files(__package__).joinpath("page", name).read_text("utf-8")
