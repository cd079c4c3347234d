from tests.support.observer import Observer
from waysight_hub.server.embedded_broker import embedded_broker


def test_a_client_gets_only_the_retained_messages_that_it_subscribed_to():
    with embedded_broker(0) as broker, Observer(broker, "#") as first:
        for topic in ("private", "wanted"):
            first.publish(topic, "1", retain=True)
        first.wait_for("wanted")
        with Observer(broker, "wanted") as second:
            second.wait_for("wanted")
            assert [message.topic for message in second.messages] == ["wanted"]
