"""The edge's pipeline joined straight to a recogniser, on a clock of the test's own."""

import waysight
from waysight.places import Place
from waysight_edge.clock import Clock
from waysight_edge.pipeline.chooser import View
from waysight_edge.pipeline.core import Pipeline
from waysight_edge.sensors.base import Frame, Motion
from waysight_edge.settings_file import parse_settings

FPS = 10


def recognizer_for(street):
    model = waysight.default_model()
    recognizer = waysight.Recognizer(model)
    for number, shop in enumerate(street.shops):
        if shop.enrolled:
            recognizer.set_place(Place(shop.id, shop.name, shop.position))
            recognizer.add_reference(number, shop.id, waysight.describe(street.reference_photo(shop), model))
    return recognizer


class Bench:
    def __init__(self, recognizer, toml=""):
        settings = parse_settings(f'id = "a"\nbroker.url = "mqtt://hub"\n{toml}')
        self.pipeline = Pipeline(settings, waysight.default_model(), Clock())
        self.recognizer, self.time_s = recognizer, 0.0
        self.questions, self.log = [], []

    @property
    def events(self):
        return [(event.event_type, event.place.id) for event in self.log]

    def step(self, grey, motion=None, roll_deg=None):
        if question := self.pipeline.see(View(Frame(grey, self.time_s), motion, roll_deg)):
            self.questions.append(question)
            self.pipeline.hear(self.recognizer.recognize(question.payload))
        self.log += self.pipeline.advance(self.time_s)
        self.time_s += 1 / FPS

    def drive(self, drive, duration_s):
        for _ in range(round(duration_s * FPS)):
            motion = Motion(drive.fix(self.time_s), drive.speed_mps, drive.course_deg)
            self.step(drive.frame(self.time_s), motion, drive.roll_deg(self.time_s))
