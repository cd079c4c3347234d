"""`waysight-hub enrolments`."""

from typing import Annotated

import typer

from waysight_hub.cli.common import DEFAULT_DATA, AsJson, Data, group, open_catalogue, print_records, say

commands = typer.Typer()
enrolment_commands = group(
    commands, "enrolments", "Places photographed in the field, which wait for approval."
)

EnrolmentId = Annotated[str, typer.Argument(metavar="ID")]


@enrolment_commands.command("list")
def list_enrolments(data: Data = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """List those that wait, oldest first."""
    from waysight_hub.review.enrolments import waiting_enrolments

    with open_catalogue(data) as catalogue:
        columns = ["id", "name", "device", "photos", "expected", "lat", "lon", "received"]
        print_records(waiting_enrolments(catalogue), columns, as_json)


@enrolment_commands.command()
def approve(
    enrolment_id: EnrolmentId,
    data: Data = DEFAULT_DATA,
    name: Annotated[str | None, typer.Option(help="Instead of the name typed in the field.")] = None,
    into: Annotated[str | None, typer.Option(metavar="PLACE", help="Add the photos to this place.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Even if some photos have not arrived.")] = False,
) -> None:
    """Make it a place. A running hub recognises it at once."""
    from waysight_hub.review import enrolments

    with open_catalogue(data) as catalogue:
        decision = enrolments.approve(catalogue, enrolment_id, name=name, into=into, partial=partial)
    say(f"{decision.summary} The place's id is {decision.place}.")


@enrolment_commands.command()
def reject(enrolment_id: EnrolmentId, data: Data = DEFAULT_DATA) -> None:
    """Turn it down. The console can undo that."""
    from waysight_hub.review import enrolments

    with open_catalogue(data) as catalogue:
        say(enrolments.reject(catalogue, enrolment_id).summary)
