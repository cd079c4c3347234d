"""Running the hub, and looking at it."""

from typing import Annotated

import msgspec
import typer

from waysight.errors import WaysightError
from waysight_hub.cli.common import (
    DEFAULT_DATA,
    AsJson,
    BrokerUrl,
    CaFile,
    Data,
    open_catalogue,
    print_json,
    print_table,
    say,
    warn,
)

commands = typer.Typer()


@commands.command()
def serve(
    data: Data = DEFAULT_DATA,
    broker: BrokerUrl = None,
    ca: CaFile = None,
    broker_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For the embedded broker; 0 takes a free one.")
    ] = None,
    http: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="127.0.0.1:8750 unless given.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="This hub's name in topics.")] = None,
    prefix: Annotated[str | None, typer.Option(help="The first level of every topic.")] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Processes that answer; one for each core unless given."),
    ] = None,
    home_assistant: Annotated[
        bool, typer.Option("--home-assistant", help="Publish discovery messages.")
    ] = False,
) -> None:
    """Answer queries over MQTT and HTTP.

    With no broker given or set up, it starts its own on loopback. Options override DIR/hub.toml.
    """
    from waysight_hub.fleet.setup import find_broker
    from waysight_hub.server.serve import serve
    from waysight_hub.settings import read_settings
    from waysight_io.service import configure_logging

    given = {
        "http": http,
        "name": name,
        "prefix": prefix,
        "workers": workers,
        "home_assistant": home_assistant,
    }
    settings = msgspec.structs.replace(
        read_settings(data), **{key: value for key, value in given.items() if value}
    )
    if broker and broker_port is not None:
        raise WaysightError("--broker-port is for the embedded broker, so it cannot go with --broker")
    external = find_broker(data, broker, ca) if broker_port is None else None
    configure_logging("waysight-hub")
    with open_catalogue(data, create=True) as catalogue:
        serve(catalogue, settings, external, broker_port)


@commands.command()
def status(data: Data = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """Show each device, as the hub last heard it."""
    from waysight_hub.fleet.status import fleet_status

    with open_catalogue(data) as catalogue:
        fleet = fleet_status(catalogue)
    for hub in fleet.hubs:
        if hub.running:
            link = "on" if hub.stats["connected"] else "NOT CONNECTED to"
            (warn if as_json else say)(
                f"Hub {hub.name}: {link} {hub.stats['broker']}, HTTP at {hub.stats['http']}"
            )
    if not any(hub.running for hub in fleet.hubs):
        warn("No hub is running, so this may be out of date.")
    rows = []
    for device in fleet.devices:
        if as_json:
            print_json(device)
        health, place = device.health or {}, (device.state or {}).get("place") or {}
        problems = "; ".join(f"{part}: {problem}" for part, problem in health.get("problems", {}).items())
        seen = device.last_query and f"{device.last_query[:19]}Z"
        model = (device.info or {}).get("model")
        rows.append(
            [
                device.id,
                device.status,
                device.profile,
                place.get("name"),
                seen,
                health.get("spooled"),
                model,
                problems,
            ]
        )
    if not as_json:
        print_table(
            ["device", "status", "profile", "place", "last query", "spooled", "model", "problems"], rows
        )


@commands.command()
def watch(
    data: Data = DEFAULT_DATA,
    broker: BrokerUrl = None,
    ca: CaFile = None,
    device: Annotated[str | None, typer.Option(help="Only this device.")] = None,
    prefix: Annotated[str | None, typer.Option(help="The first level of every topic.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the fleet's traffic, decoded, until Ctrl-C."""
    from waysight_hub.fleet.watch import broker_to_watch, traffic
    from waysight_hub.settings import read_settings
    from waysight_io.topics import Topics

    topics = Topics(prefix) if prefix else read_settings(data).topics
    for seen in traffic(broker_to_watch(data, broker, ca), topics, device):
        if as_json:
            print_json(seen)
        else:
            say(f"{seen.time[11:23]} {seen.topic.removeprefix(topics.prefix + '/')}  {seen.summary}")


@commands.command()
def token(
    data: Data = DEFAULT_DATA,
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Make a new one; the old one stops at once.")
    ] = False,
) -> None:
    """Print the token for HTTP."""
    from waysight_hub.catalogue.secrets import http_token, rotate_http_token

    with open_catalogue(data) as catalogue:
        if rotate:
            rotate_http_token(catalogue)
        print(http_token(catalogue))


@commands.command()
def demo(once: Annotated[bool, typer.Option("--once", help="Drive one pass, then exit.")] = False) -> None:
    """Try it all on a generated street. It runs a broker, a hub and a simulated vehicle."""
    from waysight_hub.demo import run_demo

    raise typer.Exit(run_demo(once))
