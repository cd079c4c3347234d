"""Journeys in Chromium, against a real hub and broker."""

import json
import re
import threading
import tomllib
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import cv2
import pytest
from playwright.sync_api import expect

from tests.console.hubs import front, seen_from
from tests.hub.running import verdict
from tests.hub.scenes import gpx, jpeg, write
from tests.support.browser import PHONE, open_page
from tests.support.network import free_port

MARKUP = '<b id="x">"x\' & {{7*7}}</b><img src=x>'


def press_on_fresh_page(page, key):
    page.wait_for_load_state()
    page.keyboard.press(key)


def report(device, status, **health):
    topic = f"waysight/device/{device.name}"
    device.publish(
        f"{topic}/health", json.dumps({"status": status, "time": "2026-07-14T08:00:00Z", **health})
    )
    device.publish(f"{topic}/availability", b"online")


def test_a_spreadsheet_and_photos_are_imported_and_then_match_live(console, page, tmp_path):
    folder = tmp_path / "survey"
    write(folder / "shops.csv", "\ufeffName;Latitude;lng\nCaffè Nuovo;41,9;12,5\nNowhere;141,9;12,5\n")
    write(folder / "Caffè Nuovo" / "front.jpg", jpeg(front("nuovo")))
    write(folder / "Thumbs.db", b"")
    console.open(page, "/places")
    page.get_by_role("link", name="Import").first.click()
    page.wait_for_load_state()
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.locator("#totals .badge")).to_have_text(["Error: 1", "Skip: 1", "Add: 2"])
    expect(page.locator(".outcomes li").first).to_contain_text(re.compile("row 3.*swapped"))
    assert "Caffè Nuovo" not in console.commands.places()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()

    page.get_by_role("link", name="Live").click()
    page.wait_for_load_state()
    with console.device("courier") as device:
        device.ask(seen_from("nuovo", (41.9001, 12.5)))
    expect(page.locator("#map")).to_contain_text("courier")
    page.get_by_role("link", name=re.compile("Caffè Nuovo.*courier.*Match")).click()
    expect(page.get_by_role("main")).to_contain_text("no other place comes close")
    expect(page.locator(".ranking .item").first).to_contain_text("11 m")
    expect(page.locator("#comparison")).to_contain_text(re.compile(r"\d\d+ matched points"))


def test_a_video_is_placed_by_the_times_typed_and_a_slip_keeps_the_files(console, page, tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / "drive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480), False
    )
    video.write(cv2.resize(front("road"), (640, 480)))
    video.release()
    track = write(
        tmp_path / "a.gpx", gpx(("2026-07-14T08:00:00Z", 20, 9), ("2026-07-14T08:01:00Z", 20.01, 9))
    )
    page.goto(f"{console.url}/login?next=/import")
    page.goto(f"{page.url}#{console.token}")  # as the demo's link, pasted where the page is open already
    page.wait_for_url(f"{console.url}/import")
    page.get_by_label("Choose files").set_input_files([tmp_path / "drive.avi", track])
    expect(page.locator(".outcomes")).to_contain_text("say when the video begins, in the field above")
    for label, typed, shown in [
        ("When the video begins", "2026-07-14 10:00:30", "give the time zone"),
        ("time zone", "Rome", "The time zone 'Rome' is neither"),
        ("time zone", "Europe/Rome", "Add: 1"),
    ]:
        page.get_by_label(label).fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_role("main")).to_contain_text(shown)
    assert "drive-000000" not in console.commands.places()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert console.commands.places()["drive-000000"]["lat"] == pytest.approx(20.005)


