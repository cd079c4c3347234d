"""What is particular to PostgreSQL, and what must cost the same in a catalogue of any size."""

import threading

import pytest
from sqlalchemy import event, select

import waysight
from tests.hub.running import Commands, on_both_databases, on_postgres
from tests.hub.scenes import front, jpeg, query, write
from tests.support.network import free_port
from waysight import Capture, Result, Status, WaysightError
from waysight_hub.catalogue import models, schema
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.photos import remove_photo
from waysight_hub.catalogue.sightings import record_sighting
from waysight_hub.errors import StorageError
from waysight_hub.importing.entries import ImportOptions
from waysight_hub.importing.importer import import_sources
from waysight_hub.recognition.describing import describe_missing, undescribed_photos


def record(catalogue, capture):
    result = Result(query_id=capture.query_id, status=Status.UNKNOWN, bytes=0)
    record_sighting(catalogue, "van", capture, query("florist"), result)


def rows(hub):
    with Catalogue.open(hub.data) as catalogue, catalogue.read() as db:
        return {
            table.name: sorted(db.execute(select(table)), key=repr) for table in schema.metadata.sorted_tables
        }


def test_a_move_carries_every_row_and_never_gives_an_id_out_again(hub, postgres, views):
    [removed] = hub.json("photos", "add", "books", views["florist"])
    hub("photos", "remove", removed["photo"])
    hub("mistakes", "add", "cafe", views["cafe"])
    with Catalogue.open(hub.data) as catalogue:
        record(catalogue, Capture())
        before = rows(hub)
        hub.configure(database=postgres.new_database())
        with pytest.raises(WaysightError, match="stop the hub"):
            hub("database", "move")
    with pytest.raises(WaysightError, match="database move"):
        hub.places()
    hub("database", "move")
    assert rows(hub) == before
    assert hub.recognized(views["cafe"], views["books"]) == ["marked_wrong", "books"]
    assert hub.json("photos", "add", "books", views["florist"])[0]["photo"] == removed["photo"] + 1


def test_a_database_that_holds_a_catalogue_is_never_overwritten(hub, postgres, shops_in_postgres, tmp_path):
    hub("backup", backup := tmp_path / "backup.zip")
    url = postgres.new_database(shops_in_postgres)
    with pytest.raises(WaysightError, match="holds a catalogue"):
        hub.configure(database=url)("database", "move")
    assert (hub.data / "catalogue.sqlite").exists()
    with pytest.raises(WaysightError, match="holds a catalogue"):
        Commands(tmp_path / "other").configure(database=url)("restore", backup)


