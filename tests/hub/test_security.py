"""The broker as `broker setup` configures it: real mosquitto, TLS, passwords and ACL."""

import dataclasses
import json
import shutil
import stat
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cryptography import x509

from tests.hub.running import Commands, Device, Server, request, verdict
from tests.hub.scenes import query, write
from tests.support.network import free_port, is_listening, wait_until
from tests.support.observer import Observer
from tests.support.site import Process, run_command
from waysight import WaysightError
from waysight_hub.fleet.setup import find_broker
from waysight_io.broker import BrokerClient, BrokerSettings


class Fleet(ExitStack):
    def __init__(self, folder, three_shops):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.hub = Commands(shutil.copytree(three_shops, folder / "data"))
        self.set_up = ["broker", "setup", "--host", "localhost", "--bind", "127.0.0.1", "--port", self.port]
        self.hub(*self.set_up, "--local-port", free_port())

    def start(self):
        self.start_broker(self.hub.data)
        self.server = self.enter_context(Server(self.hub.data)).ready()
        self.everything = self.enter_context(Observer(find_broker(self.hub.data), "waysight/#"))

    def start_broker(self, data):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.broker = Process(
            self.folder / "mosquitto.log", [program, "-c", data / "mosquitto/mosquitto.conf"]
        )
        self.callback(self.broker.start().kill)
        wait_until(lambda: is_listening(self.port))

    def add(self, name, profile="vehicle"):
        self.hub("device", "add", name, "--profile", profile, "--output", self.folder)
        return self.login(name)

    def login(self, name):
        """Once the broker accepts it: a reload takes a moment."""
        table = tomllib.loads((self.folder / f"{name}.toml").read_text())["broker"]
        login = BrokerSettings.from_url(table.pop("url"), **table)
        wait_until(lambda: not refusal(login))
        return login


def refusal(login):
    with BrokerClient(login, "probe") as client:
        wait_until(lambda: client.connected or "not yet" not in str(client.problem))
        return client.problem


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, three_shops):
    with Fleet(tmp_path_factory.mktemp("fleet"), three_shops) as fleet:
        fleet.start()
        yield fleet


def heard(client):
    return {message.topic.removeprefix("waysight/") for message in client.messages}


def test_the_file_from_device_add_is_all_that_the_edge_needs(fleet, tmp_path):
    assert fleet.add("edge").tls
    local = (
        f'[camera]\nsource = "simulated"\n[storage]\nstate_dir = "{tmp_path}"\nruntime_dir = "{tmp_path}"\n'
    )
    settings = write(tmp_path / "edge.toml", (fleet.folder / "edge.toml").read_text() + local)
    edge = Process(
        tmp_path / "edge.log", [sys.executable, "-m", "waysight_edge", "run", "--config", settings]
    )
    try:
        edge.start()
        assert fleet.everything.wait_for("edge/result", timeout_s=240)["status"] == "unknown"
        assert fleet.everything.wait_for("edge/info")["profile"] == "vehicle"
    finally:
        edge.kill()
    password = tomllib.loads(settings.read_text())["broker"]["password"]
    assert password not in edge.log.read_text() + json.dumps(fleet.everything.objects("info"))


def test_a_device_cannot_read_or_forge_anothers_topics(fleet):
    with Device(fleet.add("honest"), "honest") as honest, Observer(fleet.add("nosy"), "#") as nosy:
        assert verdict(honest.ask(query("cafe"))) == "cafe"
        honest.publish("waysight/device/honest/state", "{}", retain=True)
        forged = ["device/honest/state", "device/honest/result", "device/honest/request/restart"]
        forged += ["device/nosy/result", "device/nosy/request/pause", "model/current"]
        forged += ["hub/main/availability", "hub/main/request/places/delete"]
        for topic in [*forged, "device/nosy/event"]:
            nosy.publish(f"waysight/{topic}", b"forged")
        wait_until(lambda: nosy.payloads("nosy/event") and fleet.everything.payloads("nosy/event"))
    assert [m.topic for m in fleet.everything.messages if m.payload == b"forged"] == [
        "waysight/device/nosy/event"
    ]
    unrelated = {topic for topic in heard(nosy) if not topic.startswith(("device/nosy/", "model/"))}
    assert unrelated == {"hub/main/availability"}


