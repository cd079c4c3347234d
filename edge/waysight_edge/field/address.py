"""Where the field page listens."""

import fcntl
import ipaddress
import re
import socket
import struct
from collections.abc import Iterator, Mapping

from waysight.errors import WaysightError

DEFAULT_PORT = 8765
_SIOCGIFADDR = 0x8915
_LOCAL_KINDS = ("wl", "ap", "uap", "usb", "bnep", "en", "eth")
"""In order of how likely the phone is on them. A modem, a tunnel or a container's bridge is never chosen."""


def interface_addresses() -> Iterator[tuple[str, str]]:
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            try:
                answer = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", name.encode()))
            except OSError:
                continue
            yield name, socket.inet_ntoa(answer[20:24])


def address_for_a_phone(addresses: Mapping[str, str]) -> str | None:
    for kind in _LOCAL_KINDS:
        for name, address in addresses.items():
            if name.startswith(kind) and ipaddress.ip_address(address).is_private:
                return address
    return None


def listen(where: str | None) -> tuple[socket.socket, str]:
    """A socket on `HOST[:PORT]` or, by default, on the local network alone; and the host to show."""
    if not (parts := re.fullmatch(r"([\w.-]*)(?::([0-9]{1,5}))?", where or "", re.ASCII)):
        raise WaysightError("--listen must be HOST, HOST:PORT or :PORT, with an IPv4 address or a name")
    nearby = address_for_a_phone(dict(interface_addresses())) or "127.0.0.1"
    host, port = parts[1] or nearby, int(parts[2] or DEFAULT_PORT)
    try:
        return socket.create_server((host, port)), nearby if host == "0.0.0.0" else host
    except (OSError, OverflowError, TypeError, ValueError) as error:
        raise WaysightError(
            f"cannot listen on {host}:{port} ({error}); choose another with --listen"
        ) from error
