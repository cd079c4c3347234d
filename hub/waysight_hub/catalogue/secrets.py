"""The secrets that a backup must carry: the HTTP token and the certificate authority among them."""

from collections.abc import Callable
from secrets import token_urlsafe

from sqlalchemy import Connection, select

from waysight_hub.catalogue import schema
from waysight_hub.catalogue.database import Catalogue, put

_HTTP_TOKEN = "http_token"


def secret(catalogue: Catalogue, name: str, make: Callable[[], str]) -> str:
    """The stored secret, made at its first use."""
    with catalogue.connect() as db:
        if value := stored_secret(db, name):
            return value
    with catalogue.change() as change:
        value = stored_secret(change.db, name) or make()
        put(change.db, schema.secrets, name=name, value=value)
    return value


def http_token(catalogue: Catalogue) -> str:
    stored: str | None = catalogue.value(f"SELECT value FROM secrets WHERE name = '{_HTTP_TOKEN}'")
    return stored or secret(catalogue, _HTTP_TOKEN, token_urlsafe)


def rotate_http_token(catalogue: Catalogue) -> None:
    with catalogue.write() as db:
        put(db, schema.secrets, name=_HTTP_TOKEN, value=token_urlsafe())


def stored_secret(db: Connection, name: str) -> str | None:
    value: str | None = db.scalar(select(schema.secrets.c.value).where(schema.secrets.c.name == name))
    return value
