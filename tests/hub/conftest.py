import shutil

import pytest

import waysight
from tests.hub.running import Commands, Server
from tests.hub.scenes import SHOPS, front, jpeg, view, write
from tests.support.mosquitto import Mosquitto


@pytest.fixture(scope="session")
def three_shops(tmp_path_factory):
    """A data folder to copy."""
    folder = tmp_path_factory.mktemp("shops")
    rows = ["path,place,name,lat,lon,url"]
    for name, (lat, lon) in SHOPS.items():
        write(folder / f"{name}.jpg", jpeg(front(name)))
        rows.append(f"{name}.jpg,{name},The {name},{lat},{lon},https://example.org/{name}")
    hub = Commands(folder / "data")
    hub("import", write(folder / "shops.csv", "\n".join(rows)))
    hub("token")
    return hub.data


@pytest.fixture(scope="session")
def views(tmp_path_factory):
    """A query photo of each shop, and of one that is not enrolled."""
    folder = tmp_path_factory.mktemp("views")
    return {name: write(folder / f"{name}.jpg", jpeg(view(name))) for name in [*SHOPS, "florist"]}


@pytest.fixture(scope="session")
def other_model():
    photos = [lambda n=n: front(f"shop {n}") for n in range(12)]
    return waysight.train(photos, waysight.TrainingOptions(words=1024))


@pytest.fixture
def empty(tmp_path):
    return Commands(tmp_path / "data")


@pytest.fixture
def hub(tmp_path, three_shops):
    return Commands(shutil.copytree(three_shops, tmp_path / "data"))


@pytest.fixture
def broker():
    with Mosquitto("max_queued_messages 20000\nmax_inflight_messages 500") as broker:
        yield broker


@pytest.fixture
def server(hub, broker):
    with Server(hub.data, "--broker", broker.url) as server:
        yield server.ready()
        assert "Traceback" not in server.log
