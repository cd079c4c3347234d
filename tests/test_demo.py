import re
import sys

import msgspec
from playwright.sync_api import expect

from tests.support.browser import chromium, open_page
from tests.support.network import is_listening, wait_until
from tests.support.site import STARTING_S, Process, run_command
from waysight.query import Capture, Method, Query, pack
from waysight.results import MatchedPlace, Result, Status
from waysight_hub.demo import Tally
from waysight_io.street import Drive, Street


def test_one_pass_of_the_demo_finds_enrolled_shops_and_refuses_the_rest():
    lines = run_command("waysight_hub", "demo", "--once").stdout.splitlines()
    assert any("(not enrolled)" in line and "unknown" in line for line in lines)
    assert any(f">> enter {Street().shops[2].name}" in line for line in lines)
    assert lines[-1].endswith(" 0 wrong.")


def test_the_demo_opens_the_console_logged_in_with_the_vehicle_moving(tmp_path):
    opened = tmp_path / "opened"
    recorder = f"sh -c 'echo \"$0\" > {opened}' %s"
    demo = Process(
        tmp_path / "demo.log", [sys.executable, "-m", "waysight_hub", "demo"], {"BROWSER": recorder}
    )
    demo.start()
    try:
        with chromium() as browser, open_page(browser) as page:
            link = wait_until(
                lambda: opened.exists() and opened.read_text().strip(), STARTING_S, "the browser"
            )
            page.goto(link)
            vehicle = page.get_by_title(re.compile("^demo-van"))
            expect(page.locator("#feed .match").first).to_be_visible(timeout=1000 * STARTING_S)
            expect(vehicle).not_to_have_attribute("style", vehicle.get_attribute("style"))
        assert link in demo.log.read_text()
        assert demo.stop() == 0
        assert not is_listening(int(re.search(r":(\d+)", link)[1]))
    finally:
        demo.kill()
        demo.print_log()


def test_one_wrong_verdict_fails_the_demo():
    street = Street()
    tally = Tally(Drive(street))
    tally.visited = {shop.id for shop in street.shops if shop.enrolled}
    assert tally.conclude()
    capture, far = Capture(time_s=1), street.shops[6]
    query = Query(capture=capture, model_id="0" * 16, method=Method.DEFAULT, frame_fault=None, body=b"")
    result = Result(
        query_id=capture.query_id, status=Status.MATCH, bytes=0, place=MatchedPlace(far.id, far.name)
    )
    tally.hear("query", pack(query))
    tally.hear("result", msgspec.json.encode(result))
    assert not tally.conclude()
