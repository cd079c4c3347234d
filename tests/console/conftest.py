import shutil

import pytest

from tests.console.hubs import Console, Desk, front
from tests.hub.running import Commands, Server
from tests.hub.scenes import SHOPS, jpeg, write
from tests.support.browser import browser, page  # noqa: F401
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import Postgres
from waysight_hub.catalogue.database import Catalogue


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory):
    """A data folder of three shops, to copy."""
    folder = tmp_path_factory.mktemp("enrolled")
    rows = ["path,place,name,lat,lon"]
    for name, (lat, lon) in SHOPS.items():
        write(folder / f"{name}.jpg", jpeg(front(name)))
        rows.append(f"{name}.jpg,{name},The {name},{lat},{lon}")
    hub = Commands(folder / "data").configure(workers=1)
    hub("import", write(folder / "shops.csv", "\n".join(rows)))
    return hub.data


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="module")
def cluster():
    with Postgres() as cluster:
        yield cluster


@pytest.fixture
def desk(tmp_path, enrolled, database, request):
    hub = Commands(shutil.copytree(enrolled, tmp_path / "data"))
    if database == "postgres":
        hub.configure(database=request.getfixturevalue("cluster").new_database())("database", "move")
    with Catalogue.open(hub.data) as catalogue:
        yield Desk(catalogue)


@pytest.fixture(scope="module")
def console(tmp_path_factory, enrolled):
    """A real hub and broker. The tests that share it keep to places and devices of their own."""
    data = shutil.copytree(enrolled, tmp_path_factory.mktemp("console") / "data")
    with Mosquitto() as broker, Server(data, "--broker", broker.url) as server:
        yield Console(server.ready())
        assert "Traceback" not in server.log
