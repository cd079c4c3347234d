import re

import pytest
from starlette.testclient import TestClient

from tests.hub.running import on_both_databases
from waysight_hub.catalogue.place_edits import PlaceEdit
from waysight_hub.catalogue.places import put_place
from waysight_hub.console import fleet, live, pictures, places, review, sessions
from waysight_hub.console.policy import security_headers

AS_PAGE = {"accept": "text/html"}
FROM_CONSOLE = {"x-waysight-console": "1"}


@pytest.fixture
def stranger(desk):
    return TestClient(desk.app, follow_redirects=False)


def log_in(client, desk, **headers):
    return client.post("/login", json={"token": desk.commands("token")}, headers=FROM_CONSOLE | headers)


def test_no_page_or_picture_is_served_without_a_login(desk, stranger):
    desk.see("florist", with_view=True)
    desk.enrol("hats")
    routes = [route for pages in (fleet, live, pictures, places, review) for route in pages.router.routes]
    paths = [re.sub(r"\{.*?\}", "1", route.path) for route in routes]
    paths += ["/api/photos/1", "/api/review/results/1/view", "/api/enrolments/hats/photos/0"]
    paths += ["/static/live.js", "/static/leaflet/images/marker-icon.png"]
    for path in paths:
        address = f"{path}?id=cafe&south=0&west=0&north=50&east=50&zoom=5"
        assert desk.http.get(address).status_code == 200, path
        for headers in ({}, AS_PAGE, {"cookie": "waysight=guess"}):
            response = stranger.get(address, headers=headers)
            assert response.status_code == 401 or response.headers["location"].startswith("/login?"), path
    assert "script-src 'self';" in stranger.get("/login").headers["content-security-policy"]


@pytest.mark.parametrize("ending", ["log out", "rotate", "expire"])
def test_a_copied_cookie_dies_with_its_session(desk, stranger, monkeypatch, ending):
    assert stranger.post("/login", json={"token": "guess"}, headers=FROM_CONSOLE).status_code == 403
    cookie = log_in(stranger, desk, origin="https://hub.example").headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    copied = {"cookie": cookie.partition(";")[0]}
    assert stranger.get("/", headers=copied).status_code == 200
    if ending == "log out":
        stranger.post("/logout", headers=copied | FROM_CONSOLE)
    elif ending == "rotate":
        desk.commands("token", "--rotate")
    else:
        later_s = sessions.time.time() + sessions.LIFETIME_S + 1
        monkeypatch.setattr(sessions.time, "time", lambda: later_s)
    assert stranger.get("/", headers=copied).status_code == 401


def test_a_cookie_alone_changes_nothing(desk, stranger):
    log_in(stranger, desk)
    described = desk.http.get("/api/openapi.json").json()["paths"]
    changes = [(method, path) for path in described for method in described[path] if method != "get"]
    for method, path in [*changes, ("post", "/login"), ("post", "/logout")]:
        for headers in ({}, FROM_CONSOLE | {"sec-fetch-site": "same-site"}):
            assert stranger.request(method, re.sub(r"\{.*?\}", "1", path), headers=headers).status_code == 403
    from_afar = {"sec-fetch-site": "cross-site"}
    assert stranger.get("/pictures/1", headers=from_afar).status_code == 403
    assert stranger.get("/api/backup", headers=from_afar | AS_PAGE).status_code == 403
    assert stranger.get("/fleet", headers=from_afar | AS_PAGE).status_code == 200


def test_only_the_tile_server_joins_the_policy():
    policy = security_headers("https://{s}.tiles.example/{z}/{x}/{y}.png?key=1")["content-security-policy"]
    assert "img-src 'self' data: blob: https://*.tiles.example;" in policy
    assert "http" not in security_headers(None)["content-security-policy"]


@on_both_databases
def test_lists_and_maps_stay_small_among_many_places(desk):
    with desk.catalogue.change() as change:
        for number in range(400):
            put_place(change, f"p{number}", PlaceEdit(name=f"Shop {number:03}", lat=50 + number / 1e4, lon=8))

    def names(**wanted):
        return re.findall(r'class="name">(.*?)<', desk.http.get("/places", params=wanted).text)

    def pins(**wanted):
        view = {"south": 40, "west": 0, "north": 60, "east": 20, "zoom": 13}
        found = desk.http.get("/places/pins", params=view | wanted).json()
        return len(found["places"]), [cluster["count"] for cluster in found["clusters"]]

    assert names(page=2) == [f"Shop {number:03}" for number in range(50, 100)]
    assert names(page=99) == ["The bakery", "The books", "The cafe"]
    assert names(search="SHOP 39") == [f"Shop {number}" for number in range(390, 400)]
    single, clusters = pins()
    assert single + sum(clusters) == 403 and single + len(clusters) < 20
    assert pins(search="shop 39") == (10, [])

    assert [desk.http.post("/api/ratings").json()["due"] for _ in range(5)] == [303, 203, 103, 3, 0]
    assert "400 places" in desk.http.get("/places?show=attention").text
    desk.http.delete("/api/photos/1")
    assert "1 place to rate" in desk.http.get("/places").text


@on_both_databases
def test_what_has_gone_or_never_was_gets_a_page_that_says_so(desk):
    desk.see("cafe", (45.001, 9))
    photo = desk.http.get("/api/photos?place=cafe").json()[0]["id"]
    desk.http.delete("/api/places/cafe")
    assert "(gone)" in desk.http.get("/results/1").text
    assert "since been removed" in desk.http.get(f"/results/1/comparison?photo={photo}").text
    for path in ("/results/2", "/place?id=cafe", "/places?page=x", "/nowhere", "/?before=-1"):
        response = desk.http.get(path, headers=AS_PAGE)
        assert response.is_client_error and "Cannot show that" in response.text, path
    for path in ("/", "/fleet", "/review?spot=%00"):
        assert desk.http.get(path).is_success
