import csv
import io
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import cv2
import numpy as np
import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import text
from typer.main import get_command
from typer.testing import CliRunner

import waysight
from tests.hub.running import Commands, on_both_databases
from tests.hub.scenes import front, jpeg, query, view, write
from waysight import Fix, Reason, Result, Status, WaysightError
from waysight.query import unpack
from waysight.results import MatchedPlace
from waysight_hub.catalogue import migrations, schema
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.sightings import purge_sightings, record_sighting
from waysight_hub.cli.app import app
from waysight_hub.recognition.index import Index
from waysight_hub.server.upkeep import SteadyClock

AWKWARD_NAMES = ["Bar #1", "A+B", "24/7", "=1+1", "<b>x</b>", "Caffè", "咖啡", "[red]x", "-5%"]


@pytest.fixture
def catalogue(hub):
    with Catalogue.open(hub.data) as catalogue:
        yield catalogue


@pytest.fixture
def index(catalogue):
    """Loaded before the test changes anything, as in a running hub."""
    index = Index.complete(catalogue, waysight.default_model())
    index.follow_changes()
    return index


def seen(index, name, **capture):
    result = index.recognize(query(name, **capture))
    return result.place.id if result.place else result.reason


def record(catalogue, place=None, device="van", **capture):
    capture = waysight.Capture(**capture)
    status = Status.MATCH if place else Status.UNKNOWN
    result = Result(
        query_id=capture.query_id, status=status, bytes=0, place=place and MatchedPlace(place, place)
    )
    record_sighting(catalogue, device, capture, b"", result)


@on_both_databases
def test_the_migrations_build_the_schema_that_the_code_uses(catalogue):
    with catalogue.write() as db:
        config = migrations.configuration(db)
        assert ScriptDirectory.from_config(config).get_current_head() == schema.REVISION
        command.check(config)


@on_both_databases
def test_a_catalogue_from_a_newer_release_is_refused(hub, catalogue):
    with catalogue.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(WaysightError, match="newer Waysight"):
        hub.places()


@pytest.mark.parametrize("arguments", [["--help"], ["places", "list"], ["status"]])
def test_quick_commands_import_nothing_heavy(hub, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "waysight_hub", *arguments]
    environment = os.environ | {"WAYSIGHT_DATA": str(hub.data)}
    lines = subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment
    ).stderr.splitlines()
    imported = {line.split()[-1] for line in lines}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "cv2", "fastapi", "alembic", "rich"}


@on_both_databases
def test_edits_apply_to_the_next_query(hub, index):
    hub("places", "rename", "bakery", "Forno")
    hub("places", "edit", "bakery", "--set", "url=", "--set", "hours=7-19")
    assert index.recognize(query("bakery")).place == MatchedPlace("bakery", "Forno", {"hours": "7-19"})
    hub("places", "move", "bakery", 50, 9)
    assert seen(index, "bakery", fix=Fix(45, 9, 10)) != "bakery"
    assert seen(index, "bakery", fix=Fix(50, 9, 10)) == "bakery"
    hub("places", "disable", "cafe")
    assert seen(index, "cafe") == Reason.WEAK_EVIDENCE
    hub("places", "enable", "cafe")
    assert seen(index, "cafe") == "cafe"
    hub("places", "delete", "cafe")
    assert seen(index, "cafe") == Reason.WEAK_EVIDENCE


@on_both_databases
def test_photos_are_added_and_removed_live(hub, index, views):
    [line] = hub.json("photos", "add", "books", views["florist"])
    assert seen(index, "florist") == "books"
    hub("photos", "remove", line["photo"])
    assert (seen(index, "florist"), seen(index, "books")) == (Reason.WEAK_EVIDENCE, "books")


@on_both_databases
def test_a_merge_moves_photos_and_history_and_outlasts_another_import(hub, index, catalogue, three_shops):
    record(catalogue, "cafe")
    hub("places", "merge", "cafe", "bakery")
    assert (seen(index, "cafe"), seen(index, "bakery")) == ("bakery", "bakery")
    hub("import", three_shops.parent / "shops.csv")
    assert {key: place["photos"] for key, place in hub.places().items()} == {"bakery": 2, "books": 1}
    assert [sighting["name"] for sighting in hub.json("sightings", "list")] == ["The bakery"]


