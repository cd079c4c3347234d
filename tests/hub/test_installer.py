"""`deploy/install-hub.sh` in a clean Debian root, booted with its own systemd."""

import tomllib

import httpx
import pytest

from tests.hub.running import Device, verdict
from tests.hub.scenes import front, jpeg, query, write
from tests.support.container import Container
from tests.support.debian import debian_root
from tests.support.network import free_port, wait_until
from waysight_io.broker import BrokerSettings

pytestmark = [pytest.mark.system, pytest.mark.timeout(900)]


def device(text):
    settings = tomllib.loads(text)
    return Device(
        BrokerSettings.from_url(settings["broker"].pop("url"), **settings["broker"]), settings["id"]
    )


def test_the_installed_hub_serves_over_tls_and_revokes_from_inside_its_sandbox(tmp_path):
    http_port = free_port()
    with Container(debian_root("bookworm"), tmp_path) as container:
        container.write("/var/lib/waysight-hub/hub.toml", f'http = "127.0.0.1:{http_port}"')
        container.write("/etc/systemd/system/waysight-hub.service.d/quick.conf", "[Service]\nWatchdogSec=8")
        ports = f"--port {free_port()} --local-port {free_port()}"
        container.run(f"/src/deploy/install-hub.sh --host localhost --bind 127.0.0.1 {ports}")
        write(container.root / "root/cafe.jpg", jpeg(front("cafe")))
        container.run("waysight-hub import /root/cafe.jpg")
        assert "warning" not in container.run("cd /root; waysight-hub device add van --profile vehicle")
        assert "install-hub.sh" in container.run("waysight-hub broker setup --host other", check=False)
        container.run("/src/deploy/install-hub.sh")
        container.run("waysight-hub backup /root/hub.zip && systemctl stop waysight-hub")
        container.run("mv /var/lib/waysight-hub/catalogue.sqlite /root && waysight-hub restore /root/hub.zip")
        container.run(f"/src/deploy/install-hub.sh --host localhost --bind 127.0.0.1 {ports}")

        headers = {"authorization": f"Bearer {container.run('waysight-hub token')}"}
        with (
            httpx.Client(
                base_url=f"http://127.0.0.1:{http_port}", headers=headers, timeout=60, trust_env=False
            ) as http,
            device(container.run("cat /root/van.toml")) as van,
        ):
            assert verdict(van.ask(query("cafe"))) == "cafe"
            added = http.post("/api/devices", json={"id": "bike", "profile": "handheld"}).json()
            assert http.delete("/api/devices/van").json()["warning"] is None
            wait_until(lambda: not van.connected)
            with device(added["files"]["bike.toml"]) as bike:
                assert verdict(bike.ask(query("cafe"))) == "cafe"
            wait_until(lambda: http.get("/api/status").json()["hubs"][0]["stats"]["uptime_s"] > 9)

            failing = "[Service]\nExecReload=\nExecReload=/bin/false"
            container.write("/etc/systemd/system/mosquitto.service.d/failing.conf", failing)
            container.run("systemctl daemon-reload")
            assert "not yet in force" in http.delete("/api/devices/bike").json()["warning"]

        assert container.run("systemctl show waysight-hub --value -p NRestarts -p ActiveState").split() == [
            "0",
            "active",
        ]
        for folder in ("waysight-hub", "waysight-broker"):
            assert "Permission denied" in container.run(
                f"runuser -u nobody ls /var/lib/{folder}", check=False
            )
