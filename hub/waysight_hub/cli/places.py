"""Places and their photos."""

from pathlib import Path
from typing import Annotated

import typer

from waysight.errors import WaysightError
from waysight_hub.catalogue.place_edits import Clearable, PlaceEdit
from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    Data,
    group,
    open_catalogue,
    print_json,
    print_records,
    say,
)
from waysight_hub.cli.importing import import_files
from waysight_io.numbers import parse_position

commands = typer.Typer()
place_commands = group(commands, "places", "List and edit places. A running hub follows at once.")
photo_commands = group(commands, "photos", "List, add and remove reference photos.")

PlaceId = Annotated[str, typer.Argument(metavar="PLACE", help="The place's id.")]
_COLUMNS = ("id", "name", "lat", "lon", "photos", "enabled")
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


@place_commands.command("list")
def list_places(
    data: Data = DEFAULT_DATA,
    search: Annotated[str, typer.Option(help="Only those with this in their id or name.")] = "",
    as_json: AsJson = False,
) -> None:
    """List the places."""
    from waysight_hub.catalogue import places

    with open_catalogue(data) as catalogue:
        print_records(places.list_places(catalogue, search), _COLUMNS, as_json)


@place_commands.command()
def show(place: PlaceId, data: Data = DEFAULT_DATA) -> None:
    """Print all that is known of a place, as JSON."""
    from waysight_hub.catalogue import places

    with open_catalogue(data) as catalogue:
        print_json(places.get_place(catalogue, place))


@place_commands.command()
def add(
    place: PlaceId,
    data: Data = DEFAULT_DATA,
    name: str | None = None,
    lat: float | None = None,
    lon: float | None = None,
    range_m: Annotated[float | None, typer.Option(help="From how far it is seen.")] = None,
) -> None:
    """Add a place that has no photos yet."""
    from waysight_hub.catalogue import places

    with open_catalogue(data, create=True) as catalogue:
        added = places.add_place(catalogue, place, PlaceEdit(name=name, lat=lat, lon=lon, range_m=range_m))
    print_records([added], _COLUMNS, as_json=False)


@place_commands.command()
def rename(place: PlaceId, name: str, data: Data = DEFAULT_DATA) -> None:
    """Change a place's name. Its id stays."""
    _edit(data, place, PlaceEdit(name=name))


@place_commands.command(context_settings=_NEGATIVE_NUMBERS)
def move(place: PlaceId, lat: str, lon: str, data: Data = DEFAULT_DATA) -> None:
    """Pin a place at a latitude and longitude."""
    # Maps copy a position as "45.75, 21.22".
    if not (position := parse_position(lat.rstrip(","), lon)):
        raise WaysightError("that is no position; to remove one, use `places edit --clear-position`")
    _edit(data, place, PlaceEdit(lat=position.lat, lon=position.lon))


@place_commands.command()
def edit(
    place: PlaceId,
    data: Data = DEFAULT_DATA,
    range_m: Annotated[float | None, typer.Option(help="From how far it is seen.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="In its data. KEY= removes the key."),
    ] = None,
    clear_position: Annotated[
        bool, typer.Option("--clear-position", help="Take it from the photos.")
    ] = False,
    clear_range: Annotated[bool, typer.Option("--clear-range", help="Infer it again.")] = False,
) -> None:
    """Change a place's range or data."""
    pairs = [setting.partition("=") for setting in settings or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise WaysightError("--set takes KEY=VALUE")
    values = {key: value or None for key, _, value in pairs}
    flags: dict[Clearable, bool] = {"position": clear_position, "range_m": clear_range}
    cleared = tuple(name for name, is_set in flags.items() if is_set)
    _edit(data, place, PlaceEdit(range_m=range_m, data=values, clear=cleared))


@place_commands.command()
def disable(place: PlaceId, data: Data = DEFAULT_DATA) -> None:
    """Stop recognising a place, but keep it."""
    _edit(data, place, PlaceEdit(enabled=False))


@place_commands.command()
def enable(place: PlaceId, data: Data = DEFAULT_DATA) -> None:
    """Recognise a disabled place again."""
    _edit(data, place, PlaceEdit(enabled=True))


@place_commands.command()
def merge(
    place: PlaceId,
    into: Annotated[str, typer.Argument(help="The place that stays.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Merge a place into another. That one takes its photos and sightings."""
    from waysight_hub.catalogue import places

    with open_catalogue(data) as catalogue:
        print_records([places.merge_places(catalogue, place, into)], _COLUMNS, as_json=False)


@place_commands.command()
def delete(place: PlaceId, data: Data = DEFAULT_DATA) -> None:
    """Delete a place and the catalogue's copies of its photos. Its sightings stay."""
    from waysight_hub.catalogue import places

    with open_catalogue(data) as catalogue:
        places.delete_place(catalogue, place)
    say(f"Deleted {place}.")


@photo_commands.command("list")
def list_photos(
    place: Annotated[str | None, typer.Argument(help="Only this place's.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: AsJson = False,
) -> None:
    """List photos, with where each was taken."""
    from waysight_hub.catalogue import photos

    with open_catalogue(data) as catalogue:
        print_records(
            photos.list_photos(catalogue, place), ("id", "place", "lat", "lon", "features", "source"), as_json
        )


@photo_commands.command("add")
def add_photos(
    place: PlaceId, photos: list[Path], data: Data = DEFAULT_DATA, as_json: AsJson = False
) -> None:
    """Add photos to a place. As with `import --place`, a new name makes a new place."""
    import_files(photos, data, place, strict=True, as_json=as_json)


@photo_commands.command("remove")
def remove_photos(
    ids: Annotated[list[int], typer.Argument(help="From `photos list`.")], data: Data = DEFAULT_DATA
) -> None:
    """Remove photos from the catalogue."""
    from waysight_hub.catalogue import photos

    with open_catalogue(data) as catalogue:
        for photo_id in ids:
            photos.remove_photo(catalogue, photo_id)
            say(f"Removed photo {photo_id}.")


def _edit(data: Path, place: str, edit: PlaceEdit) -> None:
    from waysight_hub.catalogue import places

    with open_catalogue(data) as catalogue:
        print_records([places.edit_place(catalogue, place, edit)], _COLUMNS, as_json=False)
