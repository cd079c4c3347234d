"""The installer in clean Debian roots, booted with their own systemd."""

import json
import re

import httpx
import pytest

from tests.support.container import Container
from tests.support.debian import debian_root
from tests.support.network import wait_until
from tests.support.packs import street_pack
from tests.support.site import Site
from waysight_hub.demo import enrol_street
from waysight_io.street import Street

pytestmark = [pytest.mark.system, pytest.mark.timeout(900)]

VENV = "/opt/waysight/edge/bin"
PYTEST = f"cd /src && NUMBA_CACHE_DIR=/var/tmp/kernels {VENV}/python -m pytest -q -p no:cacheprovider"
SHOP = Street().shops[0].id
PARKED = 'time_source = "system"\ncamera.source = "simulated"\nsimulation.speed_mps = 0\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    catalogue = tmp_path_factory.mktemp("catalogue")
    enrol_street(Street(), catalogue)
    with Site(tmp_path_factory.mktemp("site"), catalogue) as site:
        site.start_hub()
        yield site


def settings(site, device, more=""):
    return f'id = "{device}"\nbroker.url = "{site.broker.url}"\n{PARKED}{more}'


def installed(release, site, tmp_path_factory):
    with Container(debian_root(release), tmp_path_factory.mktemp(release)) as container:
        container.write("/root/edge.toml", settings(site, release))
        assert "Installed and running" in container.run("/src/deploy/install-edge.sh /root/edge.toml")
        yield container


def unit(container, name):
    return container.run(f"systemctl show waysight-edge --value -p {name}")


def check_recognises(container, site, device):
    assert unit(container, "ActiveState") == "active"
    site.observer.wait_for(f"{device}/state", lambda state: state["place"] and state["place"]["id"] == SHOP)
    assert json.loads(container.run("cat /run/waysight-edge/state.json"))["place"]["id"] == SHOP
    wait_until(lambda: "enter" in container.run(f"journalctl -q EVENT=enter PLACE={SHOP}"))


def check_field_kit(container, site, device):
    def is_handed_back():
        return unit(container, "ActiveState") == "active"

    output = container.run("cd /root; waysight-edge record --seconds 2 --listen 127.0.0.1:0")
    assert "Taking the camera over" in output
    recording = re.search(r"Saved (\S+):", output)[1]
    wait_until(is_handed_back, 120)
    assert "0 missed" in container.run(f"waysight-edge report {recording} -o /root/report.html")

    # Its terminal and its shell die, as when a phone drops its SSH connection.
    container.run(
        "setsid waysight-edge field --listen 127.0.0.1:0 >/root/field.log 2>&1 & echo $! >/root/shell"
    )
    log = container.root / "root/field.log"
    address, code = wait_until(lambda: re.search(r"open (\S+) and type (\S+)", log.read_text()), 120).groups()
    container.run("kill -s KILL -- -$(cat /root/shell)")
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as phone:
        phone.post("/login", json={"code": code}).raise_for_status()
        wait_until(lambda: phone.get("/status").json()["place"], 120)
        assert "Recognise" in phone.get("/").text
        assert unit(container, "ActiveState") == "inactive"
        assert SHOP in container.run("cat /run/waysight-edge/state.json")
        phone.post("/actions/finish", json={}).raise_for_status()
    site.observer.messages.clear()
    wait_until(is_handed_back, 120)
    wait_until(lambda: SHOP in container.run("cat /run/waysight-edge/state.json", check=False), 120)
    check_recognises(container, site, device)


