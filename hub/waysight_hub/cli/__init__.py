"""The `waysight-hub` command."""

from typing import Annotated

import typer

from waysight_io.terminal import run_app

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def hub() -> None:
    """Keep a catalogue of places and answer devices' queries."""


@app.command()
def demo(once: Annotated[bool, typer.Option("--once", help="Drive one pass, then exit.")] = False) -> None:
    """Run a broker, a hub and a simulated vehicle on a generated street."""
    from waysight_hub.demo import run_demo

    raise typer.Exit(run_demo(once))


def main() -> None:
    run_app(app)
