"""All that is particular to PostgreSQL."""

from functools import cache
from typing import Any

import psycopg
from sqlalchemy import Connection, Table, create_engine, exc, func, make_url, select, text

from waysight.errors import WaysightError
from waysight_hub.catalogue.backend import Columns
from waysight_hub.catalogue.schema import metadata

_MIGRATION_LOCK = int.from_bytes(b"waysight")
# Without these, a server that vanishes holds a query for a quarter of an hour. The URL may override them.
_PARAMETERS = {
    "application_name": "waysight",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
_MALFORMED = (
    "`database` must be postgresql://USER[:PASSWORD]@HOST[:PORT]/NAME, with any '@' in the password as %40"
)


class Postgres:
    driver_error: type[Exception] = psycopg.Error

    def __init__(self, url: str) -> None:
        """Errors never quote the URL, since it may hold a password."""
        try:
            parts = make_url(url.strip())
        except (exc.ArgumentError, ValueError):
            raise WaysightError(_MALFORMED) from None
        if parts.drivername not in ("postgresql", "postgres") or url.count("@") > 1:
            raise WaysightError(_MALFORMED)
        self.url: str | None = url
        self.label = (
            f"PostgreSQL database {parts.database or parts.username!r} on {parts.host or 'this machine'}"
        )
        given = parts.translate_connect_args(username="user", database="dbname")
        self._parameters: dict[str, Any] = {**_PARAMETERS, **given, **parts.query}
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(**self._parameters),
            pool_size=2,  # Every worker has a pool, and a server takes 100 connections unless told otherwise.
            max_overflow=-1,
            pool_pre_ping=True,
            hide_parameters=True,
        )

    def begin(self, db: Connection, *, writing: bool) -> None:
        if not writing:
            db.execution_options(isolation_level="REPEATABLE READ")

    def exclude_other_migrations(self, db: Connection) -> None:
        db.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))

    def last_id(self, db: Connection, table: Table) -> int:
        sequence = db.scalar(select(func.pg_get_serial_sequence(table.name, "id")))
        return int(db.execute(text(f"SELECT last_value - (NOT is_called)::int FROM {sequence}")).scalar_one())

    def set_last_id(self, db: Connection, table: Table, last_id: int) -> None:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last_id + 1, False)))

    def study(self, db: Connection) -> None:
        db.execute(text(f"ANALYZE {', '.join(metadata.tables)}"))

    def settle(self, db: Connection) -> None:
        """Every commit has waited for the disk."""

    def connect_directly(self) -> psycopg.Connection[Any]:
        return psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=0)

    def is_reusable(self, connection: psycopg.Connection[Any]) -> bool:
        return not connection.closed

    def insert_sighting(
        self, connection: psycopg.Connection[Any], row: Columns, result: str, payload: bytes
    ) -> None:
        connection.execute(_insert_sql(tuple(row)), (*row.values(), result, payload))


@cache
def _insert_sql(columns: tuple[str, ...]) -> bytes:
    """One statement, so one round trip."""
    return (
        f"WITH new AS (INSERT INTO sightings ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
        " ON CONFLICT DO NOTHING RETURNING id)"
        " INSERT INTO sighting_details (sighting_id, result, payload) SELECT id, %s, %b FROM new"
    ).encode()
