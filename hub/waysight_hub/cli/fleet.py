"""The broker, and logins for devices and people."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waysight.errors import WaysightError
from waysight.query import Method
from waysight_hub.cli.common import DEFAULT_DATA, Data, group, open_catalogue, output_file, say, warn

if TYPE_CHECKING:
    from waysight_hub.fleet.logins import LoginChange

commands = typer.Typer()
broker_commands = group(commands, "broker", "Set up mosquitto with TLS and logins.")
device_commands = group(commands, "device", "Give a device a login, or take it back.")
login_commands = group(commands, "login", "Broker logins for people and programs.")

Output = Annotated[Path, typer.Option(help="The file to write, or the folder to write it in.")]


@broker_commands.command()
def setup(
    host: Annotated[
        list[str], typer.Option(help="The name or address that devices will use. Repeat for others.")
    ],
    data: Data = DEFAULT_DATA,
    folder: Annotated[
        Path | None, typer.Option(help="For mosquitto's files; DIR/mosquitto unless given.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="With TLS, for devices.")] = 8883,
    local_port: Annotated[int, typer.Option(min=1, max=65535, help="On loopback, for the hub.")] = 1883,
    bind: Annotated[str, typer.Option(help="Listen for devices on this address alone.")] = "",
    systemd: Annotated[
        bool, typer.Option("--systemd", help="Leave reloads to the installer's path unit.")
    ] = False,
) -> None:
    """Write mosquitto's configuration and certificates. From then on, `serve` uses that broker."""
    from waysight_hub.fleet.mosquitto import CONFIG_FILE
    from waysight_hub.fleet.setup import set_up_broker

    with open_catalogue(data, create=True) as catalogue:
        broker = set_up_broker(
            catalogue,
            host,
            folder or data / "mosquitto",
            port=port,
            local_port=local_port,
            bind=bind,
            systemd=systemd,
        )
    say(f"Devices will use {broker.url}.")
    if not systemd:
        say(f"Start or restart the broker with: mosquitto -c {Path(broker.folder, CONFIG_FILE)}")


@device_commands.command("add")
def add_device(
    device_id: Annotated[str, typer.Argument(metavar="ID")],
    profile: Annotated[Literal["vehicle", "kiosk", "handheld"], typer.Option()],
    data: Data = DEFAULT_DATA,
    method: Method = Method.DEFAULT,
    output: Output = Path(),
    replace: Annotated[
        bool, typer.Option("--replace", help="A new password; the old one stops at once.")
    ] = False,
) -> None:
    """Write a device's settings file, ID.toml, with its own login. A kiosk's screen gets one too."""
    from waysight_hub.fleet import logins
    from waysight_hub.fleet.roles import Profile

    deliver = partial(_write_files, output, data, overwrite=replace)
    with open_catalogue(data) as catalogue:
        _report(
            logins.add_device(
                catalogue, device_id, Profile(profile), method, replace=replace, deliver=deliver
            )
        )


@device_commands.command("revoke")
def revoke_device(device_id: Annotated[str, typer.Argument(metavar="ID")], data: Data = DEFAULT_DATA) -> None:
    """Lock one device out, at once."""
    from waysight_hub.fleet import logins

    with open_catalogue(data) as catalogue:
        _report(logins.revoke_device(catalogue, device_id))
    say(f"Revoked {device_id}.")


@login_commands.command("add")
def add_login(
    name: str,
    role: Annotated[
        Literal["viewer", "operator", "hub"],
        typer.Option(
            help="A viewer reads all; an operator may also send requests; a hub is one on another machine."
        ),
    ] = "viewer",
    data: Data = DEFAULT_DATA,
    output: Output = Path(),
) -> None:
    """Write a login to NAME@ROLE.toml."""
    from waysight_hub.fleet import logins
    from waysight_hub.fleet.roles import Role

    with open_catalogue(data) as catalogue:
        _report(
            logins.add_login(
                catalogue, name, Role(role), partial(_write_files, output, data, overwrite=False)
            )
        )


@login_commands.command("list")
def list_logins(data: Data = DEFAULT_DATA) -> None:
    """List every username that the broker accepts."""
    from waysight_hub.fleet import logins

    with open_catalogue(data) as catalogue:
        for username in logins.list_logins(catalogue):
            say(username)


@login_commands.command("revoke")
def revoke_login(name: str, data: Data = DEFAULT_DATA) -> None:
    """Lock a viewer, an operator or a further hub out, at once."""
    from waysight_hub.fleet import logins

    with open_catalogue(data) as catalogue:
        _report(logins.revoke_login(catalogue, name))
    say(f"Revoked {name}.")


def _write_files(output: Path, data: Path, files: dict[str, str], *, overwrite: bool) -> None:
    """Where `output` names a file, the first goes there and any other beside it."""
    _, *others = files
    paths = (
        [output / name for name in files]
        if output.is_dir()
        else [output, *(output.parent / name for name in others)]
    )
    if not overwrite and (taken := next((path for path in paths if path.exists()), None)):
        raise WaysightError(f"{taken} exists already: move it away, or choose another --output")
    for path, text in zip(paths, files.values(), strict=True):
        with output_file(path, data) as file:
            file.write(text.encode())
        say(f"Wrote {path}. It holds a password, which cannot be shown again.")


def _report(change: "LoginChange") -> None:
    if change.warning:
        warn(f"warning: {change.warning}")
