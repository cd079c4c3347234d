"""`waysight-hub evaluate` and `waysight-hub explain`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

import waysight
from waysight.errors import WaysightError
from waysight.geo import Fix
from waysight.query import DEFAULT_BUDGET_BYTES, MAX_PAYLOAD_BYTES, MIN_BUDGET_BYTES, Method, Steering
from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    Data,
    open_catalogue,
    output_file,
    print_json,
    progress_bar,
    say,
    warn,
)
from waysight_hub.cli.recognizing import complete_index
from waysight_hub.wording import counted
from waysight_io.numbers import parse_position
from waysight_io.terminal import printable, summarize

if TYPE_CHECKING:
    from waysight_hub.catalogue.database import Catalogue
    from waysight_hub.evaluation.attempts import Contender

commands = typer.Typer()

_MOST_PICTURES = 1000
_MOST_WITHIN_M = 1000
_PICTURE_KINDS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_PANEL_PX = 640

MethodOption = Annotated[Method | None, typer.Option(help="The model's own, unless given.")]
ModelFile = Annotated[Path | None, typer.Option(help="A model file, in place of the current model.")]
Budget = Annotated[
    int,
    typer.Option(min=MIN_BUDGET_BYTES, max=MAX_PAYLOAD_BYTES, help="The most bytes that a query may take."),
]
SteeringOption = Annotated[Steering, typer.Option(help="What turns each feature.")]
UseGps = Annotated[bool, typer.Option(help="Send each photo's position and heading.")]


@commands.command()
def evaluate(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Folders with a subfolder for each place, or CSVs: path,place[,lat,lon,accuracy_m]. "
            "With none, each photo of the catalogue is left out in turn."
        ),
    ] = None,
    data: Data = DEFAULT_DATA,
    method: MethodOption = None,
    model: ModelFile = None,
    budget: Budget = DEFAULT_BUDGET_BYTES,
    steering: SteeringOption = Steering.BOTH,
    gps: UseGps = True,
    vs_method: Annotated[Method | None, typer.Option(help="Compare with this method.")] = None,
    vs_model: Annotated[Path | None, typer.Option(help="Compare with this model file.")] = None,
    vs_budget: Annotated[
        int | None,
        typer.Option(min=MIN_BUDGET_BYTES, max=MAX_PAYLOAD_BYTES, help="Compare with this budget."),
    ] = None,
    vs_steering: Annotated[Steering | None, typer.Option(help="Compare with this steering.")] = None,
    vs_gps: Annotated[
        bool | None, typer.Option("--vs-gps/--vs-no-gps", help="Compare with GPS on, or off.")
    ] = None,
    within: Annotated[
        float, typer.Option(metavar="METRES", help="Places this near the labelled one are right too.")
    ] = 0,
    sample: Annotated[int | None, typer.Option(min=1, help="Take only this many photos.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page with plots and the failures.")] = None,
    pictures: Annotated[int, typer.Option(min=0, max=_MOST_PICTURES, help="Failures on the page.")] = 24,
    as_json: AsJson = False,
) -> None:
    """Measure accuracy on labelled photos, or compare settings."""
    from waysight_hub.evaluation import samples, text
    from waysight_hub.evaluation.answers import collect_answers
    from waysight_hub.evaluation.enrolled import Enrolled
    from waysight_hub.evaluation.report import make_report

    if not 0 <= within <= _MOST_WITHIN_M:
        raise WaysightError(f"--within takes 0 to {_MOST_WITHIN_M} metres, not {within}")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise WaysightError(f"{html}: the page's name must end in .html")
    # The page is opened first, so that a bad path is found now and not after the work.
    with open_catalogue(data) as catalogue, output_file(html, data) if html else nullcontext() as page_file:
        enrolled = Enrolled(catalogue)
        found = (
            samples.labelled_samples(catalogue, sources)
            if sources
            else samples.catalogue_samples(catalogue, enrolled)
        )
        chosen = samples.spread(list(found), sample)
        contenders = [first := _contender(catalogue, method, model, budget, steering, gps)]
        if vs_method or vs_model or vs_budget or vs_steering or vs_gps is not None:
            contenders.append(
                _contender(
                    catalogue,
                    vs_method,
                    vs_model,
                    vs_budget or budget,
                    vs_steering or steering,
                    gps if vs_gps is None else vs_gps,
                    otherwise=first,
                )
            )
        with progress_bar("Evaluating") as progress:
            answers = collect_answers(chosen, contenders, enrolled, within, progress)
        report = make_report([contender.setting for contender in contenders], answers, enrolled)
        if page_file:
            from waysight_hub.evaluation.page import pictured_failures, render_page

            failures = pictured_failures(
                catalogue, enrolled, report, answers.samples, contenders, within, pictures
            )
            page_file.write(render_page(report, enrolled, failures))
    if as_json:
        print_json(report)
    else:
        text.print_report(report, enrolled)
    for warning in (*report.unread, *text.warnings(report)):
        warn(warning)


@commands.command()
def explain(
    photo: Path,
    place: Annotated[
        str | None, typer.Option(help="The id of the place that it shows. The best ranked, unless given.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="The JPEG or PNG to draw.", show_default="PHOTO-explained.jpg, here")
    ] = None,
    data: Data = DEFAULT_DATA,
    lat: Annotated[
        str, typer.Option(metavar="DEGREES", help="Where it was taken, in place of its EXIF.")
    ] = "",
    lon: Annotated[str, typer.Option(metavar="DEGREES")] = "",
    accuracy: Annotated[
        float | None, typer.Option(min=0, metavar="METRES", help="The fix's 95% radius.")
    ] = None,
    roll: Annotated[float | None, typer.Option(metavar="DEGREES", help="The camera's roll.")] = None,
    method: MethodOption = None,
    model: ModelFile = None,
    budget: Budget = DEFAULT_BUDGET_BYTES,
    steering: SteeringOption = Steering.BOTH,
    gps: UseGps = True,
    as_json: AsJson = False,
) -> None:
    """Draw a photo's matches, and say which stage lost a miss."""
    from waysight_hub.catalogue.places import get_place
    from waysight_hub.evaluation.attempts import Attempt
    from waysight_hub.evaluation.diagnosis import diagnose
    from waysight_hub.evaluation.drawing import draw, encoded, pairings
    from waysight_hub.evaluation.enrolled import Enrolled
    from waysight_hub.evaluation.samples import file_shot

    shot = file_shot(photo)
    output = output or Path(f"{photo.stem}-explained.jpg")
    if output.suffix.lower() not in _PICTURE_KINDS:
        raise WaysightError(f"{output}: the picture's name must end in .jpg or .png")
    if output.exists() and output.samefile(photo):
        raise WaysightError(f"{output} is the photo itself; choose another --output")
    fix = shot.capture.fix
    if position := parse_position(lat, lon):
        fix = Fix(position.lat, position.lon)
    if accuracy is not None:
        if not fix:
            raise WaysightError("--accuracy needs a position, and the photo has none: give --lat and --lon")
        fix = Fix(fix.lat, fix.lon, accuracy)
    shot = shot._replace(capture=structs.replace(shot.capture, fix=fix, roll_deg=roll))

    with open_catalogue(data) as catalogue, output_file(output, data) as picture_file:
        enrolled, expected = Enrolled(catalogue), place and get_place(catalogue, place).id
        contender = _contender(catalogue, method, model, budget, steering, gps)
        if not expected:
            expected = next((best.id for best in Attempt(contender, enrolled, shot).result.ranking), None)
        attempt = Attempt(contender, enrolled, shot._replace(place=expected))
        loss, shown = diagnose(attempt), pairings(attempt)
        image = draw(catalogue, shot.grey, shown, _PANEL_PX)
        picture_file.write(encoded(image, _PICTURE_KINDS[output.suffix.lower()]))

    if as_json:
        drawn = [{"place": each.place, "photo": each.photo, "pairs": len(each.pairs)} for each in shown]
        facts = {"expected": expected, "loss": loss, "left_out": sorted(attempt.left_out), "drawn": drawn}
        print_json({"result": attempt.result, **facts, "picture": printable(str(output))})
        return
    say(f"{photo}: {summarize(attempt.result)}")
    if attempt.left_out:
        say("The catalogue holds this very photo, so it was left out of the search.")
    if loss and expected:
        guessed = "" if place else ", the best ranked (name another with --place),"
        say(f"{enrolled.title(expected)}{guessed} was lost at {loss.stage}: {loss.reason}.")
        say(f"Remedy: {loss.remedy}.")
    for each in shown:
        say(f"{counted(len(each.pairs), 'pair')} with photo {each.photo} of {enrolled.title(each.place)}")
    say(f"Drew {output}.")


def _contender(
    catalogue: "Catalogue",
    method: Method | None,
    model_file: Path | None,
    budget: int,
    steering: Steering,
    gps: bool,
    otherwise: "Contender | None" = None,
) -> "Contender":
    """A method or model that is not given is that of `otherwise`, where it fits the one that is."""
    from waysight_hub.evaluation.attempts import Contender, Setting

    usual = otherwise.setting.method if otherwise else Method.DEFAULT
    if model_file:
        served = waysight.Model.load(model_file).methods
        method = method or (usual if usual in served else served[0])
        if method not in served:
            raise WaysightError(f"{model_file} serves the method {' or '.join(served)}, not {method}")
    method = method or usual
    if otherwise and not model_file and method in otherwise.index.model.methods:
        index = otherwise.index
    else:
        index = complete_index(catalogue, method, model_file)
    return Contender(Setting(method, index.model.id, budget, steering, gps), index)
