"""All the commands, in the order that `--help` lists them."""

import typer

from waysight_hub.cli import fleet, importing, models, packs, places, recognizing, serving, sightings
from waysight_hub.evaluation import commands as evaluation
from waysight_hub.review import commands as review

# Plain help text: Rich's takes longer to import than all the rest.
app = typer.Typer(
    help="Keep a catalogue of places, and answer devices' queries.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (importing, recognizing, serving, places, sightings, review, evaluation, models, packs, fleet):
    app.add_typer(module.commands)
