import json
import os
import subprocess
import sys
import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hub.running import on_both_databases
from tests.hub.scenes import front, jpeg, view, write
from tests.support.network import wait_until
from tests.support.site import run_command
from waysight.errors import WaysightError
from waysight_hub.importing.place_files import read_place_file


def outcomes(report):
    return [line["outcome"] for line in report]


@on_both_databases
def test_each_subfolder_is_a_place_and_every_other_file_is_accounted_for(empty, tmp_path, views):
    photo = jpeg(front("bakery"))
    files = {".DS_Store": b"", "Thumbs.db": b"", "a.JPG": photo, "clip.mp4": b"", "cut.jpg": photo[:4000]}
    for name, content in files.items():
        write(tmp_path / "photos/Bakery" / name, content)
    report = empty.json("import", tmp_path / "photos")
    assert outcomes(report) == ["skipped", "skipped", "added", "skipped", "failed"]
    assert "truncated" in report[4]["message"]
    assert empty.recognized(views["bakery"], views["cafe"]) == ["Bakery", "weak_evidence"]
    empty("import", tmp_path / "photos", "--strict", status=1)


@on_both_databases
def test_a_second_import_adds_nothing_and_originals_are_untouched(hub, three_shops):
    def originals():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in three_shops.parent.glob("*.*")}

    before, places = originals(), hub.places()
    assert outcomes(hub.json("import", three_shops.parent / "shops.csv")) == ["unchanged"] * 3
    assert (originals(), hub.places()) == (before, places)


@on_both_databases
def test_a_dry_run_reports_what_the_import_then_does(empty, tmp_path):
    write(tmp_path / "a.jpg", jpeg(front("bakery")))
    rows = ["path,place", "a.jpg,bakery", "gone.jpg,cafe", *(f",p{n}" for n in range(40)), "a.jpg,bakery"]
    table = write(tmp_path / "shops.csv", "\n".join(rows))
    predicted = empty.json("import", table, "--dry-run")
    assert not list(empty.data.glob("catalogue*"))
    empty("places", "add", "old")
    assert empty.json("import", table, "--dry-run") == predicted
    assert list(empty.places()) == ["old"]
    assert outcomes(empty.json("import", table)) == outcomes(predicted)
    assert outcomes(predicted) == ["added", "failed", *["added"] * 40, "unchanged"]


@on_both_databases
def test_a_european_spreadsheet_imports_exactly_and_its_bad_row_is_listed(empty, tmp_path, views):
    text = (
        "\ufeffNegozi 2026;;;;\r\n\r\nID;Name;Latitude;lng;Orari\r\n17;Caffè Roma;45,4642035;9,189982;7–19\r\n"
        ";;;;\r\n18;Taipei;121,5;25,03;\r\n19;Libri;-33,5;-70,25;\r\n"
    )
    write(tmp_path / "photos" / unicodedata.normalize("NFD", "caffè roma") / "1.jpg", jpeg(front("cafe")))
    report = empty.json("import", tmp_path / "photos", write(tmp_path / "shops.csv", text))
    [bad] = [line for line in report if line["outcome"] == "failed"]
    assert bad["source"].endswith("row 6")
    assert "swapped" in bad["message"]
    positions = {key: (place["lat"], place["lon"]) for key, place in empty.places().items()}
    assert positions == {"17": (45.4642035, 9.189982), "19": (-33.5, -70.25)}
    [result] = empty.json("recognize", views["cafe"])
    assert result["place"] == {"id": "17", "name": "Caffè Roma", "data": {"Orari": "7–19"}}


@on_both_databases
def test_two_branches_with_one_name_are_not_run_together(empty, tmp_path):
    report = empty.json("import", write(tmp_path / "shops.csv", "name,lat,lon\nSpar,45,9\nSpar,46,9"))
    assert outcomes(report) == ["added", "failed"]
    assert "its own id" in report[1]["message"]


@on_both_databases
def test_a_swap_within_range_is_noticed_from_the_photo(empty, tmp_path):
    write(tmp_path / "a.jpg", jpeg(front("bakery"), (45.46, 9.19)))
    [line] = empty.json(
        "import", write(tmp_path / "shops.csv", "path,place,lat,lon\na.jpg,bakery,9.19,45.46")
    )
    assert "latitude and longitude are swapped" in line["message"]


@on_both_databases
def test_geojson_gives_points_outlines_and_typed_data(empty, tmp_path):
    square = [[[9, 45], [9.002, 45], [9.002, 45.002], [9, 45.002], [9, 45]]]
    features = [
        {"id": 7, "geometry": {"type": "Point", "coordinates": [9.5, 45.5, 120]}, "properties": {"seats": 4}},
        {"geometry": {"type": "Polygon", "coordinates": square}, "properties": {"Name": "Duomo"}},
        {"geometry": {"type": "Point", "coordinates": [25, 121]}, "properties": {"name": "Taipei"}},
    ]
    report = empty.json("import", write(tmp_path / "a.geojson", json.dumps({"features": features})))
    assert outcomes(report) == ["added", "added", "failed"]
    places = empty.places()
    assert (places["7"]["lat"], places["7"]["data"]) == (45.5, {"seats": 4})
    assert (places["Duomo"]["lat"], places["Duomo"]["lon"]) == pytest.approx((45.001, 9.001))


