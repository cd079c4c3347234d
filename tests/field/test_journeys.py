"""The field page in Chromium, against the real field kit, hub and broker."""

import json
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, open_page
from tests.support.field import log_in, login_links, press, start_field_kit
from tests.support.network import wait_until
from tests.support.network_camera import NetworkCamera
from tests.support.site import STARTING_S, run_command
from waysight_io.street import Street

STREET = Street()
KNOWN, NEW, OTHER_KNOWN = STREET.shops[:3]
WALL = np.random.default_rng(0).integers(0, 256, (26, 34), np.uint8).repeat(19, 0).repeat(19, 1)[:480, :640]
NAME = """<img src=x onerror="throw 1"> Caffè & <b>咖啡</b>"""


@pytest.fixture
def page(browser):
    with open_page(browser, PHONE) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        yield page


@pytest.fixture
def camera():
    with NetworkCamera(STREET.reference_photo(KNOWN)) as camera:
        yield camera


def on_foot(camera):
    position = {"lat": NEW.position.lat, "lon": NEW.position.lon}
    return {
        "profile": "handheld",
        "camera": {"source": camera.url},
        "gps": position,
        "accelerometer": {"source": "none"},
    }


def press_until(page, label, reply):
    """The camera's next picture, or the hub's next index, takes a moment to arrive."""

    def replied():
        press(page, label)
        expect(page.locator("#reply")).not_to_have_text("Asking…")
        expect(page.locator("#reply")).to_be_visible()
        return reply in page.locator("#reply").inner_text()

    wait_until(replied, 60, reply)


def test_enrol_offline_approve_and_recognise(site, page, camera):
    camera.picture = STREET.reference_photo(NEW)
    kit = start_field_kit(site, **on_foot(camera))
    log_in(page, kit)
    press_until(page, "Recognise", "The hub is out of reach")

    press(page, "Enrol")
    page.get_by_label("Name of the new place").fill(NAME)
    press(page, "Start")
    press_until(page, "Take photo", "Photo 1 taken")
    press(page, "Take photo")
    expect(page.locator("#reply")).to_have_text("Same view as the last, step left.")
    for number, side in [(2, -1), (3, 1)]:
        camera.picture = STREET.view(NEW.along_m + 3 * side, yaw_deg=18 * side)
        press_until(page, "Take photo", f"Photo {number} taken")
    expect(page.locator("#enrolment-name")).to_have_text(NAME)
    expect(page.locator("#thumbnails img")).to_have_count(3)
    press(page, "Save")
    expect(page.locator("#outbox")).to_contain_text("1 place waiting")

    # The battery dies, and the plain service is what comes back.
    kit.kill()
    expect(page.locator("#connection")).to_contain_text("does not answer")
    site.start_hub()
    service = site.edge(**on_foot(camera))
    wait_until(lambda: len(site.observer.payloads("/receipt")) >= 3, STARTING_S)
    site.observer.wait_for("/health", lambda health: health["enrolments_waiting"] == 0)
    refusal = run_command("waysight_edge", "field", "--config", site.settings(**on_foot(camera)), check=False)
    assert (refusal.returncode, "systemctl stop waysight-edge" in refusal.stderr) == (1, True)
    service.stop()

    kit.log.write_text("")
    camera.picture = STREET.view(NEW.along_m + 1, distance_m=10, yaw_deg=5)
    log_in(page, start_field_kit(site, **on_foot(camera)))
    press_until(page, "Recognise", "No enrolled place looks enough like this")
    listing = run_command("waysight_hub", "enrolments", "list", "--data", site.data, "--json").stdout
    (held,) = map(json.loads, listing.splitlines())
    assert (held["name"], held["photos"]) == (NAME, 3)
    run_command("waysight_hub", "enrolments", "approve", held["id"], "--data", site.data)
    press_until(page, "Recognise", f"This is {NAME}.")
    expect(page.locator("#ranking b").first).to_have_text(NAME)
    expect(page.locator("#ranking li")).to_have_count(3)
    assert page.locator('img[src="x"]').count() == 0

    camera.picture = camera.picture // 100
    expect(page.locator("#ranking li")).to_have_count(0)
    press_until(page, "Recognise", "The picture is black")


