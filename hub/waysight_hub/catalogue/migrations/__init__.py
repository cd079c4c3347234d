"""Alembic's migrations. A catalogue is brought up to date whenever it is opened."""

import logging
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from waysight_hub.errors import StorageError


def configuration(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(db: Connection) -> None:
    logging.getLogger("alembic").setLevel(logging.WARNING)
    try:
        command.upgrade(configuration(db), "head")
    except CommandError as error:
        raise StorageError(f"the catalogue was written by a newer Waysight; upgrade ({error})") from error