@on_postgres
def test_a_backup_restores_to_either_database_and_does_not_name_the_live_one(hub, postgres, tmp_path):
    hub.configure(retention_days=7)("backup", backup := tmp_path / "backup.zip")
    assert postgres.password.encode() not in backup.read_bytes()
    (in_sqlite := Commands(tmp_path / "a"))("restore", backup)
    (in_postgres := Commands(tmp_path / "b").configure(database=postgres.new_database()))("restore", backup)
    assert rows(in_sqlite) == rows(in_postgres) == rows(hub)
    assert (in_sqlite.data / "hub.toml").read_text() == "retention_days = 7\n"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://waysight:hunter2@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgres://waysight@127.0.0.1:{closed}/x?password=hunter2", "refused"),
        ("postgresql://waysight:x@hunter2@127.0.0.1:{port}/x", "%40"),
        ("postgresql://waysight:hunter2", "must be postgresql://"),
        ("mysql://waysight:hunter2@127.0.0.1:{port}/x", "must be postgresql://"),
        ("password=hunter2", "must be postgresql://"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(empty, postgres, url, cause):
    with pytest.raises(WaysightError, match=cause) as raised:
        empty.configure(database=url.format(port=postgres.port, closed=free_port())).places()
    assert "hunter2" not in str(raised.value)


@on_postgres
def test_a_password_that_everyone_can_read_is_refused(hub):
    hub.data.chmod(0o755)
    (hub.data / "hub.toml").chmod(0o644)
    with pytest.raises(WaysightError, match="chmod 600"):
        hub.places()


@on_postgres
def test_text_that_postgres_cannot_hold_is_the_users_error(hub):
    with pytest.raises(WaysightError, match="cannot be stored") as raised:
        hub("places", "show", "a\0b")
    assert not isinstance(raised.value, StorageError)


@on_postgres
def test_a_restart_of_postgres_is_an_error_only_while_it_lasts(hub, postgres):
    with Catalogue.open(hub.data) as catalogue:
        revision = catalogue.revision()
        postgres.stop()
        try:
            with pytest.raises(StorageError):
                catalogue.totals()
        finally:
            postgres.start()
        assert (catalogue.revision(), catalogue.totals()) == (revision, (3, 3))


@on_both_databases
def test_one_query_recorded_from_many_sides_is_one_sighting(hub):
    captures = [Capture(historical=number % 2 == 0) for number in range(5)]
    with Catalogue.open(hub.data) as catalogue:
        threads = [threading.Thread(target=record, args=[catalogue, capture]) for capture in captures * 4]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
    assert [len(rows(hub)[table]) for table in ("sightings", "sighting_details")] == [5, 5]


@on_both_databases
def test_totals_and_names_follow_every_kind_of_change(hub, views, tmp_path):
    with Catalogue.open(hub.data) as catalogue:
        for change in (
            ("photos", "add", "florist", views["florist"], views["cafe"]),
            ("import", views["books"], "--place", "other", "--dry-run"),
            ("places", "merge", "florist", "cafe"),
            ("places", "rename", "cafe", "CAFFÈ  Roma"),
            ("photos", "remove", 1),
            ("places", "delete", "books"),
            ("places", "add", "books"),
        ):
            hub(*change)
            listed = hub.places().values()
            assert catalogue.totals() == (len(listed), sum(place["photos"] for place in listed))
    assert [place["id"] for place in hub.json("places", "list", "--search", "ffè r")] == ["cafe"]
    for name in ("caffè roma", "Florist"):
        assert hub.json("photos", "add", name, views["bakery"])[0]["place"] == "cafe"


@on_both_databases
def test_a_photo_imported_during_a_rollout_is_described_for_both_models(hub, views, other_model):
    with Catalogue.open(hub.data) as catalogue:
        models.store_model(catalogue, other_model, "file")
        models.roll_out(catalogue, other_model.id)
        hub("import", views["florist"])
        for model, missing in ((other_model, [1, 2, 3]), (waysight.default_model(), [4])):
            assert undescribed_photos(catalogue, model.id) == missing
            assert list(describe_missing(catalogue, model)) == [(len(missing),) * 2]
            assert undescribed_photos(catalogue, model.id) == []


def test_starting_and_adding_or_removing_a_photo_take_as_many_steps_among_a_thousand_photos(hub, tmp_path):
    def steps_of_sqlite(name):
        steps, photo = [], write(tmp_path / f"{name}.jpg", jpeg(front("florist")))
        with Catalogue(hub.data) as catalogue:
            event.listen(
                catalogue.backend.engine,
                "checkout",
                lambda c, *_: c.set_progress_handler(lambda: steps.append(1), 1),
            )
            assert not list(describe_missing(catalogue, waysight.default_model()))
            catalogue.totals()
            [added] = import_sources(catalogue, [photo], ImportOptions())
            remove_photo(catalogue, added.photo)
        return len(steps)

    few = steps_of_sqlite("first")
    write(tmp_path / "dot.jpg", jpeg(front("cafe")[:40, :40]))
    hub(
        "import",
        write(tmp_path / "many.csv", "path,place\n" + "".join(f"dot.jpg,p{n}\n" for n in range(1000))),
    )
    assert steps_of_sqlite("second") < 1.2 * few
