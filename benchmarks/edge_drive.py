"""A drive past 50 enrolled shops and 50 others: `python -m benchmarks.edge_drive [--live]`.

By default the pipeline is joined straight to a recogniser and takes seconds. With `--live`, the
real daemon, mosquitto and hub drive it in real time.
"""

import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.bench import Bench, recognizer_for
from tests.support.site import STARTING_S, Site
from waysight_hub.demo import enrol_street
from waysight_io.street import Drive, Street

DRIVE = Drive(Street(100), speed_mps=8)
LAP_S = DRIVE.street.length_m / DRIVE.speed_mps
MARGIN_S = 10


def drive_on_the_bench():
    bench = Bench(recognizer_for(DRIVE.street), "camera.facing_deg = -90")
    bench.drive(DRIVE, LAP_S + 2 * MARGIN_S)
    return [(event.event_type, event.place.id, event.visit_id, event.time) for event in bench.log]


def drive_live():
    with tempfile.TemporaryDirectory() as name:
        enrol_street(DRIVE.street, catalogue := Path(name, "catalogue"))
        with Site(Path(name), catalogue, quiet=True) as site:
            site.start_hub()
            site.edge(
                camera={"source": "simulated", "facing_deg": -90},
                simulation={"shops": 100, "speed_mps": DRIVE.speed_mps},
            )
            site.observer.wait_for("/event", timeout_s=STARTING_S)
            time.sleep(LAP_S + 2 * MARGIN_S)
            events = site.observer.objects("/event")
    return [(event["event_type"], event["place"]["id"], event["visit_id"], event["time"]) for event in events]


def main():
    events = drive_live() if "--live" in sys.argv else drive_on_the_bench()
    left = {visit for kind, _, visit, _ in events if kind == "leave"}
    entries = [
        (datetime.fromisoformat(at).timestamp(), place, visit)
        for kind, place, visit, at in events
        if kind == "enter"
    ]
    # One whole lap, starting halfway between two visits.
    start_s = (entries[0][0] + entries[1][0]) / 2
    visits, false_visits = {}, []
    for time_s, place, visit in entries:
        if start_s <= time_s < start_s + LAP_S:
            if place in {shop.id for shop in DRIVE.street.shops_in_view(DRIVE.along_m(time_s))}:
                visits.setdefault(place, []).append(visit in left)
            else:
                false_visits.append(f"{place} at {DRIVE.street.shop_at(DRIVE.along_m(time_s)).id}")
    clean = sum(closed == [True] for closed in visits.values())
    print(f"{clean} of 50 enrolled shops had one enter and one leave; {len(false_visits)} false visits")
    print(*false_visits, sep="\n")
    return clean < 48 or bool(false_visits)


if __name__ == "__main__":
    sys.exit(main())
