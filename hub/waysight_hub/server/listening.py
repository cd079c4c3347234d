"""The ports that `serve` listens on."""

import socket
from urllib.parse import urlsplit

from waysight.errors import WaysightError

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int | None, usual_port: int) -> socket.socket:
    """On `port`, where 0 is any free one. With none asked for, on the usual port if that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, usual_port if port is None else port), family=family)
    except (OSError, TypeError) as error:
        if port is None:
            return listen(host, 0, usual_port)
        raise WaysightError(f"cannot listen on {host}:{port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def parse_address(text: str) -> tuple[str, int]:
    """`HOST:PORT`, or `:PORT` or `PORT` for loopback."""
    try:
        parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text.strip().removeprefix('http://')}")
        if parts.port is not None:
            return parts.hostname or LOOPBACK, parts.port
    except ValueError:
        pass
    raise WaysightError(f"the HTTP address {text!r} is not HOST:PORT")


def url_of(scheme: str, listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
