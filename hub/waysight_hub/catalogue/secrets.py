"""The secrets that a backup must carry: the HTTP token and the certificate authority."""

from collections.abc import Callable
from secrets import token_urlsafe

from sqlalchemy import Connection, select

from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue, put

_HTTP_TOKEN = "http_token"


def secret(catalogue: Catalogue, name: str, make: Callable[[], str]) -> str:
    """The stored secret, made at its first use."""
    with catalogue.connect() as db:
        if value := _stored(db, name):
            return value
    with catalogue.change() as change:
        value = _stored(change.db, name) or make()
        put(change.db, schema.secrets, name=name, value=value)
    return value


def http_token(catalogue: Catalogue) -> str:
    return secret(catalogue, _HTTP_TOKEN, token_urlsafe)


def rotate_http_token(catalogue: Catalogue) -> None:
    with catalogue.write() as db:
        put(db, schema.secrets, name=_HTTP_TOKEN, value=token_urlsafe())


def _stored(db: Connection, name: str) -> str | None:
    value: str | None = db.scalar(select(schema.secrets.c.value).where(schema.secrets.c.name == name))
    return value
