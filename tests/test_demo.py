import msgspec

from tests.support.site import run_command
from waysight.query import Capture, Method, Query, pack
from waysight.results import MatchedPlace, Result, Status
from waysight_hub.demo import Tally
from waysight_io.street import Drive, Street


def test_one_pass_of_the_demo_finds_enrolled_shops_and_refuses_the_rest():
    lines = run_command("waysight_hub", "demo", "--once").stdout.splitlines()
    assert any("(not enrolled)" in line and "unknown" in line for line in lines)
    assert any(f">> enter {Street().shops[2].name}" in line for line in lines)
    assert lines[-1].endswith(" 0 wrong.")


def test_one_wrong_verdict_fails_the_demo():
    street = Street()
    tally = Tally(Drive(street))
    tally.visited = {shop.id for shop in street.shops if shop.enrolled}
    assert tally.conclude()
    capture, far = Capture(time_s=1), street.shops[6]
    query = Query(capture=capture, model_id="0" * 16, method=Method.DEFAULT, frame_fault=None, body=b"")
    result = Result(
        query_id=capture.query_id, status=Status.MATCH, bytes=0, place=MatchedPlace(far.id, far.name)
    )
    tally.hear("query", pack(query))
    tally.hear("result", msgspec.json.encode(result))
    assert not tally.conclude()
