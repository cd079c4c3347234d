"""Training models, and rolling them out."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import waysight
from waysight.query import Method
from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    Data,
    check_output,
    group,
    open_catalogue,
    print_records,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from waysight.arrays import Grey

commands = typer.Typer()
model_commands = group(commands, "models", "The models that devices may use.")


@commands.command()
def train(
    folder: Annotated[
        Path | None, typer.Argument(help="Unlabelled photos. The catalogue's, unless given.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The model file to write.")] = None,
    data: Data = DEFAULT_DATA,
    method: Method = Method.DEFAULT,
    words: Annotated[
        int | None, typer.Option(help="The vocabulary's size; the shipped model's unless given.")
    ] = None,
    seed: int = 0,
    rollout: Annotated[bool, typer.Option("--rollout", help="Then roll it out to the devices.")] = False,
) -> None:
    """Train a model on a folder of photos, or on the catalogue."""
    from waysight_hub.catalogue.models import store_model
    from waysight_hub.private_files import write_private
    from waysight_hub.recognition.describing import train_on_catalogue
    from waysight_io.sources import photos_under

    # Found out now, not after minutes of training.
    if output:
        check_output(output, data)
    if folder and rollout:
        open_catalogue(data)
    options = waysight.TrainingOptions(method=method, words=words, seed=seed)
    with progress_bar("Training") as progress:
        if folder:
            model = waysight.train(
                [partial(_read_grey, path) for path in photos_under(folder)], options, progress
            )
            output = output or Path(f"{model.id}.model")
        else:
            with open_catalogue(data) as catalogue:
                model = train_on_catalogue(catalogue, options, progress)
    if output:
        write_private(output, model.to_bytes(), 0o644)
    say(f"Trained model {model.id}" + (f", in {output}." if output else "."))
    if rollout:
        with open_catalogue(data) as catalogue:
            store_model(catalogue, model, "file")
        roll_out(model.id, data)


@model_commands.command("list")
def list_models(data: Data = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """List the stored models."""
    from waysight_hub.catalogue import models

    with open_catalogue(data) as catalogue:
        columns = ("id", "methods", "origin", "added", "current", "retired", "photos_to_index")
        print_records(models.list_models(catalogue), columns, as_json)


@model_commands.command()
def add(file: Path, data: Data = DEFAULT_DATA) -> None:
    """Store a model file. It can then be rolled out, and queries made with it are answered."""
    from waysight_hub.catalogue.models import store_model

    model = waysight.Model.load(file)
    with open_catalogue(data) as catalogue:
        store_model(catalogue, model, "file")
    say(f"Stored model {model.id}.")


@model_commands.command("rollout")
def roll_out(
    model: Annotated[str, typer.Argument(help="A model's id, or `shipped` for this release's own.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Move the devices to a model. The previous one is answered until it is retired."""
    from waysight_hub.catalogue import models

    with open_catalogue(data) as catalogue:
        models.roll_out(catalogue, model)
    say(f"The hub will index for {model} in the background, then give it to the devices. See `models list`.")


@model_commands.command()
def retire(model: str, data: Data = DEFAULT_DATA) -> None:
    """Stop answering for a model, and free its index. No device or spool should still use it."""
    from waysight_hub.catalogue import models

    with open_catalogue(data) as catalogue:
        models.retire_model(catalogue, model)
    say(f"Retired model {model}.")


def _read_grey(path: Path) -> "Grey":
    from waysight_io.photos import read_photo

    return read_photo(path).grey