KEYS = st.sampled_from(["type", "coordinates", "name", "id", "range_m", "x"])
LEAVES = (
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["Point", "Polygon", "\ud800"])
)
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner))


@given(geometry=JSON, properties=JSON)
def test_any_feature_is_read_or_refused(tmp_path_factory, geometry, properties):
    feature = {"type": "Feature", "id": 1, "geometry": geometry, "properties": properties}
    [(_, read)] = read_place_file(
        write(tmp_path_factory.getbasetemp() / "any.geojson", json.dumps(feature)), "any"
    )
    with suppress(WaysightError):
        assert read().place


@on_both_databases
def test_a_place_takes_its_position_from_its_photos_until_it_is_pinned(empty, tmp_path):
    for number, position in enumerate([(45.0, 9.0), (45.0002, 9.0002), (48.0, 11.0)]):
        write(tmp_path / f"photos/bakery/{number}.jpg", jpeg(front("bakery"), position))
    empty("import", tmp_path / "photos")
    assert (empty.places()["bakery"]["lat"], empty.places()["bakery"]["position_from"]) == (45.0002, "photos")
    empty("places", "move", "bakery", "-33.5,", "-70.25")
    assert (empty.places()["bakery"]["lat"], empty.places()["bakery"]["position_from"]) == (-33.5, "given")
    assert [photo["lat"] for photo in empty.json("photos", "list")] == [45.0, 45.0002, 48.0]


@on_both_databases
def test_a_photo_stripped_of_its_location_takes_the_places_or_asks_for_a_pin(hub, views):
    [known] = hub.json("photos", "add", "bakery", views["bakery"])
    [new] = hub.json("photos", "add", "florist", views["florist"])
    assert (known["outcome"], known["message"], hub.places()["bakery"]["lat"]) == ("added", None, 45.0)
    assert new["outcome"] == "added"
    assert "phones often remove it" in new["message"]
    assert "places move" in new["message"]


@on_both_databases
def test_all_eight_orientations_are_the_same_place_and_are_kept_upright(hub, shared_data):
    folder = shared_data / "files/orientation"
    hub("import", folder / "Landscape_6.jpg", shared_data / "files/photos")
    assert hub.recognized(folder) == ["Landscape_6"] * 8
    assert hub.recognized(shared_data / "files/photos/IMG_5195.HEIC") == ["IMG_5195"]


@on_both_databases
def test_the_catalogue_does_not_need_the_originals(empty, tmp_path, views, other_model):
    original = write(tmp_path / "bakery.png", jpeg(np.kron(front("bakery"), np.ones((4, 4), np.uint8))))
    empty("import", original)
    original.unlink()
    model = write(tmp_path / "other.model", other_model.to_bytes())
    assert empty.recognized(views["bakery"], "--model", model) == ["bakery"]


@on_both_databases
def test_an_import_that_was_killed_is_finished_by_running_it_again(hub, tmp_path):
    for number in range(150):
        write(tmp_path / f"photos/p{number % 50}/{number}.jpg", jpeg(view("florist", number)[::2, ::2]))

    def stored():
        return sum(place["photos"] for place in hub.places().values()) - 3

    command = [sys.executable, "-m", "waysight_hub", "import", tmp_path / "photos", "--data", hub.data]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as importer:
        wait_until(stored, 240)
        importer.kill()
    before = stored()
    assert outcomes(hub.json("import", tmp_path / "photos")) == ["unchanged"] * before + ["added"] * (
        150 - before
    )
    assert stored() == 150


@on_both_databases
def test_a_file_name_that_is_not_utf8_does_not_stop_the_import(empty, tmp_path):
    write(tmp_path / "photos/bakery" / os.fsdecode(b"caff\xe8.jpg"), jpeg(front("bakery")))
    write(tmp_path / "photos" / os.fsdecode(b"caff\xe8") / "1.jpg", jpeg(front("cafe")))
    assert outcomes(empty.json("import", tmp_path / "photos")) == ["added", "failed"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "nowhere"], "No such file"),
        (["places", "list"], "no catalogue"),
        (["restore", __file__], "backup"),
    ],
)
def test_a_mistake_on_the_command_line_gets_one_line_and_leaves_nothing(tmp_path, arguments, cause):
    outcome = run_command("waysight_hub", *arguments, "--data", tmp_path / "data", check=False)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert cause in outcome.stderr
    assert not (tmp_path / "data").exists()


def test_a_subfolder_that_cannot_be_read_does_not_stop_the_rest(empty, tmp_path, monkeypatch):
    for name in ("Bakery", "Private", "lost+found"):
        write(tmp_path / "drive" / name / "a.jpg", jpeg(front("bakery")))
    # Modes would not stop root.
    monkeypatch.setattr(os, "access", lambda path, _: not str(path).endswith(("Private", "lost+found")))
    report = empty.json("import", tmp_path / "drive")
    assert outcomes(report) == ["added", "failed", "skipped"]
    assert report[1]["message"] == "this user may not read it"
    assert empty.recognized(tmp_path / "drive") == ["Bakery", "unreadable_input"]
