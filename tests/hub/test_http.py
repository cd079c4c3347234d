import re
import subprocess
import sys
from urllib.parse import quote

import httpx
import pytest
from starlette.testclient import TestClient

from tests.hub.running import on_both_databases, verdict
from tests.hub.scenes import gpx, jpeg, query, view
from tests.support.network import free_port
from waysight_hub.api import create_app
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.server.hub import Hub
from waysight_hub.settings import Settings


@pytest.fixture
def http(server):
    with server.http() as http:
        yield http


@pytest.fixture
def api(hub):
    """In this process, for routes that need no worker."""
    with Catalogue.open(hub.data) as catalogue:
        headers = {"authorization": f"Bearer {hub('token').strip()}"}
        yield TestClient(create_app(Hub(catalogue, Settings())), headers=headers)


def test_everything_but_liveness_needs_the_current_token(hub, server, http):
    paths = http.get("/api/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"\{.*?\}", "1", path)) for path in paths for method in paths[path]]
    hub("token", "--rotate")
    with httpx.Client(base_url=server.http_url, trust_env=False) as anonymous:
        for client in (anonymous, http):
            asked = [*routes, ("get", "/api/openapi.json"), ("get", "/healthz/%2e%2e/metrics")]
            assert [path for method, path in asked if client.request(method, path).status_code != 401] == [
                "/healthz"
            ]


def test_a_payload_or_a_photo_is_recognised_and_can_be_marked_wrong(http, views):
    result = http.post("/api/query?lat=45.0005&lon=9&device=phone", content=query("cafe")).json()
    assert (verdict(result), result["ranking"][0]["distance_m"]) == ("cafe", 56)
    assert verdict(http.post("/api/query?lat=45&lon=9", content=b"junk").json()) == "malformed"
    assert verdict(http.post("/api/query", content=iter([query("books")])).json()) == "books"
    assert verdict(http.post("/api/query", content=bytes(20_000)).json()) == "oversized"
    for bad in ("lat=north&lon=9", "lat=95&lon=9", "lat=45", "device=a/b"):
        assert http.post(f"/api/query?{bad}", content=query("cafe")).status_code in (400, 422)

    def recognized(content, **form):
        return verdict(http.post("/api/recognize", files={"photo": content}, data=form).json())

    abroad = jpeg(view("cafe"), (10, 10))
    assert (recognized(abroad), recognized(abroad, lat=45.001, lon=9)) == ("nothing_nearby", "cafe")
    assert http.post(f"/api/sightings/phone/{result['query_id']}/wrong").json()["place"] == "cafe"
    assert recognized(views["cafe"].read_bytes()) == "marked_wrong"
    assert result["query_id"] in http.get("/api/sightings/export?all=true").text


@on_both_databases
def test_places_with_awkward_ids_are_edited_merged_and_deleted(api):
    for name in ("24/7", "Bar #1", "A+B?", "咖啡"):
        url = f"/api/places/{quote(name, safe='')}"
        assert api.post("/api/places", json={"id": name}).status_code == 201
        assert api.post("/api/places", json={"id": name}).status_code == 409
        assert api.patch(url, json={"name": "<b>x</b>"}).json()["id"] == name
        assert api.delete(url).status_code == 204
        assert api.get(url).status_code == 404
    assert "swapped" in api.patch("/api/places/cafe", json={"lat": 121, "lon": 25}).json()["detail"]
    assert api.patch("/api/places/cafe", json={"latitude": 45}).status_code == 422
    assert api.post("/api/merges", json={"place": "cafe", "into": "books"}).json()["photos"] == 2
    assert [place["rating"] for place in api.get("/api/check").json()] == ["good", "good"]


@on_both_databases
def test_an_upload_imports_like_a_folder_and_reads_nothing_else(api, views):
    files = {
        "shops.csv": f"path,place,name\n,f1,Florist\n{views['cafe']},stolen,\n../catalogue.sqlite,stolen,",
        "day.gpx": gpx(("2026-07-14T08:00:00Z", 45, 9), ("2026-07-14T08:01:00Z", 45.001, 9)),
        "Florist/1.jpg": jpeg(view("florist"), taken="2026:07:14 10:00:30"),
    }
    uploads = [("files", upload) for upload in files.items()]
    report = api.post("/api/imports", files=uploads, data={"tz": "Europe/Rome"}).json()
    assert [(line["source"], line["outcome"]) for line in report] == [
        ("shops.csv row 2", "added"),
        ("shops.csv row 3", "failed"),
        ("shops.csv row 4", "failed"),
        ("Florist/1.jpg", "added"),
    ]
    assert "not among the files uploaded" in report[1]["message"]
    assert api.get("/api/places/f1").json()["lat"] == pytest.approx(45.0005)
    assert api.get(f"/api/photos/{report[3]['photo']}").content == files["Florist/1.jpg"]
    assert api.post("/api/imports", files={"files": ("../out.jpg", b"")}).status_code == 400


def test_schemathesis_finds_no_server_error(hub, server, http, tmp_path):
    hub("broker", "setup", "--host", "localhost", "--port", free_port())
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    command += [
        f"{server.http_url}/api/openapi.json",
        "--header",
        f"Authorization: {http.headers['authorization']}",
    ]
    command += ["--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"]
    command += [
        "--phases",
        "coverage,fuzzing",
        "--max-examples",
        "10",
        "--seed",
        "1",
        "--request-timeout",
        "120",
    ]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout[-8000:] + outcome.stderr
    operations = sum(map(len, http.get("/api/openapi.json").json()["paths"].values()))
    assert f"Tested: {operations}" in outcome.stdout
