import json

import cv2

from tests.support.network import free_port
from tests.support.site import Site, run_command
from waysight_io.street import Drive, Street


def objects(outcome):
    """Without the query ids, which are new each time."""
    return [json.loads(line) | {"query_id": None} for line in outcome.stdout.splitlines()]


def replay(site, *arguments, check=True):
    options = ["--broker", site.broker.url, "--device", "van", "--json"]
    return run_command("waysight_edge", "replay", *arguments, *options, check=check)


def test_real_photos_get_the_same_results_over_mqtt_as_from_recognize(shared_data, tmp_path):
    photos = shared_data / "sets" / "buildings"
    run_command("waysight_hub", "import", photos / "references.csv", "--data", tmp_path / "catalogue")
    with Site(tmp_path, tmp_path / "catalogue") as site:
        direct = objects(
            run_command("waysight_hub", "recognize", photos / "queries.csv", "--data", site.data, "--json")
        )
        site.start_hub()
        assert objects(replay(site, photos / "queries.csv")) == direct
    assert len(direct) == 83
    assert sum(result["status"] == "match" for result in direct) > 15


def test_a_bad_photo_keeps_its_place_and_a_rate_limit_loses_nothing(site, tmp_path):
    street = Street()
    cv2.imwrite(str(photo := tmp_path / "shop.jpg"), street.reference_photo(street.shops[0]))
    (broken := tmp_path / "broken.jpg").write_text("not a photo")
    (tmp_path / "many.csv").write_text("path\n" + "shop.jpg\n" * 30)
    (site.data / "hub.toml").write_text("queries_per_second = 5")
    site.start_hub()
    results = objects(replay(site, photo, broken, tmp_path / "many.csv"))
    assert [result["reason"] for result in results] == [None, "unreadable_input", *[None] * 30]
    assert "rate_limited" in {result["reason"] for result in site.observer.objects("/result")}


def test_a_video_goes_through_the_pipeline_the_same_way_each_time(site, tmp_path):
    drive, video = Drive(Street()), tmp_path / "drive.avi"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480), False)
    for tick in range(70):
        writer.write(drive.frame(tick / 10))
    writer.release()
    site.start_hub()
    first, second = replay(site, video), replay(site, video)
    assert objects(first) == objects(second)
    assert 10 < len(objects(first)) < 35
    visits = [line.partition(": ")[2] for line in first.stderr.splitlines()]
    assert visits == [f"{kind} {drive.street.shops[n].name}" for n in (0, 2) for kind in ("enter", "leave")]
    video.write_text("not a video")
    assert "not a video that can be read" in replay(site, video, check=False).stderr


def test_an_absent_hub_or_broker_is_named(site, tmp_path):
    (photo := tmp_path / "a.jpg").touch()
    assert "no hub is online" in replay(site, photo, "--timeout", 1, check=False).stderr
    nowhere = f"mqtt://127.0.0.1:{free_port()}"
    outcome = run_command("waysight_edge", "replay", photo, "--broker", nowhere, "--timeout", 1, check=False)
    assert (outcome.returncode, "cannot reach the broker" in outcome.stderr) == (1, True)
