import math
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import waysight
from tests.hub.scenes import SHOPS, jpeg, view, write
from waysight import Method, WaysightError
from waysight_hub.evaluation.answers import average_precision
from waysight_hub.evaluation.report import sign_test


def labels(*rows):
    return write(Path("labels.csv"), "\n".join(["path,place,lat,lon,accuracy_m", *rows]))


def evaluate(hub, *arguments):
    (report,) = hub.json("evaluate", *arguments)
    return report


def column(report, key, run=0):
    return [answer[key] for answer in report["runs"][run]["answers"]]


def test_the_figures_worked_by_hand(hub):
    source = labels(
        "bakery.jpg,bakery,45.0,9,20",
        "books.jpg,books,45.0009,9,60",  # the fix is nearer the cafe
        "cafe.jpg,books",  # mislabelled, so the match is wrong
        "florist.jpg,cafe,45.001,9,5",
        "florist.jpg,",
    )
    report = evaluate(hub, source)
    (run,) = report["runs"]
    assert column(report, "outcome") == ["named", "named", "wrong", "missed", "refused"]
    assert (report["photos"], report["of_enrolled_places"]) == (5, 4)
    ranks, sizes = column(report, "rank")[:4], [result["bytes"] for result in hub.json("recognize", source)]
    assert ranks[:2] == [1, 1]
    assert ranks[2] > 1
    assert run["figures"] == pytest.approx(
        {
            "top1": 100 * ranks.count(1) / 4,
            "top5": 100,
            "map": 100 * sum(1 / rank for rank in ranks) / 4,
            "named": 50,
            "wrong": 20,
            "wrong_if_not_enrolled": 20,
            "top1_with_fix": 100 * (2 + (ranks[3] == 1)) / 3,
            "gps_only": 100 * 2 / 3,
            "mean_bytes": round(sum(sizes) / 5),
            "max_bytes": max(sizes),
        },
        abs=0.051,
    )
    assert run["confused"][0] == {"label": "books", "taken_for": "cafe", "ranked_first": 1, "named": 1}
    assert sum(run["lost_at"].values()) == 2
    assert [(p["id"], p["named"], p["wrong"]) for p in report["places"]] == [
        ("books", [1], [1]),
        ("cafe", [0], [0]),
        ("bakery", [1], [0]),
    ]
    lines = [line.split() for line in hub("evaluate", source).splitlines()]
    assert ["named", "50.0%"] in lines
    assert ["The", "books", "[books]", "The", "cafe", "[cafe]", "1", "1"] in lines


def test_a_folder_is_labelled_by_id_or_name_and_every_photo_is_accounted_for(hub):
    for folder, name in [("bakery", "bakery"), ("the BOOKS", "books"), ("others", "florist")]:
        write(Path("test", folder, "1.jpg"), Path(f"{name}.jpg").read_bytes())
    write(Path("test/bakery/.DS_Store"), "junk")
    write(Path("test/bakery/cut.jpg"), Path("bakery.jpg").read_bytes()[:900])
    report = evaluate(hub, "test")
    assert column(report, "label") == ["bakery", "others", "books"]
    assert column(report, "outcome") == ["named", "refused", "named"]
    assert report["unknown_labels"] == ["others"]
    assert ["cut.jpg: the photo is damaged" in problem for problem in report["unread"]] == [True]


def test_a_csv_as_a_spreadsheet_saves_it_with_bad_rows(hub):
    rows = [
        "\ufeffSurvey;;;",
        "File;Place ID;Latitude;lng",
        "cafe.jpg;cafe;45,001;9,0",
        ";;;",
        "no.jpg;cafe;;",
    ]
    report = evaluate(hub, write(Path("survey.csv"), "\r\n".join([*rows, "cafe.jpg;cafe;95;9"])))
    assert (column(report, "outcome"), column(report, "nearest_is_right")) == (["named"], [True])
    assert [problem.split(":")[0] for problem in report["unread"]] == ["survey.csv row 5", "survey.csv row 6"]


def test_with_no_source_each_photo_is_left_out_in_turn(hub):
    hub("import", "cafe.jpg", "--place", "cafe")
    report = evaluate(hub)
    assert column(report, "outcome") == ["refused", "refused", "named", "named"]
    assert (report["left_out"], report["of_enrolled_places"]) == (4, 2)
    assert report["runs"][0]["figures"]["gps_only"] is None
    assert column(evaluate(hub, "--sample", 2), "label") == ["bakery", "cafe"]


