import time

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from tests.console.hubs import enrolment_upload, front, view, view_upload
from tests.hub.running import on_both_databases
from tests.hub.scenes import jpeg, write
from waysight import Position, WaysightError
from waysight_hub.catalogue import schema
from waysight_hub.catalogue.sightings import purge_sightings
from waysight_hub.fleet.status import SNAPSHOT, save_reports
from waysight_hub.review import enrolments, views
from waysight_hub.review.cells import block_around, cell_of_result
from waysight_hub.review.pictures import levelled
from waysight_hub.review.retention import purge_review
from waysight_hub.review.uploads import receive_upload
from waysight_io.photos import decode_photo
from waysight_io.topics import Address
from waysight_io.uploads import ENROLMENT, VIEW, Receipt

CORNER = (45.0015, 9.0)


def count(desk, table):
    with desk.catalogue.read() as db:
        return db.scalar(select(func.count()).select_from(table))


@given(st.floats(-89, 89), st.floats(-179.9, 179.9), st.floats(-3, 3), st.floats(-3, 3))
def test_a_few_metres_never_leave_the_block_around_a_cell(lat, lon, north_m, east_m):
    near = Position(lat, lon).moved(north_m, east_m)
    block = block_around(cell_of_result("unknown", "van", lat, lon))
    assert len(set(block)) == 9
    assert cell_of_result("unknown", "van", near.lat, near.lon) in block


def test_a_tilted_view_is_levelled_before_it_becomes_a_reference():
    frame = np.zeros((200, 200), np.uint8)
    frame[95:105, 150:190] = 255  # Gravity points to the right, and so does this mark.
    assert decode_photo(levelled(jpeg(frame), 90)).grey[150:190, 97:103].min() > 200


@on_both_databases
def test_repeated_unknowns_become_a_place_until_that_is_undone(desk):
    desk.see("cafe", (45.001, 9))
    desk.see("hats", (45.1, 9))
    for step in range(4):
        desk.see("florist", (CORNER[0] + step * 1e-5, 9), with_view=step == 1)
    (spot,) = desk.spots()
    assert (spot["unknown"], spot["ambiguous"]) == (4, 0)
    assert spot["landmark"].endswith("m north of The cafe")

    decision = desk.decide(spot, "new_place", name="Café 24/7")
    assert decision["summary"].endswith("It now matches 4 of 4 tried.")
    assert (desk.verdict("florist", CORNER), desk.spots()) == ("café-24-7", [])
    assert desk.commands.places()["café-24-7"]["lat"] == pytest.approx(CORNER[0] + 1e-5)

    desk.undo(decision)
    assert (desk.verdict("florist", CORNER), desk.spots()) == ("weak_evidence", [spot])
    assert "café-24-7" not in desk.commands.places()


def test_with_no_fix_a_ruling_settles_only_the_results_that_it_explains(desk):
    for shop in ["florist", "hats"] * 3:
        desk.see(shop, device="kiosk")
    (spot,) = desk.spots()
    assert "needs a picture" in desk.decide(spot, "new_place", name="Hats")["detail"]
    assert "not a JPEG" in desk.decide(spot, "new_place", {"photo": b"text"}, name="Hats")["detail"]
    assert desk.decide(spot, "new_place", {"photo": jpeg(front("hats"))}, name="Cafe")["place"] == "cafe-2"
    assert [each["unknown"] for each in desk.spots()] == [3]
    assert "settled already" in desk.decide(spot, "ignore", sighting=spot["latest"]["id"])["detail"]


def test_a_snapshot_is_learnt_from_only_if_it_is_the_one_that_was_shown(desk):
    for _ in range(3):
        desk.see("florist", CORNER)
    save_reports(desk.catalogue, {Address("device", "van", SNAPSHOT): jpeg(view("florist"))})
    (spot,) = desk.spots()
    shown = desk.http.get("/review").text.partition('name="snapshot" value="')[2].partition('"')[0]
    assert "another snapshot" in desk.decide(spot, "confirm", place="cafe", snapshot="2020")["detail"]
    desk.decide(spot, "confirm", place="cafe", snapshot=shown)
    assert desk.verdict("florist", CORNER) == "cafe"


@pytest.mark.parametrize(("action", "winner"), [("confirm", "cafe"), ("wrong", "twin")])
def test_one_ambiguous_result_is_enough_and_does_not_recur(desk, tmp_path, action, winner):
    desk.commands("import", write(tmp_path / "twin.jpg", jpeg(front("cafe"))))
    assert desk.see("cafe").status == "ambiguous"
    decision = desk.decide(desk.spots()[0], action, place="cafe")
    assert (desk.verdict("cafe"), desk.spots()) == (winner, [])
    desk.undo(decision)
    assert desk.verdict("cafe") == "look_alike"


