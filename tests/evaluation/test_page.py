import os
from pathlib import Path

from tests.hub.scenes import write

NAME = '<img src=x onerror="alert(1)">{{ 7*7 }} 咖啡'


def test_the_page_stands_alone_and_shows_users_text_as_typed(hub, page):
    hub("places", "rename", "books", NAME)
    write(Path("test/books/<b>.jpg"), Path("cafe.jpg").read_bytes())
    write(Path(os.fsdecode(b"test/cafe/\xe8.jpg")), Path("florist.jpg").read_bytes())
    write(Path("test/bakery/1.jpg"), Path("bakery.jpg").read_bytes())
    write(Path("test/<i>/1.jpg"), Path("florist.jpg").read_bytes())
    write(Path("test/bakery/<u>.jpg"), "no photo")
    hub("evaluate", "test", "--vs-method", "gagcc", "--html", "page.html")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("page.html").absolute().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * (3 + 2)
    wrong, missed = page.locator(".failure figcaption").all_inner_texts()
    assert f"test/books/<b>.jpg shows {NAME} [books]. It was matched to The cafe [cafe]." in wrong
    assert missed.startswith("Missed by A")
    assert NAME in page.locator("#places").inner_text()
    assert "named\t33.3%\t33.3%" in page.locator("#figures").inner_text()
    assert page.locator("i, u, script").count() == 0
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_wrong_matches_are_pictured_first(hub):
    source = write(Path("labels.csv"), "path,place\nflorist.jpg,cafe\nflorist.jpg,books\nbakery.jpg,")
    hub("evaluate", source, "--html", "page.html", "--pictures", 1)
    content = Path("page.html").read_text()
    assert "Failures: 1 of 3" in content
    assert ("Wrong:" in content, "Missed:" in content) == (True, False)
