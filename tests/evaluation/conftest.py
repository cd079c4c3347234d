import shutil

import pytest

from tests.hub.running import Commands
from tests.hub.scenes import SHOPS, front, jpeg, view, write
from tests.support.browser import browser, page  # noqa: F401


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    """The shops enrolled in `data`, and a view of each, and of a florist's that is not enrolled."""
    folder = tmp_path_factory.mktemp("street")
    rows = ["path,place,name,lat,lon"]
    for name, (lat, lon) in SHOPS.items():
        write(folder / f"{name}-front.jpg", jpeg(front(name)))
        rows.append(f"{name}-front.jpg,{name},The {name},{lat},{lon}")
    for name in [*SHOPS, "florist"]:
        write(folder / f"{name}.jpg", jpeg(view(name)))
    Commands(folder / "data")("import", write(folder / "shops.csv", "\n".join(rows)))
    return folder


@pytest.fixture
def hub(street, tmp_path, monkeypatch):
    """In a copy of the street, which is the working folder."""
    monkeypatch.chdir(shutil.copytree(street, tmp_path / "street"))
    return Commands(tmp_path / "street" / "data")
