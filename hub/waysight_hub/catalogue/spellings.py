"""Finding a place however its id or name is typed."""

import unicodedata

from sqlalchemy import Connection, Select, bindparam, select

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import aliases, spellings

_FORGET = spellings.delete().where(spellings.c.place_id == bindparam("key"))
_ALIASES = select(aliases.c.id).where(aliases.c.place_id == bindparam("key"))


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def spell_new(db: Connection, place_id: str, *names: str) -> None:
    rows = [{"folded": text, "place_id": place_id} for text in set(map(folded, (place_id, *names)))]
    db.execute(spellings.insert(), rows)


def spell_again(db: Connection, place_id: str, name: str) -> None:
    db.execute(_FORGET, {"key": place_id})
    spell_new(db, place_id, name, *db.scalars(_ALIASES, {"key": place_id}))


def places_called(catalogue: Catalogue, name: str) -> list[str]:
    with catalogue.connect() as db:
        return list(db.scalars(select(spellings.c.place_id).where(spellings.c.folded == folded(name))))


def places_containing(text: str) -> Select[str]:
    return select(spellings.c.place_id).where(spellings.c.folded.contains(folded(text), autoescape=True))