class TestBookworm:
    @pytest.fixture(scope="class")
    @classmethod
    def container(cls, site, tmp_path_factory):
        yield from installed("bookworm", site, tmp_path_factory)

    def test_the_unit_becomes_ready_and_recognises(self, container, site):
        check_recognises(container, site, "bookworm")
        assert "FAIL" not in container.run("waysight-edge doctor")
        assert container.run("stat -c '%a %G' /etc/waysight/edge.toml") == "640 waysight-edge"

    def test_the_watchdog_restarts_it_when_its_camera_hangs(self, container, site):
        hanging = settings(site, "hanging", "simulation.hang_after_s = 3\ncamera.timeout_s = 0.3")
        boot_file = container.write("/boot/firmware/waysight-edge.toml", hanging)
        quicker = "[Service]\nWatchdogSec=4\nRestartSec=0\n"
        container.write("/etc/systemd/system/waysight-edge.service.d/quick.conf", quicker)
        container.run("systemctl daemon-reload; systemctl restart waysight-edge")
        boot_file.unlink()
        site.observer.wait_for("hanging/state", lambda state: state["reason"] == "camera_fault")
        wait_until(lambda: unit(container, "NRestarts") == "1" and unit(container, "ActiveState") == "active")
        journal = container.run("journalctl -u waysight-edge")
        assert "Watchdog timeout" in journal
        assert "simulated.py" in journal

    def test_installing_again_keeps_the_settings_and_state(self, container, site):
        container.run("touch /var/lib/waysight-edge/kept; rm -rf /etc/systemd/system/waysight-edge.service.d")
        site.observer.messages.clear()
        container.run("/src/deploy/install-edge.sh; test -f /var/lib/waysight-edge/kept")
        check_recognises(container, site, "bookworm")

    def test_the_field_kit_takes_the_camera_over_and_hands_it_back(self, container, site):
        check_field_kit(container, site, "bookworm")

    def test_it_recognises_from_a_pack_with_no_broker(self, container):
        street_pack(container.root / "root/city.pack", Street())
        container.run("install -m 644 /root/city.pack /var/lib/waysight-edge/")
        alone = 'pack.file = "/var/lib/waysight-edge/city.pack"\npack.use = "always"\n'
        boot_file = container.write("/boot/firmware/waysight-edge.toml", f'id = "alone"\n{PARKED}{alone}')
        container.run("systemctl restart waysight-edge")
        wait_until(lambda: SHOP in container.run("cat /run/waysight-edge/state.json", check=False), 120)
        assert "city.pack holds 6 places" in container.run("waysight-edge doctor")
        boot_file.unlink()
        container.run("systemctl stop waysight-edge")

    def test_library_and_pipeline_pass_on_its_numpy_and_opencv(self, container):
        # Only training needs a quick BLAS, and a device never trains.
        container.run("apt-get install -qq --no-install-recommends libopenblas0")
        container.run(f"{VENV}/pip install -q pytest pytest-timeout hypothesis")
        versions = container.run(
            f"{VENV}/python -c 'import cv2, numpy; print(numpy.__version__, cv2.__version__)'"
        )
        assert versions.startswith("1.24.2 4.11.")
        container.run("cp -a /var/lib/waysight-edge/kernels /var/tmp/")
        print(container.run(f"{PYTEST} -m 'not system' tests/library tests/edge/test_pipeline.py"))

    def test_uninstalling_leaves_data_until_it_is_purged(self, container):
        container.run("/src/deploy/uninstall-edge.sh; test -f /var/lib/waysight-edge/spool.sqlite")
        assert unit(container, "LoadState") == "not-found"
        container.run("/src/deploy/uninstall-edge.sh --purge")
        assert container.run("find /etc /opt /usr/local /var/lib -iname '*waysight*'") == ""


class TestTrixie:
    @pytest.fixture(scope="class")
    @classmethod
    def container(cls, site, tmp_path_factory):
        yield from installed("trixie", site, tmp_path_factory)

    def test_the_unit_becomes_ready_and_recognises(self, container, site):
        check_recognises(container, site, "trixie")

    def test_the_field_kit_takes_the_camera_over_and_hands_it_back(self, container, site):
        check_field_kit(container, site, "trixie")

    def test_the_unit_and_udev_rules_verify(self, container):
        container.run("systemd-analyze verify --recursive-errors=no waysight-edge.service")
        container.run("udevadm verify /etc/udev/rules.d/70-waysight-*.rules")

    def test_the_camera_driver_fits_the_real_picamera2(self, container):
        container.run("apt-get install -qq --no-install-recommends python3-libcamera")
        container.run(f"{VENV}/pip install -q --no-deps picamera2")
        needs = "av jsonschema openexr piexif simplejpeg tqdm videodev2"
        container.run(f"{VENV}/pip install -q pytest pytest-timeout hypothesis {needs}")
        print(container.run(f"{PYTEST} tests/deploy/picamera2_checks.py"))
