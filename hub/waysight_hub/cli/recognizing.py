"""Recognising photos with no broker, and rating the places."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import waysight
from waysight.errors import WaysightError
from waysight.query import DEFAULT_BUDGET_BYTES, Method, Steering
from waysight.results import Reason, Result
from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    Data,
    open_catalogue,
    print_json,
    progress_bar,
    say,
    warn,
)
from waysight_io.terminal import print_result

if TYPE_CHECKING:
    from waysight_hub.catalogue.database import Catalogue
    from waysight_hub.recognition.index import Index

commands = typer.Typer()


@commands.command()
def recognize(
    sources: Annotated[
        list[Path], typer.Argument(help="Photos, folders, or a CSV: path[,lat,lon,accuracy_m].")
    ],
    data: Data = DEFAULT_DATA,
    method: Method = Method.DEFAULT,
    model: Annotated[Path | None, typer.Option(help="A model file, in place of the current model.")] = None,
    budget: Annotated[int, typer.Option(help="The most bytes that a query may take.")] = DEFAULT_BUDGET_BYTES,
    steering: Annotated[Steering, typer.Option(help="What turns each feature.")] = Steering.BOTH,
    as_json: AsJson = False,
) -> None:
    """Say which place each photo shows. It uses the very payload that a device would send."""
    from waysight_hub.work import in_parallel
    from waysight_io.sources import QuerySource, read_queries

    def answer(source: QuerySource) -> tuple[str, Result]:
        try:
            grey, capture = source.load()
        except WaysightError as error:
            return source.label, Result.error(Reason.UNREADABLE_INPUT, str(error))
        payload = waysight.encode(
            grey, capture, model=index.model, method=method, budget_bytes=budget, steering=steering
        )
        return source.label, index.recognize(payload)

    queries = list(read_queries(sources))
    is_any_read = False
    with open_catalogue(data) as catalogue:
        index = complete_index(catalogue, method, model)
        for label, result in in_parallel(answer, queries):
            print_result(label, result, as_json)
            is_any_read |= result.reason is not Reason.UNREADABLE_INPUT
    if not is_any_read:
        raise WaysightError("no photo could be read")


@commands.command()
def check(data: Data = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """Rate each place, worst first, with a reason and a remedy."""
    from waysight_hub.recognition.check import check_places

    with open_catalogue(data) as catalogue:
        index = complete_index(catalogue)
        with progress_bar("Checking") as progress:
            ratings = check_places(catalogue, index, progress)
    for place in ratings:
        if as_json:
            print_json(place)
            continue
        say(f"{place.rating}  {place.name}" + ("" if place.id == place.name else f" [{place.id}]"))
        for finding in place.findings:
            say(f"      {finding.reason}. Remedy: {finding.remedy}.")
    counts = Counter(place.rating for place in ratings)
    warn(f"{counts['good']} good, {counts['weak']} weak, {counts['poor']} poor.")


def complete_index(
    catalogue: "Catalogue", method: Method = Method.DEFAULT, model_file: Path | None = None
) -> "Index":
    from waysight_hub.catalogue import models
    from waysight_hub.recognition.index import Index

    model = waysight.Model.load(model_file) if model_file else models.current_model(catalogue, method)
    models.store_model(catalogue, model, "file" if model_file else models.SHIPPED)
    with progress_bar("Indexing") as progress:
        return Index.complete(catalogue, model, progress)
