"""Logged-in browsers. They are kept in the catalogue, so every hub knows them and logging out is final."""

import hmac
import secrets
import time

from sqlalchemy import select
from starlette.requests import HTTPConnection

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import sessions
from waysight_hub.catalogue.secrets import http_token

LIFETIME_S = 30 * 86_400


def is_token(catalogue: Catalogue, offered: str) -> bool:
    return hmac.compare_digest(offered.strip().encode(errors="replace"), http_token(catalogue).encode())


def cookie_name(request: HTTPConnection) -> str:
    """A browser shares cookies between ports, and a demo must not log the operator out of the real hub."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"waysight-{port}" if port.isascii() and port.isdigit() else "waysight"


def open_session(catalogue: Catalogue) -> str:
    cookie = secrets.token_urlsafe()
    row = {"digest": _digest(catalogue, cookie), "expires_s": time.time() + LIFETIME_S}
    with catalogue.write() as db:
        db.execute(sessions.delete().where(sessions.c.expires_s < time.time()))
        db.execute(sessions.insert(), row)
    return cookie


def is_open(catalogue: Catalogue, cookie: str) -> bool:
    query = select(sessions.c.expires_s).filter_by(digest=_digest(catalogue, cookie))
    with catalogue.connect() as db:
        return bool((db.scalar(query) or 0) > time.time())


def close_session(catalogue: Catalogue, cookie: str) -> None:
    removal = sessions.delete().filter_by(digest=_digest(catalogue, cookie))
    with catalogue.write() as db:
        db.execute(removal)


def _digest(catalogue: Catalogue, cookie: str) -> str:
    """Keyed by the token, so that rotating it ends every session."""
    return hmac.new(http_token(catalogue).encode(), cookie.encode(), "sha256").hexdigest()
