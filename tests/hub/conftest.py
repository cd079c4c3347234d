import shutil

import pytest

import waysight
from tests.hub.running import BROKER_LIMITS, Commands, Server
from tests.hub.scenes import SHOPS, front, jpeg, view, write
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import Postgres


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


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shops_in_postgres(tmp_path_factory, postgres, three_shops):
    """The URL of a database to copy."""
    hub = Commands(shutil.copytree(three_shops, tmp_path_factory.mktemp("moved") / "data"))
    hub.configure(database=(url := postgres.new_database()))
    hub("database", "move")
    return url


@pytest.fixture
def database():
    """A test marked `on_both_databases` or `on_postgres` gets another."""
    return "sqlite"


@pytest.fixture
def empty(tmp_path, database, request):
    hub = Commands(tmp_path / "data")
    if database == "postgres":
        hub.configure(database=request.getfixturevalue("postgres").new_database())
    return hub


@pytest.fixture
def hub(tmp_path, three_shops, database, request):
    if database == "sqlite":
        return Commands(shutil.copytree(three_shops, tmp_path / "data"))
    postgres, template = map(request.getfixturevalue, ("postgres", "shops_in_postgres"))
    return Commands(tmp_path / "data").configure(database=postgres.new_database(template))


@pytest.fixture
def broker():
    with Mosquitto(BROKER_LIMITS) as broker:
        yield broker


@pytest.fixture
def server(hub, broker):
    with Server(hub.data, "--broker", broker.url) as server:
        yield server.ready()
        assert "Traceback" not in server.log
