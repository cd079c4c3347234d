"""Sightings, and marking results as wrong."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    Data,
    group,
    open_catalogue,
    output_file,
    parse_time,
    print_json,
    print_records,
    say,
)

if TYPE_CHECKING:
    from waysight_hub.catalogue.mistakes import Mistake
    from waysight_hub.catalogue.sightings import SightingFilter

commands = typer.Typer()
sighting_commands = group(commands, "sightings", "What the devices saw.")
mistake_commands = group(commands, "mistakes", "Views that must not match a place.")

Device = Annotated[str | None, typer.Option(help="Only this device's.")]
Place = Annotated[str | None, typer.Option(help="Only of this place.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601; UTC unless it has an offset.")]
All = Annotated[bool, typer.Option("--all", help="Unknown, ambiguous, faulty and wrong ones too.")]


@sighting_commands.command("list")
def list_sightings(
    data: Data = DEFAULT_DATA,
    device: Device = None,
    place: Place = None,
    since: Time = None,
    until: Time = None,
    everything: All = False,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: AsJson = False,
) -> None:
    """List the latest matches."""
    from waysight_hub.catalogue.sightings import latest_sightings

    with open_catalogue(data) as catalogue:
        latest = latest_sightings(catalogue, _wanted(device, place, since, until, everything), limit)
    print_records(latest, ("time", "device", "query_id", "status", "place", "reason"), as_json)


@sighting_commands.command()
def export(
    data: Data = DEFAULT_DATA,
    output: Annotated[Path | None, typer.Option(help="Standard output unless given.")] = None,
    export_format: Annotated[
        Literal["csv", "geojson"] | None,
        typer.Option("--format", help="As the output's name ends, else csv."),
    ] = None,
    device: Device = None,
    place: Place = None,
    since: Time = None,
    until: Time = None,
    everything: All = False,
) -> None:
    """Write the matches as CSV or GeoJSON, oldest first."""
    from waysight_hub.catalogue.exports import ExportFormat, export_sightings
    from waysight_hub.catalogue.sightings import all_sightings

    is_json_name = output and output.suffix.lower() in (".geojson", ".json")
    chosen = ExportFormat(export_format or ("geojson" if is_json_name else "csv"))
    wanted = _wanted(device, place, since, until, everything)
    with (
        open_catalogue(data) as catalogue,
        output_file(output, data) if output else nullcontext(sys.stdout.buffer) as file,
    ):
        file.writelines(export_sightings(all_sightings(catalogue, wanted), chosen))
    if output:
        say(f"Wrote {output}.")


@sighting_commands.command()
def show(device: str, query_id: str, data: Data = DEFAULT_DATA) -> None:
    """Print a result as it was sent, with its ranking."""
    from waysight_hub.catalogue.sightings import sighting_result

    with open_catalogue(data) as catalogue:
        print_json(sighting_result(catalogue, device, query_id))


@sighting_commands.command()
def wrong(
    device: str,
    query_id: str,
    data: Data = DEFAULT_DATA,
    place: Annotated[str | None, typer.Option(help="The place that it is not, if it was ambiguous.")] = None,
) -> None:
    """Mark a result as wrong. Views like it never match that place again."""
    from waysight_hub.catalogue.mistakes import mark_sighting_wrong

    with open_catalogue(data) as catalogue:
        _confirm(mark_sighting_wrong(catalogue, device, query_id, place))


@mistake_commands.command("add")
def add_mistake(place: str, photo: Path, data: Data = DEFAULT_DATA) -> None:
    """Say that a photo does not show a place."""
    from waysight_hub.catalogue.mistakes import mark_photo_wrong
    from waysight_io.photos import read_photo

    with open_catalogue(data) as catalogue:
        _confirm(mark_photo_wrong(catalogue, place, read_photo(photo).grey))


@mistake_commands.command("list")
def list_mistakes(data: Data = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """List what has been marked wrong."""
    from waysight_hub.catalogue import mistakes

    with open_catalogue(data) as catalogue:
        print_records(mistakes.list_mistakes(catalogue), ("id", "place", "added"), as_json)


@mistake_commands.command("remove")
def remove_mistake(mistake_id: int, data: Data = DEFAULT_DATA) -> None:
    """Take back a mark."""
    from waysight_hub.catalogue import mistakes

    with open_catalogue(data) as catalogue:
        mistakes.remove_mistake(catalogue, mistake_id)
    say(f"Removed mistake {mistake_id}.")


def _wanted(
    device: str | None, place: str | None, since: str | None, until: str | None, everything: bool
) -> "SightingFilter":
    from waysight_hub.catalogue.sightings import SightingFilter

    start, end = (parse_time(time) if time else None for time in (since, until))
    return SightingFilter(device=device, place=place, since=start, until=end, all=everything)


def _confirm(mistake: "Mistake") -> None:
    say(f"Views like that will not match {mistake.place}. To undo: mistakes remove {mistake.id}")