def test_a_repeated_unknown_becomes_a_place_from_the_keyboard_and_is_then_recognised(console, page):
    here = (44.5, 11.3)
    with console.device("van") as van:
        for _ in range(9):
            result = van.ask(seen_from("florist", here))
        console.send_view(van, "florist", result)
        console.open(page, "/review")
        page.locator("#queue").get_by_text("9 unknown").click()
        page.wait_for_url(re.compile("spot="))
        for is_undone in (True, False):
            expect(page.locator("#comparison .beside image").first).to_have_attribute(
                "href", re.compile("view$")
            )
            press_on_fresh_page(page, "n")
            page.keyboard.type("Wild Iris\n")
            expect(page.locator("#toast")).to_contain_text(re.compile("^Made .* It now matches 9 of 9"))
            assert "wild-iris" in console.commands.places()
            if is_undone:
                press_on_fresh_page(page, "u")
                expect(page.locator("#toast")).to_contain_text("Undone")
                assert "wild-iris" not in console.commands.places()
        assert verdict(van.ask(seen_from("florist", here))) == "wild-iris"
    page.get_by_role("link", name="Live").click()
    expect(page.locator("#feed li").first).to_contain_text(re.compile(r"Wild Iris.*Match", re.S))


def test_a_match_is_reassigned_with_a_dropped_photo(console, page):
    with console.device("scout") as scout:
        assert verdict(scout.ask(seen_from("books", (45.0005, 9)))) == "books"
        console.open(page, "/?device=scout")
        page.locator("#feed a").first.click()
        expect(page.locator("#comparison")).to_contain_text("matched points")
        press_on_fresh_page(page, "r")
        page.keyboard.type("THE BAK")
        expect(page.get_by_role("dialog").get_by_role("radio")).to_have_count(1)
        dropped = page.evaluate_handle(
            """bytes => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
                return transfer;
            }""",
            list(jpeg(front("books"))),
        )
        page.get_by_role("dialog").dispatch_event("drop", {"dataTransfer": dropped})
        page.keyboard.press("Enter")
        expect(page.locator(".note")).to_contain_text("Confirmed “The bakery”, not “The books”")
        assert verdict(scout.ask(seen_from("books", (45.0003, 9)))) == "bakery"
        page.locator(".note").get_by_role("button", name="Undo").click()
        expect(page.locator("#toast")).to_contain_text("Undone")
        assert verdict(scout.ask(seen_from("books", (45.0005, 9)))) == "books"


def test_a_place_is_dragged_renamed_disabled_and_merged(console, page, tmp_path):
    console.commands("import", write(tmp_path / "two.csv", "place,lat,lon\n24/7,40,14\nBar #1,40.001,14"))
    console.open(page, "/places")
    page.get_by_label("Find a place").fill("24/")
    expect(page.locator("#places .item")).to_have_count(1)
    page.locator("#places .item").click()
    expect(page.locator("#rating")).to_contain_text(re.compile("It has no photo.*Remedy", re.S))

    pin = page.get_by_role("button", name="This place's pin")
    pin.hover()
    box = pin.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + 20, steps=4)
    page.mouse.up()
    page.get_by_role("button", name="Save position").click()
    expect(page.locator("#toast")).to_contain_text("Position saved")
    page.get_by_role("button", name="Rename").click()
    page.keyboard.type("Night shop\n")
    expect(page.locator("#toast")).to_contain_text("Renamed")
    page.get_by_role("button", name="Disable").click()
    expect(page.locator("#toast")).to_contain_text("Disabled")
    place = console.commands.places()["24/7"]
    assert (place["name"], place["enabled"]) == ("Night shop", False)
    assert (place["lat"], place["lon"]) == pytest.approx((40, 14.0005), abs=1e-4)

    page.get_by_role("button", name="Merge").click()
    page.get_by_role("radio", name="Bar #1").check()
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Bar #1")
    assert "24/7" not in console.commands.places()