def test_a_device_cannot_throw_another_off_by_taking_its_client_id(fleet):
    drops = []
    with BrokerClient(fleet.add("first"), "first", on_disconnect=lambda: drops.append(1)) as first:
        first.wait_connected()
        with BrokerClient(fleet.add("second"), "first") as second:
            second.wait_connected()
            first.publish("waysight/device/first/event", "{}")
            fleet.everything.wait_for("first/event")
            assert not drops


def test_anonymous_clients_and_wrong_passwords_are_refused_on_both_listeners(fleet):
    for login in (fleet.add("guessed"), find_broker(fleet.hub.data)):
        assert "refused the login" in refusal(dataclasses.replace(login, username=None, password=None))
        assert "refused the login" in refusal(dataclasses.replace(login, password="guess"))


def test_a_revoked_device_is_dropped_and_no_other(fleet):
    drops = []
    stolen, kept = fleet.add("stolen", "kiosk"), fleet.add("kept")
    with ExitStack() as clients:
        for login in (stolen, fleet.login("stolen@screen"), kept):
            client = BrokerClient(
                login, "any", on_disconnect=lambda login=login: drops.append(login.username)
            )
            clients.enter_context(client).wait_connected()
        fleet.hub("device", "revoke", "stolen")
        wait_until(
            lambda: fleet.everything.payloads("stolen/availability") == [b"offline"] and len(drops) > 1
        )
        assert sorted(drops) == ["stolen", "stolen@screen"]
    assert "refused the login" in refusal(stolen)
    assert {device["id"]: device["status"] for device in fleet.hub.json("status")}["stolen"] == "revoked"


def test_a_kiosks_screen_only_reads(fleet):
    with (
        Device(fleet.add("lobby", "kiosk"), "lobby") as kiosk,
        Observer(fleet.login("lobby@screen"), "#") as screen,
    ):
        screen.publish("waysight/device/lobby/state", b"scribble")
        kiosk.ask(query("cafe"))
        kiosk.publish("waysight/device/lobby/state", '{"place": null}')
        wait_until(lambda: screen.payloads("state"))
    assert heard(screen) == {"device/lobby/state", "hub/main/availability"}
    assert b"scribble" not in fleet.everything.payloads("state")


def test_the_kiosk_screen_of_the_recipes_works(fleet, tmp_path):
    recipe = (Path(__file__).parents[2] / "docs/recipes.md").read_text().split("```python")[1].split("```")[0]
    topic = "waysight/device/hall/availability"
    with BrokerClient(fleet.add("hall", "kiosk"), "hall", availability_topic=topic) as kiosk:
        kiosk.wait_connected()
        kiosk.publish("waysight/device/hall/state", '{"place": {"name": "The cafe"}}', retain=True)
        screen = Process(
            tmp_path / "screen.log", [sys.executable, "-c", recipe, fleet.folder / "hall@screen.toml"]
        )
        fleet.callback(screen.start().kill)
        wait_until(lambda: screen.log.read_text().endswith("The cafe\n"))
    wait_until(lambda: screen.log.read_text().endswith("Show me something\n"))


def test_an_operator_may_send_requests_and_a_viewer_may_not(fleet):
    for role in ("operator", "viewer"):
        fleet.hub("login", "add", "ops", "--role", role, "--output", fleet.folder)
    with Observer(fleet.login("ops@viewer")) as viewer, Observer(fleet.login("ops@operator")) as operator:
        viewer.publish("waysight/hub/main/request/places/delete", '{"place_id": "books"}')
        assert request(operator, "places/get", place_id="books")["data"]["photos"] == 1
        viewer.wait_for("response/places/get")
        assert not operator.payloads("places/delete")
        fleet.hub("login", "revoke", "ops@viewer")
        wait_until(lambda: not viewer.connected)


