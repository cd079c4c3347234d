"""Bringing files in, and taking the whole catalogue out."""

import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from waysight.errors import WaysightError
from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    Data,
    group,
    open_catalogue,
    output_file,
    parse_time,
    print_json,
    progress_bar,
    say,
    warn,
)
from waysight_hub.importing.entries import DEFAULT_SPACING_M, NEEDS_PIN, ImportOptions, Outcome

commands = typer.Typer()
database_commands = group(commands, "database", "Keep the catalogue in PostgreSQL.")


@commands.command("import")
def import_files(
    sources: Annotated[list[Path], typer.Argument(help="Folders, photos, CSV, GeoJSON or videos.")],
    data: Data = DEFAULT_DATA,
    place: Annotated[
        str | None, typer.Option(help="Put the photos in this place, or name a video's route.")
    ] = None,
    track: Annotated[
        list[Path] | None, typer.Option(help="GPX or NMEA, to place photos and videos by time.")
    ] = None,
    tz: Annotated[str | None, typer.Option(help="The camera's zone, as Europe/Rome or +02:00.")] = None,
    clock_ahead: Annotated[float, typer.Option(help="Seconds by which the camera's clock was fast.")] = 0,
    video_start: Annotated[str | None, typer.Option(help="When the video begins, in ISO 8601.")] = None,
    spacing: Annotated[float, typer.Option(help="Metres between a route's references.")] = DEFAULT_SPACING_M,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Report what would happen; change nothing.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if any row or file fails.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add places and photos. In a folder, each subfolder is a place.

    A CSV has the columns place or name, and any of path, lat, lon and range_m. Other columns become the
    place's data. Running an import again adds nothing.
    """
    from waysight_hub.catalogue.database import exists
    from waysight_hub.importing.importer import import_sources

    options = ImportOptions(
        place=place,
        tracks=tuple(track or ()),
        tz=tz,
        clock_ahead_s=clock_ahead,
        video_start=parse_time(video_start) if video_start else None,
        spacing_m=spacing,
        dry_run=dry_run,
    )
    for source in sources:
        source.stat()
    counts: Counter[str] = Counter()
    unpinned = set()
    with ExitStack() as stack:
        if dry_run and not exists(data):
            data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        catalogue = stack.enter_context(open_catalogue(data, create=True))
        for outcome in import_sources(
            catalogue, sources, options, stack.enter_context(progress_bar("Importing"))
        ):
            counts[outcome.outcome] += 1
            if NEEDS_PIN in (outcome.message or ""):
                unpinned.add(outcome.place)
            (print_json if as_json else _print_outcome)(outcome)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())) or "nothing found"
    warn(f"Dry run, nothing changed: {summary}." if dry_run else f"Import done: {summary}.")
    if unpinned:
        warn(f"For {len(unpinned)} of the places, {NEEDS_PIN}.")
    if not counts.keys() - {"skipped", "failed"}:
        raise WaysightError("nothing could be imported")
    if strict and counts["failed"]:
        raise typer.Exit(1)


@commands.command()
def backup(
    output: Annotated[Path, typer.Argument(help="The zip file to write.")], data: Data = DEFAULT_DATA
) -> None:
    """Write the whole catalogue to one file. The hub may be serving."""
    from waysight_hub.catalogue.backup import write_backup

    with open_catalogue(data) as catalogue, output_file(output, data) as file:
        write_backup(catalogue, file)
    say(f"Wrote {output}. It holds the hub's secrets, so keep it private.")


@commands.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A file from `backup`.")], data: Data = DEFAULT_DATA
) -> None:
    """Make a catalogue from a backup.

    It goes in a folder that has none, or in the empty database that DIR/hub.toml names.
    """
    from waysight_hub.catalogue.backup import restore_backup

    restore_backup(backup, data)
    say(f"Restored to {data}. If it has devices, run `broker setup` again: they keep their logins.")


@database_commands.command()
def move(data: Data = DEFAULT_DATA) -> None:
    """Move the catalogue to PostgreSQL. DIR/hub.toml must name an empty database."""
    from waysight_hub.catalogue.transfer import MOVED_FILE, move_to_database

    with progress_bar("Moving") as progress:
        destination = move_to_database(data, progress)
    say(f"Moved to {destination}. {data / MOVED_FILE} is no longer used: delete it when you like.")


def _print_outcome(outcome: Outcome) -> None:
    place = f" -> {outcome.place}" if outcome.place else ""
    message = (outcome.message or "").replace(NEEDS_PIN, "no position")
    say(f"{outcome.outcome:<9} {outcome.source}{place}" + (f": {message}" if message else ""))
