import contextlib
import subprocess
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.mosquitto import Mosquitto
from tests.support.network import wait_until
from tests.support.observer import Observer
from waysight.errors import WaysightError
from waysight_io.broker import BrokerClient, BrokerSettings


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_login_survives_the_url_and_is_never_shown(username, password):
    password = f"secret{password}"
    settings = BrokerSettings.from_url(f"mqtts://{quote(username, '')}:{quote(password, '')}@hub.example")
    assert (settings.username, settings.password) == (username, password)
    assert settings.url == "mqtts://hub.example:8883"
    assert password not in repr(settings)


@given(st.sampled_from(["", "mqtt://", "mqtts://a:b@"]), st.text())
def test_any_text_is_a_url_or_a_clear_error(start, rest):
    with contextlib.suppress(WaysightError):
        assert 0 < BrokerSettings.from_url(start + rest).port < 65536


@pytest.mark.parametrize(
    "url", ["http://u:secret@h", "mqtt://u:secret@h:port", "mqtt://u:secret/1@h", "h:1883"]
)
def test_a_bad_url_is_refused_without_quoting_it(url):
    with pytest.raises(WaysightError, match="mqtt://HOST") as refusal:
        BrokerSettings.from_url(url)
    assert "secret" not in str(refusal.value)


def test_it_resubscribes_after_a_restart_and_survives_a_failing_callback():
    heard = []

    def hear_then_fail(message):
        heard.append(message.payload)
        raise RuntimeError

    with (
        Mosquitto() as broker,
        BrokerClient(broker.settings, "a", subscriptions=["t"], on_message=hear_then_fail) as client,
    ):
        client.wait_connected()
        client.publish("t", b"1", qos=0)
        wait_until(lambda: heard)
        broker.kill()
        wait_until(lambda: not client.connected)
        broker.start()
        client.wait_connected()
        client.publish("t", b"2", qos=0)
        wait_until(lambda: heard == [b"1", b"2"])


def test_availability_follows_the_connection():
    with Mosquitto() as broker, Observer(broker.settings) as observer:
        with BrokerClient(broker.settings, "a", availability_topic="a/availability"):
            wait_until(lambda: observer.payloads("availability") == [b"online"])
        wait_until(lambda: observer.payloads("availability") == [b"online", b"offline"])


def test_the_offline_queue_is_bounded():
    client = BrokerClient(BrokerSettings("127.0.0.1"), "a", max_queued=3)
    assert [client.publish("t", b"") for _ in range(4)] == [True, True, True, False]


def test_tls_and_login_work_and_each_failure_is_named(tmp_path):
    def run(command):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    run("mosquitto_passwd -b -c passwords van right")
    config = f"certfile {tmp_path}/cert\nkeyfile {tmp_path}/key\npassword_file {tmp_path}/passwords"
    pem = (tmp_path / "cert").read_text()
    with Mosquitto(config, anonymous=False) as broker:
        for password, ca, problem in [
            ("right", pem, "None"),
            ("right", tmp_path / "cert", "None"),
            ("wrong", pem, "refused the login"),
            ("right", None, "certificate verify failed"),
        ]:
            settings = BrokerSettings.from_url(f"mqtts://van:{password}@127.0.0.1:{broker.port}", ca=ca)
            with BrokerClient(settings, "van") as client:
                wait_until(lambda problem=problem: problem in str(client.problem))
