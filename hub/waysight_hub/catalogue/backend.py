"""What the catalogue needs of a database besides the SQL that both understand."""

from collections.abc import Mapping
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, Table

Columns = Mapping[str, Any]


class Backend(Protocol):
    engine: Engine
    url: str | None
    """It may hold a password."""
    label: str
    """Where the catalogue is, safe to print."""
    driver_error: type[Exception]

    def begin(self, db: Connection, *, writing: bool) -> None: ...

    def exclude_other_migrations(self, db: Connection) -> None: ...

    def last_id(self, db: Connection, table: Table) -> int:
        """The highest that the table ever gave out."""

    def set_last_id(self, db: Connection, table: Table, last_id: int) -> None: ...

    def study(self, db: Connection) -> None:
        """Have queries planned for the rows that were just loaded."""

    def settle(self, db: Connection) -> None:
        """Put on disk whatever was written without waiting for the disk."""

    # The rest serve each query, on the driver's own connections: SQLAlchemy's would take several times as long.

    def connect_directly(self) -> Any:
        """Outside any transaction."""

    def is_reusable(self, connection: Any) -> bool: ...

    def insert_sighting(self, connection: Any, row: Columns, result: str, payload: bytes) -> None:
        """With its details, unless that device's query is there already."""
