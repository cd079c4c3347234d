from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.hub.scenes import front, jpeg, view, write
from tests.library.pictures import sign
from waysight import Method, WaysightError
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.mistakes import mark_photo_wrong
from waysight_hub.evaluation.drawing import Pairing, draw


def explain(hub, *arguments):
    (explanation,) = hub.json("explain", *arguments)
    return explanation


def stage(hub, *arguments):
    return explain(hub, *arguments)["loss"]["stage"]


@pytest.mark.parametrize("method", Method)
def test_a_match_is_drawn(hub, method):
    explanation = explain(hub, "cafe.jpg", "--method", method)
    assert (explanation["result"]["place"]["id"], explanation["loss"]) == ("cafe", None)
    (drawn,) = explanation["drawn"]
    assert drawn["pairs"] == 0 if method == Method.HISTOGRAM else drawn["pairs"] > 20
    with Image.open("cafe-explained.jpg") as picture:
        assert picture.width > 2 * picture.height


def test_a_pair_is_drawn_where_it_lies_in_each_picture(hub):
    pairing = Pairing("cafe", 3, True, np.array([[0.25, 0.1, -0.25, -0.2]], np.float32))
    with Catalogue.open(hub.data) as catalogue:
        picture = np.asarray(draw(catalogue, np.zeros((400, 300), np.uint8), [pairing], 400))[:400].astype(
            int
        )
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 100)
    assert (columns.min(), rows.min()) == pytest.approx((4 + 100 - 3, 120 - 3), abs=1)
    assert (columns.max(), rows.max()) == pytest.approx((412 + 250 + 3, 240 + 3), abs=1)


def test_lost_at_the_catalogue(hub):
    hub("places", "disable", "cafe")
    assert stage(hub, "cafe.jpg", "--place", "cafe") == "catalogue"


def test_lost_at_the_frame(hub):
    sparse = np.full((480, 640), 60, np.uint8)
    sparse[:, 8:10] = sparse[8:10] = 255
    for grey, words in [(np.zeros((480, 640), np.uint8), "black"), (sparse, "has only")]:
        loss = explain(hub, write(Path("bad.jpg"), jpeg(grey)), "--place", "cafe")["loss"]
        assert (loss["stage"], words in loss["reason"]) == ("frame", True)


def test_lost_at_locate_by_the_photos_own_position_or_a_given_one(hub):
    far = write(Path("far.jpg"), jpeg(view("cafe"), (45.101, 9.0)))
    assert "lost at locate: the place is 11,119 m from the fix" in hub("explain", far, "--place", "cafe")
    assert explain(hub, far, "--no-gps")["loss"] is None
    assert explain(hub, far, "--lat", "45,001", "--lon", "9°E")["loss"] is None
    assert explain(hub, far, "--accuracy", 9000)["loss"] is None


def test_lost_at_the_shortlist(hub):
    for number in range(6):
        write(Path(f"twins/{number}.jpg"), jpeg(view("books", number)))
    hub("import", "twins")
    assert stage(hub, "books.jpg", "--place", "cafe", "--method", "tree") == "shortlist"


def test_lost_at_verify(hub):
    for place in ("bakery", "books"):
        hub("places", "disable", place)
    assert stage(hub, "florist.jpg", "--method", "tree") == "verify"


def test_a_picture_that_shares_nothing_gets_no_share_of_evidence_below_zero(hub):
    said = hub("explain", write(Path("other.jpg"), jpeg(sign(1))))
    assert "lost at verify: no more features agree than would by chance" in said


def test_lost_at_the_verdict_to_a_look_alike(hub):
    hub("import", write(Path("twin.jpg"), jpeg(front("cafe"))))
    explanation = explain(hub, "cafe.jpg", "--place", "cafe", "--output", "both.png")
    assert (explanation["loss"]["stage"], "so was twin" in explanation["loss"]["reason"]) == ("decide", True)
    assert [drawn["place"] for drawn in explanation["drawn"]] == ["cafe", "twin"]
    with Image.open("both.png") as picture:
        assert picture.format == "PNG"


def test_lost_at_the_verdict_to_a_marked_mistake(hub):
    with Catalogue.open(hub.data) as catalogue:
        mark_photo_wrong(catalogue, "cafe", view("cafe"))
    assert "lost at decide: a view like this one was marked" in hub("explain", "cafe.jpg", "--place", "cafe")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shops.csv"], "shops.csv: not a JPEG"),
        (["cafe.jpg", "--place", "nowhere"], "no place 'nowhere'"),
        (["cafe.jpg", "--output", "cafe.jpg"], "the photo itself"),
        (["cafe.jpg", "--output", "shops.csv"], "must end in"),
        (["cafe.jpg", "--lat", "45"], "longitude is missing"),
        (["cafe.jpg", "--roll", "nan"], "not an angle"),
        (["cafe.jpg", "--accuracy", "20"], "needs a position"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(hub, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    with pytest.raises(WaysightError, match=message):
        hub("explain", *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before
