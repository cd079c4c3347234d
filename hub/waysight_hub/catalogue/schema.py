"""The tables. A change here needs a migration, and `REVISION` set to it."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0001"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _required(name: str, *arguments: Any, **options: Any) -> Column[Any]:
    return Column(name, *arguments, nullable=False, **options)


def _serial_id() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _of_place() -> Column[str]:
    return _required("place_id", Text, ForeignKey("places.id", ondelete="CASCADE"), index=True)


def _of_sighting() -> Column[int]:
    key_type = BigInteger().with_variant(Integer, "sqlite")
    return Column("sighting_id", key_type, ForeignKey("sightings.id", ondelete="CASCADE"), primary_key=True)


def _decided_by() -> Column[int]:
    return Column("decision_id", BigInteger, ForeignKey("decisions.id", ondelete="SET NULL"))


def _of_photo() -> Column[int]:
    return Column("photo_id", BigInteger, ForeignKey("photos.id", ondelete="CASCADE"), primary_key=True)


# One row. Every change begins by raising it, so changes are numbered in the order that they commit.
counter = Table(
    "counter",
    metadata,
    _required("revision", BigInteger),
    _required("places", BigInteger, server_default="0"),
    _required("photos", BigInteger, server_default="0"),
)

# The revision at which each place, deleted ones too, last changed. Running hubs follow it.
changes = Table(
    "changes",
    metadata,
    Column("place_id", Text, primary_key=True),
    _required("revision", BigInteger, index=True),
    Column("photos", Integer),  # How many it had then; null once it is deleted.
)

places = Table(
    "places",
    metadata,
    Column("id", Text, primary_key=True),
    _required("name", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("position_from", Text),
    Column("range_m", Double),
    _required("data", Text),
    _required("enabled", Boolean),
    Index(None, "lat", "lon"),
)

# The ids of merged places, so that importing the same files again does not undo a merge.
aliases = Table("aliases", metadata, Column("id", Text, primary_key=True), _of_place())

# Derived: ids and names case-folded, for search and import.
spellings = Table(
    "spellings",
    metadata,
    Column("folded", Text, primary_key=True),
    Column("place_id", Text, ForeignKey("places.id", ondelete="CASCADE"), primary_key=True, index=True),
)

photos = Table(
    "photos",
    metadata,
    _serial_id(),
    _of_place(),
    _required("digest", Text),
    _required("source", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("heading_deg", Double),
    Column("taken", Text),
    _required("features", Integer),
    _required("added_s", Double),
    UniqueConstraint("digest", "place_id"),
    sqlite_autoincrement=True,
)

# Derived: `Catalogue.change` keeps it in step with the places and photos.
placements = Table("placements", metadata, _of_photo(), _required("key", BigInteger, index=True))

photo_files = Table("photo_files", metadata, _of_photo(), _required("jpeg", LargeBinary))

descriptions = Table(
    "descriptions",
    metadata,
    _of_photo(),
    Column("model_id", Text, primary_key=True),
    _required("content", LargeBinary),
)

# Every photo up to this id has a description for the model.
described = Table(
    "described", metadata, Column("model_id", Text, primary_key=True), _required("through_photo", BigInteger)
)

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    _required("methods", Text),
    _required("origin", Text),
    _required("added_s", Double),
    _required("retired", Boolean),
    _required("content", LargeBinary),
)

# The model that devices should use. With none, it is the one that this release ships.
rollouts = Table(
    "rollouts",
    metadata,
    Column("method", Text, primary_key=True),
    Column("model_id", Text, ForeignKey("models.id")),
)

mistakes = Table(
    "mistakes",
    metadata,
    _serial_id(),
    _of_place(),
    _required("added_s", Double),
    _required("payload", LargeBinary),
    sqlite_autoincrement=True,
)

# What an operator settled in review. `effects` is what undoing it must take back.
decisions = Table(
    "decisions",
    metadata,
    _serial_id(),
    _required("time_s", Double),
    _required("summary", Text),
    _required("effects", Text),
    sqlite_autoincrement=True,
)

sightings = Table(
    "sightings",
    metadata,
    _serial_id(),
    _required("device", Text),
    _required("query_id", Text),
    _required("time_s", Double, index=True),
    _required("received_s", Double, index=True),
    _required("clock_trusted", Boolean),
    _required("historical", Boolean),
    _required("status", Text),
    Column("reason", Text),
    Column("place_id", Text, index=True),
    Column("place_name", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("accuracy_m", Double),
    Column("mistake_id", BigInteger, ForeignKey("mistakes.id", ondelete="SET NULL"), index=True),
    Column("cell", Text),  # Where it is counted for review; null for a match or an error.
    _decided_by(),
    UniqueConstraint("device", "query_id"),
    Index(None, "decision_id", "cell", "status"),
    Index(None, "device", "time_s"),
    sqlite_autoincrement=True,
)

# Kept apart, so that listing and exporting read a tenth of the bytes.
sighting_details = Table(
    "sighting_details",
    metadata,
    _of_sighting(),
    _required("result", Text),
    _required("payload", LargeBinary),
)

# The frames behind doubtful results, from devices that let pictures leave.
views = Table(
    "views",
    metadata,
    _of_sighting(),
    _required("device", Text),
    _required("received_s", Double, index=True),
    _required("jpeg", LargeBinary),
    Index(None, "device", "received_s"),
)

ignored_cells = Table(
    "ignored_cells",
    metadata,
    Column("cell", Text, primary_key=True),
    Column("decision_id", BigInteger, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
)

# A decided one stays, so that a photo sent again does not bring it back.
enrolments = Table(
    "enrolments",
    metadata,
    Column("id", Text, primary_key=True),
    _required("device", Text),
    _required("name", Text),
    _required("expected", Integer),
    _required("received_s", Double),
    _decided_by(),
    Index(None, "decision_id", "device"),
)

enrolment_photos = Table(
    "enrolment_photos",
    metadata,
    Column("enrolment_id", Text, ForeignKey("enrolments.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("lat", Double),
    Column("lon", Double),
    Column("heading_deg", Double),
    _required("jpeg", LargeBinary),
)

# The last check of each place, as of `revision`.
ratings = Table(
    "ratings",
    metadata,
    Column("place_id", Text, ForeignKey("places.id", ondelete="CASCADE"), primary_key=True),
    _required("revision", BigInteger),
    _required("rated_s", Double),
    _required("rating", Text, index=True),
    _required("findings", Text),
)

# Browsers that are logged in to the console.
sessions = Table(
    "sessions", metadata, Column("digest", Text, primary_key=True), _required("expires_s", Double)
)

devices = Table(
    "devices",
    metadata,
    Column("id", Text, primary_key=True),
    _required("profile", Text),
    _required("revoked", Boolean),
)

logins = Table(
    "logins",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, primary_key=True),
    _required("password_hash", Text),
)

# The last message on each of the devices' and hubs' status topics.
reports = Table(
    "reports",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("leaf", Text, primary_key=True),
    _required("received_s", Double),
    _required("content", LargeBinary),
)

secrets = Table("secrets", metadata, Column("name", Text, primary_key=True), _required("value", Text))