def test_the_fleet_is_shown_worst_first_and_a_device_is_added_and_revoked(console, page):
    console.commands("broker", "setup", "--host", "localhost", "--port", free_port())
    for name, status in [("bus-1", "ok"), ("bus-2", "degraded"), ("bus-3", "fault")]:
        with console.device(name) as device:
            report(device, status, spooled=1200, bytes_today=3_400_000)
            device.ask(seen_from("cafe", None))
    console.open(page, "/fleet?search=bus")
    expect(page.locator(".device .badge")).to_have_text(["Fault", "Degraded", "OK"])
    expect(page.get_by_label("bus-3")).to_contain_text(re.compile("1,200 waiting.*3.4 MB", re.S))

    page.get_by_role("button", name="Add a device").click()
    page.keyboard.type("bus-4\n")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save bus-4.toml").click()
    assert tomllib.loads(download.value.path().read_text())["broker"]["username"] == "bus-4"
    page.get_by_role("button", name="Done").click()
    page.once("dialog", lambda question: question.accept())
    page.get_by_label("bus-4").get_by_role("button", name="Revoke").click()
    expect(page.get_by_label("bus-4")).to_contain_text("Revoked")
    assert "bus-4" not in console.commands("login", "list")


def test_markup_in_names_stays_text_and_every_page_fits_a_phone(console, browser, tmp_path):
    write(tmp_path / "a.jpg", jpeg(front("markup")))
    cell = '"' + MARKUP.replace('"', '""') + '"'
    table = write(tmp_path / "a.csv", f"path,place,lat,lon,note\na.jpg,{cell},30,30,{cell}")
    console.commands("import", table)
    with console.device("odd") as odd, open_page(browser, PHONE) as page:

        def check(*selectors):
            for selector in selectors:
                expect(page.locator(selector).first).to_contain_text(MARKUP)
            assert page.locator("#x, img[src=x]").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]

        for shop in ("hats", "hats", "hats", "markup"):
            odd.ask(seen_from(shop, (30.0001, 30)))
        report(odd, "fault", problems={MARKUP: MARKUP})
        console.enrol(odd, "toys", name=MARKUP)
        console.open(page, "/?device=odd")
        check("#feed", "#map")
        page.locator("#feed a").first.click()
        check("h1", ".ranking")
        console.open(page, "/fleet?search=odd")
        check(".problems")
        console.open(page, f"/places?{urlencode({'search': MARKUP})}")
        check("#places", "#map")
        page.locator("#places .item").click()
        check("h1", ".pairs")
        console.open(page, "/import")
        page.get_by_label("Choose files").set_input_files(table)
        check(".outcomes")
        console.open(page, "/review?enrolment=toys")
        check(".work h2", "#queue")
        page.get_by_role("button", name="Add to a place").click()
        page.keyboard.type("<b")
        check(".choices")
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Approve").click()
        check("#toast", ".decisions")
        page.locator("#queue").get_by_text(f"north of {MARKUP}").click()
        page.wait_for_url(re.compile("spot="))
        check(".work h2", "[data-candidate]")


@contextmanager
def other_site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}/"
        finally:
            site.shutdown()


def test_a_form_on_another_site_is_refused_though_the_browser_sends_the_cookie(console, page, tmp_path):
    with console.device("walker") as walker:
        console.enrol(walker, "keys")
    console.open(page, "/fleet")
    action = f"{console.url}/api/enrolments/keys/rejection"
    form = f'<img src="{console.url}/pictures/1"><form method="post" action="{action}"><button>Win</button></form>'
    with other_site(write(tmp_path / "index.html", form).parent) as address:
        page.goto(address)
        assert page.evaluate("document.images[0].naturalWidth") == 0
        with page.expect_response(action) as response:
            page.get_by_role("button").click()
        assert "waysight" in response.value.request.header_value("cookie")
        assert response.value.status == 403
        assert "keys" in console.commands("enrolments", "list")

        page.context.clear_cookies()
        console.open(page, f"/login?{urlencode({'next': address})}")
    assert page.url == f"{console.url}/"
    page.get_by_role("button", name="Log out").click()
    page.get_by_label("Token").wait_for()
    assert page.request.get(f"{console.url}/pictures/1").status == 401