@on_both_databases
def test_an_ignored_spot_stays_quiet_until_the_decision_expires(desk):
    def pass_by():
        for _ in range(3):
            desk.see("florist", CORNER)
        return desk.spots()

    desk.decide(pass_by()[0], "ignore")
    assert pass_by() == []
    purge_review(desk.catalogue, time.time() + 1)
    assert len(desk.spots()) == 1


@on_both_databases
def test_views_are_bounded_belong_to_their_device_and_expire_with_their_sightings(desk, monkeypatch):
    monkeypatch.setattr(views, "MAX_VIEWS_PER_DEVICE", 2)
    unknown, match = desk.see("florist").query_id, desk.see("cafe").query_id
    oversized = msgspec.msgpack.encode({"query_id": unknown, "jpeg": jpeg(view("cafe")).ljust(300_001)})
    for device, payload in [
        ("other", view_upload("florist", unknown)),
        ("van", view_upload("cafe", match)),
        ("van", view_upload("cafe", "\0")),
        ("van", oversized),
    ]:
        assert receive_upload(desk.catalogue, device, VIEW, payload) is None
    assert count(desk, schema.views) == 0
    for _ in range(2):
        receive_upload(desk.catalogue, "van", VIEW, view_upload("florist", unknown))
    assert count(desk, schema.views) == 1
    for _ in range(2):
        desk.see("florist", with_view=True)
    assert [desk.http.get(f"/api/review/results/{key}/view").status_code for key in (1, 3, 4)] == [
        404,
        200,
        200,
    ]
    purge_sightings(desk.catalogue, time.time() + 1, 0)
    assert count(desk, schema.views) == 0


@on_both_databases
def test_an_enrolment_waits_for_all_its_photos_and_for_approval(desk):
    for _ in range(2):
        assert desk.enrol("florist", 0, count=2) == Receipt(enrolment_id="florist", number=0)
    with pytest.raises(WaysightError, match="only 1 of its 2 photos"):
        desk.commands("enrolments", "approve", "florist")
    desk.enrol("florist", 1, count=2)
    assert [(each["name"], each["photos"]) for each in desk.commands.json("enrolments", "list")] == [
        ("Florist", 2)
    ]
    assert desk.verdict("florist") == "weak_evidence"

    desk.commands("enrolments", "approve", "florist")
    assert desk.verdict("florist", (46, 9)) == "florist"
    assert desk.enrol("florist", 1, count=2).error is None
    assert desk.commands.json("enrolments", "list") == []

    desk.undo(desk.http.get("/api/review/decisions").json()[0])
    desk.commands("enrolments", "reject", "florist")
    desk.enrol("hats")
    purge_review(desk.catalogue, time.time() + 1)
    assert [each["id"] for each in desk.commands.json("enrolments", "list")] == ["hats"]
    assert (count(desk, schema.enrolment_photos), desk.verdict("florist")) == (1, "weak_evidence")


def test_a_bad_photo_is_refused_for_good_and_a_full_queue_only_for_now(desk, monkeypatch):
    desk.enrol("hats")
    for cause, changes in {
        "not a JPEG": {"jpeg": b"GIF89a"},
        "damaged": {"jpeg": jpeg(front("hats"))[:3000]},
        "over the limit": {"jpeg": b"\xff\xd8\xff".ljust(1_000_001)},
        "1 to 12 photos": {"count": 13},
        "name is empty": {"name": " "},
        "swapped": {"fix": {"lat": 120, "lon": 45}},
        "not an angle": {"heading_deg": float("nan")},
        "version": {"version": 2},
        "letters, digits": {"enrolment_id": "../x"},
        "another enrolment": {"device": "other", "enrolment_id": "hats"},
    }.items():
        assert cause in desk.enrol("florist", **changes).error
    monkeypatch.setattr(enrolments, "MAX_WAITING_PER_DEVICE", 1)
    assert desk.enrol("florist") is None
    assert desk.enrol("florist", device="other").error is None


def test_no_damage_to_an_upload_raises(desk):
    sound = {ENROLMENT: enrolment_upload("hats"), VIEW: view_upload("hats", desk.see("hats").query_id)}

    @given(
        st.sampled_from(sorted(sound)), st.integers(-90, 90), st.binary(min_size=1, max_size=3), st.booleans()
    )
    def damage(leaf, at, noise, is_cut):
        payload = sound[leaf][:at] + noise + (b"" if is_cut else sound[leaf][at:][len(noise) :])
        assert isinstance(receive_upload(desk.catalogue, "van", leaf, payload), Receipt | None)

    damage()
    assert receive_upload(desk.catalogue, "van", ENROLMENT, b"\x81\xa1x" + b"\x91" * 100_000) is None