def test_a_photo_that_was_imported_cannot_find_itself(hub):
    hub("import", write(Path("other.jpg"), jpeg(view("florist"))), "--place", "cafe")
    report = evaluate(hub, labels("cafe-front.jpg,cafe"), "--method", "tree")
    assert (column(report, "left_out"), column(report, "outcome")) == ([True], ["missed"])


def test_a_look_alike_shows_as_wrong_if_not_enrolled(hub):
    hub("import", write(Path("twin.jpg"), jpeg(view("cafe", 1.0, 0.95))))
    assert column(evaluate(hub, labels("cafe.jpg,cafe", "books.jpg,books")), "named_if_not_enrolled") == [
        "twin",
        None,
    ]


@pytest.mark.parametrize(("metres", "outcome"), [(50, "wrong"), (60, "named")])
def test_a_neighbour_may_count_as_right(hub, metres, outcome):
    assert column(evaluate(hub, labels("cafe.jpg,books"), "--within", metres), "outcome") == [outcome]


def test_two_settings_are_compared_place_by_place(hub):
    source = labels("bakery.jpg,bakery,45,9", "cafe.jpg,cafe,46,9")
    report = evaluate(hub, source, "--vs-no-gps", "--vs-budget", 2000)
    assert [(run["setting"]["gps"], run["figures"]["named"]) for run in report["runs"]] == [
        (True, 50),
        (False, 100),
    ]
    assert report["runs"][1]["figures"]["max_bytes"] <= 2000 < report["runs"][0]["figures"]["max_bytes"]
    assert report["difference"] == {"only_first": 0, "only_second": 1, "p_value": 1}
    assert [(place["id"], place["named"]) for place in report["places"]] == [
        ("cafe", [0, 1]),
        ("bakery", [1, 1]),
    ]
    assert "by B alone: 1. The difference may be chance" in hub("evaluate", source, "--vs-no-gps")


def test_a_model_file_brings_its_method(hub):
    model = waysight.default_model(Method.HISTOGRAM)
    file, source = (
        write(Path("thin.model"), model.to_bytes()),
        labels(*(f"{name}.jpg,{name}" for name in SHOPS)),
    )
    report = evaluate(hub, source, "--vs-model", file)
    assert [run["setting"]["method"] for run in report["runs"]] == ["default", "histogram"]
    assert report["runs"][1]["setting"]["model"] == model.id
    assert report["runs"][1]["figures"]["max_bytes"] < 200
    with pytest.raises(WaysightError, match="serves the method histogram, not tree"):
        evaluate(hub, source, "--model", file, "--method", "tree")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cafe.jpg"], "give a folder"),
        (["unlabelled.csv"], "column named 'place'"),
        (["labels.csv"], "no photo to evaluate; labels.csv row 2: .*no.jpg"),
        (["labels.csv", "--html", "labels.csv"], "must end in .html"),
        (["--html", "no/page.html"], "existing folder"),
        (["--within", "nan"], "0 to 1000 metres"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(hub, arguments, message):
    labels("no.jpg,cafe")
    write(Path("unlabelled.csv"), "path\ncafe.jpg")
    before = sorted(Path().iterdir())
    with pytest.raises(WaysightError, match=message):
        hub("evaluate", "--html", "page.html", *arguments)
    assert sorted(Path().iterdir()) == before


def test_an_empty_catalogue_has_nothing_to_leave_out(hub):
    shutil.rmtree(hub.data)
    hub("import", write(Path("places.csv"), "place\nbare"))
    with pytest.raises(WaysightError, match="no photo to evaluate"):
        hub("evaluate")
    assert column(evaluate(hub, labels("cafe.jpg,bare,45,9"), "--html", "page.html"), "outcome") == [
        "refused"
    ]


def test_average_precision_over_several_right_places():
    assert average_precision([1, 4], 3) == pytest.approx((1 / 1 + 2 / 4) / 3)
    assert average_precision([], 1) == average_precision([], 0) == 0


@given(st.integers(0, 700), st.integers(0, 700))
def test_the_sign_test_is_the_binomials_two_tails(one_way, other_way):
    count = one_way + other_way
    tail = sum(math.comb(count, k) for k in range(min(one_way, other_way) + 1))
    assert sign_test(one_way, other_way) == pytest.approx(min(1, 2 * tail / 2**count))
