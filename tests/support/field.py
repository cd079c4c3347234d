"""The field kit as a real process, and its page in a browser."""

import re

from playwright.sync_api import expect

from tests.support.network import wait_until
from tests.support.site import STARTING_S


def login_links(process):
    return [
        f"{address}#{code}"
        for address, code in re.findall(r"open (\S+) and type (\S+)", process.log.read_text())
    ]


def start_field_kit(site, *command, **settings):
    """The process, once it has printed a link that logs in."""
    process = site.edge(command=[*(command or ["field"]), "--listen", "127.0.0.1:0"], **settings)
    wait_until(lambda: login_links(process) or process.popen.poll() is not None, STARTING_S)
    return process


def log_in(page, process):
    page.goto(login_links(process)[-1])
    expect(page.locator("#sharpness")).not_to_have_text("–", timeout=STARTING_S * 1000)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).first.click()
