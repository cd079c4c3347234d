"""Each recognisable photo's key on the map, so that a hub reads only the regions that it is asked about."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from waysight.places import Place, Viewpoint
from waysight.regions import key_of
from waysight_hub.catalogue.schema import photos, placements, places
from waysight_hub.work import batched
from waysight_io.numbers import position_of

_BATCH = 500


def place_photos(db: Connection, place_ids: Collection[str]) -> None:
    """File the photos of these places again. Those of a disabled place get no key."""
    for batch in batched(place_ids, _BATCH):
        of_places = photos.c.place_id.in_(batch)
        db.execute(placements.delete().where(placements.c.photo_id.in_(select(photos.c.id).where(of_places))))
        rows = db.execute(
            select(*photos.c["id", "lat", "lon"], *places.c["lat", "lon", "range_m"])
            .join_from(photos, places)
            .where(of_places, places.c.enabled)
        )
        keys = [
            {
                "photo_id": photo_id,
                "key": key_of(
                    photo_id,
                    Place("", position=position_of(lat, lon), range_m=range_m),
                    Viewpoint(position_of(stood_lat, stood_lon)),
                ),
            }
            for photo_id, stood_lat, stood_lon, lat, lon, range_m in rows
        ]
        if keys:
            db.execute(placements.insert(), keys)