def test_record_replay_and_report(site, page, camera, pack, tmp_path):
    recording = tmp_path / "walk.wsr"
    site.start_hub()
    kit = start_field_kit(site, "record", recording, **on_foot(camera))
    log_in(page, kit)
    kit.popen.send_signal(signal.SIGHUP)

    def tap(shop, label):
        camera.picture = STREET.reference_photo(shop) if shop else WALL
        expect(page.locator("#place")).to_have_text(shop.name if shop else "")
        press(page, label)
        expect(page.locator("#reply")).to_contain_text("Noted")

    tap(KNOWN, "Right")
    tap(None, "Nothing here")
    tap(None, "Wrong")
    page.wait_for_timeout(3500)  # or the next visit would count as the place just reported missing
    tap(OTHER_KNOWN, "Wrong")
    press(page, "Stop recording")
    assert kit.popen.wait(30) == 0
    assert "4 taps" in kit.log.read_text()

    def report_counts(path):
        page.goto(path.as_uri())
        assert int(page.locator("#queries").inner_text()) > 3
        expect(page.locator("#latency")).to_contain_text("ms")
        expect(page.locator("svg a")).to_have_count(page.locator(".visits li").count())
        return [int(page.locator(f"#{name}").inner_text()) for name in ("found", "missed", "wrong")]

    run_command("waysight_edge", "report", recording)
    assert report_counts(tmp_path / "walk.html") == [1, 1, 1]
    assert float(page.locator("#false-rate").inner_text()) > 0
    expect(page.locator(".visits img")).to_have_count(3)

    def replay(*options):
        outcome = run_command(
            "waysight_edge", "replay", recording, "--json", "--report", tmp_path / "again.html", *options
        )
        return [json.loads(line) | {"query_id": None} for line in outcome.stdout.splitlines()]

    sightings, heard = site.sightings(), len(site.observer.messages)
    assert replay("--broker", site.broker.url, "--device", "van") == replay("--pack", pack)
    assert report_counts(tmp_path / "again.html") == [1, 1, 1]
    assert site.sightings() == sightings
    leaves = {
        message.topic.rpartition("/")[2]
        for message in site.observer.messages[heard:]
        if "/van/" in message.topic
    }
    assert leaves == {"query", "result"}
    replay("--pack", pack, "--set", "camera.ignore=[[0, 0, 1, 0.95]]", "--set", "frames.refresh_s=1")
    assert report_counts(tmp_path / "again.html") == [0, 2, 0]


def test_the_page_records_offers_the_file_and_finishes(site, page, pack):
    kit = start_field_kit(site, broker=None, pack={"file": str(pack), "use": "always"})
    address, _, code = login_links(kit)[0].partition("#")
    page.goto(address)
    page.get_by_label("Type the code").fill(f" {code.lower()} ")
    press(page, "Log in")
    expect(page.locator("#place")).to_have_text(KNOWN.name, timeout=1000 * STARTING_S)
    expect(page.locator("#tilt")).to_contain_text("°")
    expect(page.locator("#answerer")).to_have_text("from pack")
    press(page, "Record")
    press(page, "Start recording")
    expect(page.locator("#recording-light")).not_to_contain_text("0:00")
    press(page, "It's this")
    expect(page.locator("#reply")).to_have_text(f"Noted: this is {KNOWN.name}.")
    press(page, "Stop recording")
    wait_until(lambda: "Saved " in kit.log.read_text())
    with page.expect_download() as download:
        page.locator("#recordings a").click()
    copy = site.folder / "downloaded"
    download.value.save_as(copy)
    assert "1 found, 0 missed" in run_command("waysight_edge", "report", copy).stdout
    press(page, "Finish")
    expect(page.locator("#connection")).to_contain_text("has stopped")
    assert kit.popen.wait(30) == 0