def test_adding_a_device_twice_does_not_lock_the_first_out(fleet, tmp_path):
    login = fleet.add("twice")
    with pytest.raises(WaysightError, match="--replace"):
        fleet.hub("device", "add", "twice", "--profile", "vehicle", "--output", tmp_path)
    with pytest.raises(WaysightError, match="existing folder"):
        fleet.hub(
            "device", "add", "twice", "--profile", "vehicle", "--replace", "--output", tmp_path / "no/file"
        )
    with pytest.raises(WaysightError, match="letters, digits"):
        fleet.hub("device", "add", "a\nuser b", "--profile", "vehicle")
    assert not refusal(login)


def test_no_secret_is_in_a_log_a_topic_or_a_file_that_others_can_read(fleet):
    login, hub_login = fleet.add("secretive"), find_broker(fleet.hub.data)
    secrets = [login.password, hub_login.password, fleet.hub("token").strip(), "PRIVATE KEY", "$7$"]
    public = [fleet.server.log.encode(), fleet.hub("status").encode(), *fleet.everything.payloads("")]
    public += [
        p.read_bytes() for p in fleet.folder.rglob("*.*") if p.is_file() and p.stat().st_mode & stat.S_IROTH
    ]
    assert not [secret for secret in secrets if any(secret.encode() in text for text in public)]
    assert stat.S_IMODE((fleet.folder / "secretive.toml").stat().st_mode) == 0o600
    assert not (fleet.hub.data / "mosquitto/passwords").stat().st_mode & stat.S_IROTH


def test_a_pi_whose_clock_says_1970_accepts_the_broker(fleet):
    authority = fleet.hub.data / "mosquitto/ca.crt"
    command = [
        "openssl",
        "s_client",
        "-connect",
        f"127.0.0.1:{fleet.port}",
        "-CAfile",
        authority,
        "-attime",
        "60",
    ]
    command += ["-verify_return_error", "-x509_strict", "-verify_hostname", "localhost"]
    assert "Verification: OK" in subprocess.run(command, input="", capture_output=True, text=True).stdout
    assert x509.load_pem_x509_certificate(authority.read_bytes()).not_valid_after_utc > datetime(
        2090, 1, 1, tzinfo=UTC
    )


def test_a_hub_on_another_machine_answers_over_tls_and_its_revocations_take_effect(
    tmp_path, three_shops, postgres
):
    with Fleet(tmp_path, three_shops) as fleet:
        fleet.hub.configure(database=(url := postgres.new_database()))("database", "move")
        fleet.start()
        (remote := Commands(tmp_path / "remote")).configure()
        fleet.hub("login", "add", "second", "--role", "hub", "--output", tmp_path)
        shutil.copy(tmp_path / "second@hub.toml", remote.data / "hub.toml")
        server = fleet.enter_context(Server(remote.configure(database=url).data)).ready()
        remote("device", "add", "van", "--profile", "vehicle", "--output", tmp_path)
        with Device(fleet.login("van")) as van, server.http() as http:
            assert [verdict(van.ask(query("cafe"))) for _ in range(2)] == ["cafe"] * 2
            assert 'status="match"} 1.0' in http.get("/metrics").text
            http.delete("/api/devices/van")
            wait_until(lambda: not van.connected)


def test_devices_keep_their_logins_when_a_backup_is_restored_elsewhere(tmp_path, three_shops):
    with Fleet(tmp_path, three_shops) as fleet:
        added = run_command(
            "waysight_hub",
            "device",
            "add",
            "van",
            "--profile",
            "vehicle",
            "--output",
            tmp_path,
            "--data",
            fleet.hub.data,
        )
        assert "mosquitto is not running" in added.stderr
        fleet.hub("backup", tmp_path / "backup.zip")
        (restored := Commands(tmp_path / "new machine"))("restore", tmp_path / "backup.zip")
        restored(*fleet.set_up, "--local-port", free_port())
        fleet.start_broker(restored.data)
        assert not refusal(fleet.login("van"))