@on_both_databases
def test_a_marked_mistake_does_not_recur_even_under_another_model(hub, index, catalogue, other_model):
    def lookalike(angle_deg):
        grey = view("florist", angle_deg).copy()
        grey[:230] = view("bakery", angle_deg)[:230]
        return grey

    payload = waysight.encode(lookalike(3))
    result = index.recognize(payload)
    assert result.place.id == "bakery"
    record_sighting(catalogue, "van", unpack(payload).capture, payload, result)
    hub("sightings", "wrong", "van", result.query_id)
    for each in (index, Index.complete(catalogue, other_model)):
        assert each.recognize(waysight.encode(lookalike(1), model=each.model)).reason == Reason.MARKED_WRONG
        assert seen(each, "bakery", model=each.model) == "bakery"
    assert hub.json("sightings", "list") == []
    hub("mistakes", "remove", 1)
    assert index.recognize(payload).place.id == "bakery"
    assert len(hub.json("sightings", "list")) == 1


@on_both_databases
def test_a_photo_can_be_marked_wrong(hub, views):
    hub("mistakes", "add", "cafe", views["cafe"])
    assert hub.recognized(views["cafe"], views["books"]) == ["marked_wrong", "books"]


@on_both_databases
def test_bad_frames_and_files_are_reported_in_their_turn(hub, tmp_path, views):
    black = write(tmp_path / "black.jpg", jpeg(np.zeros((480, 640), np.uint8)))
    assert hub.recognized(black, tmp_path / "gone.jpg", views["cafe"]) == [
        "dark_frame",
        "unreadable_input",
        "cafe",
    ]


