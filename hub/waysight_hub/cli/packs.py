"""`pack`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from waysight.errors import WaysightError
from waysight.geo import Position
from waysight.query import Method
from waysight_hub.cli.common import DEFAULT_DATA, Data, open_catalogue, output_file, progress_bar, say
from waysight_hub.cli.recognizing import complete_index
from waysight_hub.wording import counted

commands = typer.Typer()


@commands.command()
def pack(
    output: Annotated[Path, typer.Argument(metavar="FILE", help="The pack to write.")],
    area: Annotated[
        list[str] | None, typer.Option(metavar="SOUTH,WEST,NORTH,EAST", help="In degrees. May be repeated.")
    ] = None,
    route: Annotated[list[Path] | None, typer.Option(help="A GPX or NMEA track. May be repeated.")] = None,
    width_m: Annotated[int, typer.Option(min=0, max=20_000, help="How far from the route to cover.")] = 200,
    method: Annotated[Method, typer.Option(help="The method that the device uses.")] = Method.DEFAULT,
    data: Data = DEFAULT_DATA,
) -> None:
    """Export places for a device to recognise with no hub. Give an area or a route, or get them all."""
    from waysight_hub.packs import area_discs, export_pack, route_discs
    from waysight_io.routes import read_route

    parts = [area_discs(*_corners(text)) for text in area or ()]
    parts += [route_discs(line, width_m) for path in route or () for line in read_route(path)]
    with open_catalogue(data) as catalogue, output_file(output, data) as file:
        model = complete_index(catalogue, method).model
        with progress_bar("Packing") as progress:
            packed = export_pack(catalogue, model, file, itertools.chain(*parts) if parts else None, progress)
    held = f"{counted(packed.places, 'place')}, {counted(packed.photos, 'photo')}"
    say(f"{output}: {held}, {output.stat().st_size / 1e6:.1f} MB")


def _corners(text: str) -> tuple[Position, Position]:
    try:
        south, west, north, east = map(float, text.split(","))
    except ValueError:
        raise WaysightError(f"{text!r} is not an area such as 44.63,10.90,44.66,10.95") from None
    return Position(south, west), Position(north, east)
