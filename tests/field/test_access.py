"""Who may use the field page, against the real process."""

import time

import httpx
import pytest
import segno
from playwright.sync_api import expect

from tests.support.browser import open_page
from tests.support.field import log_in, login_links, start_field_kit
from tests.support.site import Site
from waysight.errors import WaysightError
from waysight_edge.field.address import address_for_a_phone, interface_addresses, listen


@pytest.fixture(scope="module")
def kit(tmp_path_factory, catalogue):
    with Site(tmp_path_factory.mktemp("site"), catalogue) as site:
        (recordings := site.folder / "van" / "recordings").mkdir(parents=True)
        (recordings / "walk.wsr").write_text("pictures")
        yield start_field_kit(site, privacy={"enrolments": False})


@pytest.fixture
def stranger(kit):
    with httpx.Client(base_url=login_links(kit)[0].partition("#")[0], trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def owner(kit, stranger):
    time.sleep(0.6)  # another test may just have tried a wrong code
    with httpx.Client(base_url=stranger.base_url, trust_env=False, timeout=60) as client:
        client.post("/login", json={"code": login_links(kit)[-1].partition("#")[2]}).raise_for_status()
        yield client


def test_nothing_is_served_without_a_login(stranger, owner):
    for cookie in ("", "waysight_field=", "waysight_field=guess"):
        for path in ("/", "/field.js", "/field.css", "/status", "/recordings/walk.wsr"):
            assert stranger.get(path, headers={"cookie": cookie}).status_code == 401
            assert owner.get(path).status_code == 200
        assert stranger.post("/actions/record", json={}, headers={"cookie": cookie}).status_code == 401
    assert "van" not in stranger.get("/").text.split()
    assert owner.get("/recordings/..%2Fspool.sqlite").status_code == 404


def test_a_code_works_once_and_guessing_is_slowed(kit, stranger, owner):
    used, newest = (link.partition("#")[2] for link in login_links(kit)[-2:])
    assert "has been used" in stranger.post("/login", json={"code": used}).json()["message"]
    replies = [stranger.post("/login", json={"code": "é"}).json()["message"] for _ in range(10)]
    assert "Too many tries. Wait a moment." in replies
    time.sleep(0.6)
    cookie = stranger.post("/login", json={"code": newest}).headers["set-cookie"].lower()
    assert "httponly" in cookie
    assert "samesite=strict" in cookie


def test_the_qr_code_holds_the_link(kit, capsys):
    segno.make_qr(login_links(kit)[0]).terminal(compact=True, border=2)
    assert capsys.readouterr().out in kit.log.read_text()


def test_cross_site_posts_are_refused(owner):
    for origin in ("http://elsewhere.example", "null", "http://127.0.0.1:1"):
        assert owner.post("/actions/record", json={}, headers={"origin": origin}).status_code == 403
    for kind in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data"):
        assert owner.post("/actions/record", content="{}", headers={"content-type": kind}).status_code == 403
    assert owner.get("/actions/record").status_code == 405
    assert owner.get("/status").json()["recording"] is None


def test_a_form_on_another_page_cannot_use_a_browsers_login(kit, owner, browser):
    with open_page(browser) as page:
        log_in(page, kit)
        form = f'<form method=post enctype=text/plain action="{owner.base_url}actions/record"><button>'
        # Another port of the same host, to which even a strict cookie is sent.
        page.route("http://127.0.0.1:8/", lambda route: route.fulfill(body=form, content_type="text/html"))
        page.goto("http://127.0.0.1:8/")
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("Only the field page itself may post here")
    assert owner.get("/status").json()["recording"] is None


def test_bad_requests_are_refused_in_words(kit, owner):
    as_json = {"content-type": "application/json"}
    for body, status in [(b"[", 400), (b'{"name": 1}', 400), (b'{"name": "\xff"}', 400), (b" " * 5000, 413)]:
        assert owner.post("/actions/enrol", content=body, headers=as_json).status_code == status
    assert owner.post("/actions/explode", json={}).status_code == 404
    for action, advice in [
        ("enrol", "privacy.enrolments"),
        ("photo", "Name the place"),
        ("tap", "Start a recording"),
    ]:
        assert advice in owner.post(f"/actions/{action}", json={"name": "Bar"}).json()["message"]
    assert "Traceback" not in kit.log.read_text()


def test_the_page_is_offered_on_the_local_network_alone():
    elsewhere = {"lo": "127.0.0.1", "wwan0": "10.64.1.2", "docker0": "172.17.0.1", "eth1": "8.8.4.4"}
    assert address_for_a_phone(elsewhere) is None
    assert address_for_a_phone(elsewhere | {"eth0": "192.168.1.9", "wlan0": "10.42.0.1"}) == "10.42.0.1"
    assert dict(interface_addresses())["lo"] == "127.0.0.1"


@pytest.mark.parametrize("where", ["http://127.0.0.1:80", "127.0.0.1:99999", "127.0.0.1:port"])
def test_a_bad_address_is_named(where):
    with pytest.raises(WaysightError, match="--listen"):
        listen(where)
