"""Recognising on the device, against the real daemon."""

import json
import signal
from collections import Counter

import cv2
import pytest

import waysight
from tests.support.network import wait_until
from tests.support.packs import street_pack
from tests.support.site import STARTING_S, run_command
from waysight.query import unpack
from waysight_io.street import Street

STREET = Street()
SHOP = STREET.shops[0]
OFTEN = {"refresh_s": 0.1, "standing_interval_s": 0.1, "min_interval_s": 0.1}


def shows(place_id):
    return lambda state: (state["place"] or {}).get("id") == place_id


def answered_by(site, answerer):
    return site.observer.wait_for("/health", lambda health: health["answered_by"] == answerer, STARTING_S)


def test_with_no_broker_it_recognises_takes_a_new_pack_and_reports_later(site, tmp_path):
    (path := tmp_path / "street.pack").write_bytes(b"PK half a pack")
    alone = {"broker": None, "pack": {"file": str(path), "use": "always"}}
    edge = site.edge(**alone)
    site.wait_for_file("state", lambda state: state["reason"] == "pack_fault")
    health = site.wait_for_file("health", lambda health: "indexed" not in health["problems"]["pack"])
    assert health["status"] == "fault"
    assert "waysight-hub pack" in health["problems"]["pack"]

    street_pack(path, STREET)
    site.wait_for_file("state", shows(SHOP.id))
    health = site.wait_for_file("health", lambda health: health["answered_by"] == "pack")
    assert (health["status"], health["problems"]) == ("ok", {})
    findings = run_command("waysight_edge", "doctor", "--config", site.settings(**alone)).stdout
    assert "street.pack holds 6 places, and answers always" in findings
    assert edge.stop() == 0
    assert "waysight-edge" not in site.broker.log

    site.start_hub()
    site.edge(pack=alone["pack"])
    wait_until(lambda: len(site.observer.payloads("/result")) >= 4, STARTING_S)
    rows = site.sightings()
    assert {(row["place"], row["historical"].lower()) for row in rows if row["place"]} >= {(SHOP.id, "true")}
    assert set(Counter(row["query_id"] for row in rows).values()) == {1}


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_a_visit_outlasts_the_hub_and_each_offline_sighting_is_recorded_once(site, pack, death):
    site.start_hub()
    edge = site.edge(pack={"file": str(pack)}, frames=OFTEN)
    site.wait_for_place(SHOP.id)
    site.observer.wait_for("/info", lambda info: info["pack"] == "street.pack", STARTING_S)
    answered_by(site, "hub")
    site.hub.popen.send_signal(death)
    assert answered_by(site, "pack")["status"] == "degraded"
    site.observer.wait_for("/health", lambda health: health["spooled"] > 8)
    site.hub.kill()
    site.hub.start()
    site.observer.wait_for(
        "/health", lambda health: health["answered_by"] == "hub" and not health["spooled"], STARTING_S
    )
    assert site.events() == [("enter", SHOP.id)]
    sent = {unpack(payload).capture.query_id for payload in site.observer.payloads("/query")}
    wait_until(lambda: sent <= {result["query_id"] for result in site.observer.objects("/result")})
    edge.stop()

    recorded = Counter(row["query_id"] for row in site.sightings())
    assert set(recorded.values()) == {1}
    counters = sorted(int(query_id.partition("-")[2]) for query_id in recorded)
    assert len(counters) > 8
    # Queries are numbered as they are made. The one gap is the query that warms the pack up.
    assert counters[-1] - counters[0] + 1 - len(counters) <= 1


def test_a_pack_of_another_model_still_gives_sightings_that_the_hub_can_read(site, other_model, tmp_path):
    site.start_hub()
    old_pack = street_pack(tmp_path / "old.pack", STREET, model=other_model)
    site.edge(pack={"file": str(old_pack), "use": "always"}, frames=OFTEN)
    answered_by(site, "pack")
    site.observer.wait_for("/result", lambda result: result["historical"] and result["place"])
    assert site.wait_for_file("state", shows(SHOP.id))
    assert site.observer.wait_for("/info")["model"] == waysight.default_model().id


def test_when_the_days_data_is_spent_the_pack_carries_on(site, pack):
    site.start_hub()
    site.edge(pack={"file": str(pack)}, data={"daily_mb": 0.02}, simulation={"speed_mps": 6})
    site.wait_for_problem("budget")
    answered_by(site, "pack")
    queries, events = len(site.observer.payloads("/query")), len(site.events())
    wait_until(lambda: len(site.events()) >= events + 2)
    assert len(site.observer.payloads("/query")) == queries


def test_replay_gives_the_hubs_results_from_a_pack(catalogue, pack, tmp_path):
    for shop in STREET.shops[:4]:
        cv2.imwrite(str(tmp_path / f"{shop.id}.jpg"), STREET.view(shop.along_m + 1, yaw_deg=5))
    packed, direct = (
        [json.loads(line) | {"query_id": None} for line in outcome.stdout.splitlines()]
        for outcome in (
            run_command("waysight_edge", "replay", tmp_path, "--pack", pack, "--json"),
            run_command("waysight_hub", "recognize", tmp_path, "--data", catalogue, "--json"),
        )
    )
    assert packed == direct
    assert sorted(result["status"] for result in packed) == ["match", "match", "unknown", "unknown"]
