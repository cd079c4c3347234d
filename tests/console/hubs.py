"""What devices do in these tests, and two hubs to do it to."""

import json
import zlib

import msgspec
from starlette.testclient import TestClient

import waysight
from tests.hub.running import Commands, Device, verdict
from tests.hub.scenes import jpeg
from tests.library.pictures import seen, sign
from tests.support.network import wait_until
from waysight import Capture, Fix
from waysight.query import unpack
from waysight_hub.api import create_app
from waysight_hub.catalogue.secrets import http_token
from waysight_hub.catalogue.sightings import record_sighting
from waysight_hub.review.uploads import receive_upload
from waysight_hub.server.hub import Hub
from waysight_hub.settings import read_settings
from waysight_io.uploads import ENROLMENT, VIEW, EnrolmentPhoto, View


def front(shop):
    return sign(zlib.crc32(shop.encode()))


def view(shop, angle_deg=3):
    return seen(front(shop), angle_deg)


def seen_from(shop, position):
    return waysight.encode(view(shop), Capture(fix=position and Fix(*position, 10)))


def view_upload(shop, query_id):
    return msgspec.msgpack.encode(View(query_id=query_id, jpeg=jpeg(view(shop))))


def enrolment_upload(shop, number=0, **changes):
    fields = {"enrolment_id": shop, "name": shop.title(), "number": number, "count": 1, "fix": Fix(46, 9)}
    photo = EnrolmentPhoto(jpeg=jpeg(view(shop, angle_deg=-2 * number)), **fields)
    return msgspec.msgpack.encode(msgspec.to_builtins(photo, builtin_types=[bytes]) | changes)


class _HubWithoutWorkers(Hub):
    def answer(self, payload, device=None):
        return self.index().recognize(payload)


class Desk:
    """The HTTP face and its catalogue in this process, which spares each test the workers' start."""

    def __init__(self, catalogue):
        self.catalogue, self.commands = catalogue, Commands(catalogue.folder)
        self.hub = _HubWithoutWorkers(catalogue, read_settings(catalogue.folder))
        self.app = create_app(self.hub)
        self.http = TestClient(self.app, headers={"authorization": f"Bearer {http_token(catalogue)}"})

    def see(self, shop, position=None, device="van", with_view=False):
        payload = seen_from(shop, position)
        result = self.hub.answer(payload)
        record_sighting(self.catalogue, device, unpack(payload).capture, payload, result)
        if with_view:
            receive_upload(self.catalogue, device, VIEW, view_upload(shop, result.query_id))
        return result

    def verdict(self, shop, position=None):
        return verdict(json.loads(self.hub.answer(seen_from(shop, position)).to_json()))

    def enrol(self, shop, number=0, device="van", **changes):
        return receive_upload(self.catalogue, device, ENROLMENT, enrolment_upload(shop, number, **changes))

    def spots(self):
        return self.http.get("/api/review/spots").json()

    def decide(self, spot, action, files=None, **fields):
        (sample,) = self.http.get("/api/review/results", params={"spot": spot["key"], "limit": 1}).json()
        form = {"action": action, "spot": spot["key"], "sighting": sample["id"]} | fields
        return self.http.post("/api/review/decisions", data=form, files=files).json()

    def undo(self, decision):
        assert self.http.delete(f"/api/review/decisions/{decision['id']}").status_code == 200


class Console:
    """A running hub, as a browser and a device meet it."""

    def __init__(self, server):
        self.server, self.url, self.commands = server, server.http_url, Commands(server.data)
        self.token = self.commands("token").strip()

    def open(self, page, path):
        page.goto(self.url + path)
        if "/login" in page.url:
            page.get_by_label("Token").fill(self.token)
            page.keyboard.press("Enter")
        page.get_by_role("navigation", name="Sections").wait_for()
        page.wait_for_load_state()

    def device(self, name):
        return Device(self.server.broker, name)

    def send_view(self, device, shop, result):
        device.publish(f"waysight/device/{device.name}/{VIEW}", view_upload(shop, result["query_id"]))
        with self.server.http() as http:
            newest = http.get("/api/sightings", params={"device": device.name, "all": True}).json()[0]
            wait_until(
                lambda: http.get(f"/api/review/results/{newest['id']}/view").is_success, what="the view"
            )

    def enrol(self, device, shop, **changes):
        device.publish(f"waysight/device/{device.name}/{ENROLMENT}", enrolment_upload(shop, **changes))
        wait_until(lambda: shop in [each["id"] for each in self.commands.json("enrolments", "list")])