@on_both_databases
def test_names_are_shown_as_typed_and_are_inert_in_a_spreadsheet(hub, catalogue, tmp_path):
    hub("import", write(tmp_path / "names.csv", "\n".join(["name", *AWKWARD_NAMES])))
    for name in AWKWARD_NAMES:
        record(catalogue, name, fix=Fix(-33.5, -70.25))
        assert hub.places()[name]["name"] == name
        assert name in hub("places", "list")
    hub("sightings", "export", "--output", tmp_path / "seen.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "seen.csv").read_text("utf-8-sig"))))
    assert [row["name"] for row in rows] == [
        f"'{name}" if name[0] in "=-" else name for name in AWKWARD_NAMES
    ]
    assert rows[0]["lon"] == "-70.25"
    features = json.loads(hub("sightings", "export", "--format", "geojson"))["features"]
    assert [feature["properties"]["name"] for feature in features] == AWKWARD_NAMES
    assert features[0]["geometry"]["coordinates"] == [-70.25, -33.5]
    assert not [path for path in hub.data.rglob("*") if any(name in path.name for name in AWKWARD_NAMES)]


@on_both_databases
def test_sightings_are_filtered_by_their_own_time(hub, catalogue):
    for day, place in enumerate(["cafe", None, "books"]):
        record(catalogue, place, time_s=day * 86_400)
    assert [s["place"] for s in hub.json("sightings", "list")] == ["books", "cafe"]
    [only] = hub.json("sightings", "list", "--all", "--since", "1970-01-02", "--until", "1970-01-03")
    assert (only["time"], only["status"]) == ("1970-01-02T00:00:00.000Z", "unknown")


@on_both_databases
def test_retention_counts_from_arrival_and_spares_matches_from_the_cap(hub, catalogue):
    for place in ("cafe", None, None, None):
        record(catalogue, place, time_s=0)
    assert purge_sightings(catalogue, time.time() - 3600, max_unmatched=1) == 2
    assert [s["id"] for s in hub.json("sightings", "list", "--all")] == [4, 1]
    assert purge_sightings(catalogue, time.time() + 1, max_unmatched=1) == 2


def test_a_step_of_the_wall_clock_does_not_bring_the_purge_forward(monkeypatch):
    clock, now_s = SteadyClock(), time.time()
    for step_h, expected_h in ((6, 0), (5, 0), (-1, -1)):
        monkeypatch.setattr(time, "time", lambda step_h=step_h: now_s + step_h * 3600)
        assert clock.now_s() == pytest.approx(now_s + expected_h * 3600, abs=60)


@on_both_databases
def test_check_gives_each_weak_place_its_reason(hub, catalogue, tmp_path):
    photos = {
        "wall": np.full((480, 640), 120, np.uint8),
        "twin": view("cafe"),
        "far-twin": view("books"),
        "toys": front("toys"),
        "toys ": cv2.resize(front("toys"), None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA),
    }
    rows = ["path,place,lat,lon", ",unseen,,"]
    for number, (place, grey) in enumerate(photos.items()):
        rows.append(
            f"{write(tmp_path / f'{number}.jpg', jpeg(grey))},{place},{50 if 'far' in place else 45.001},9"
        )
    hub("import", write(tmp_path / "more.csv", "\n".join(rows)))
    for hour, place in enumerate(["bakery", *[None] * 5]):
        for second in range(3):
            record(catalogue, place, fix=Fix(44.9998, 9), time_s=hour * 3600 + second)
    ratings = hub.json("check")
    assert {r["id"]: (r["rating"], *(finding["code"] for finding in r["findings"])) for r in ratings} == {
        "bakery": ("poor", "not_recognised"),
        "unseen": ("poor", "no_photos"),
        "wall": ("poor", "few_features"),
        "cafe": ("weak", "look_alike"),
        "twin": ("weak", "look_alike"),
        "toys": ("weak", "duplicate_photo"),
        "books": ("good",),
        "far-twin": ("good",),
    }
    assert "5 times" in ratings[0]["findings"][0]["reason"]


def test_a_damaged_backup_restores_nothing_and_a_catalogue_is_never_overwritten(hub, tmp_path):
    hub("backup", backup := tmp_path / "backup.zip")
    with pytest.raises(WaysightError, match="holds a catalogue"):
        hub("restore", backup)
    with pytest.raises(WaysightError, match="hub's own files"):
        hub("backup", hub.data / "catalogue.sqlite")
    content = bytearray(backup.read_bytes())
    content[len(content) // 2] ^= 1
    with pytest.raises(WaysightError, match="damaged"):
        Commands(tmp_path / "new")("restore", write(backup, content))
    assert not list((tmp_path / "new").iterdir())


def test_training_on_the_catalogue_gives_a_model_that_recognises_it(hub, tmp_path, views):
    for number in range(9):
        write(tmp_path / f"more/{number}.jpg", jpeg(front(f"shop {number}")))
    hub("import", tmp_path / "more")
    hub("train", "--words", 1024, "--rollout", "--output", tmp_path / "own.model")
    assert hub.recognized(views["cafe"]) == ["cafe"]
    shipped, own = hub.json("models", "list")
    assert (shipped["current"], own["current"], own["photos_to_index"]) == (False, True, 0)
    assert own["id"] == waysight.Model.load(tmp_path / "own.model").id


@on_both_databases
def test_a_model_is_retired_only_when_another_is_in_use(hub, tmp_path, views, other_model):
    hub("models", "add", write(tmp_path / "own.model", other_model.to_bytes()))
    hub("models", "rollout", other_model.id)
    assert hub.recognized(views["cafe"]) == ["cafe"]
    _, own = hub.json("models", "list")
    assert (own["current"], own["photos_to_index"]) == (True, 0)
    with pytest.raises(WaysightError, match="in use"):
        hub("models", "retire", own["id"])
    hub("models", "rollout", "shipped")
    hub("models", "retire", own["id"])
    assert [(model["retired"], model["photos_to_index"]) for model in hub.json("models", "list")] == [
        (False, 0),
        (True, 3),
    ]


def test_no_summary_in_the_help_is_cut_short():
    groups = [[], *([name] for name, each in get_command(app).commands.items() if hasattr(each, "commands"))]
    for group in groups:
        listed = (
            CliRunner().invoke(app, [*group, "--help"], terminal_width=78).stdout.partition("Commands:")[2]
        )
        assert listed and "..." not in listed


@pytest.mark.parametrize("writing", [["train", "--output"], ["backup"], ["sightings", "export", "--output"]])
def test_no_output_takes_the_catalogues_place(hub, writing):
    with pytest.raises(WaysightError, match="the hub's own files"):
        hub(*writing, hub.data / "catalogue.sqlite")
    assert len(hub.places()) == 3


def test_a_sighting_waits_for_a_change_that_is_under_way(hub, catalogue):
    payload = query("cafe")
    sighting = ("van", unpack(payload).capture, payload, Result.error(Reason.DARK_FRAME, ""))
    with ThreadPoolExecutor(1) as worker:
        with catalogue.change():
            recorded = worker.submit(record_sighting, catalogue, *sighting)
            assert not wait([recorded], 0.2).done
        recorded.result()
    assert len(hub.json("sightings", "list", "--all")) == 1
