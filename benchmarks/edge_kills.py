"""100 random SIGKILLs of edge, hub and broker during a drive: `python -m benchmarks.edge_kills`.

Whenever the edge is dead, its spool is read and topped up, so that it is usually killed mid-drain.
Every query ever seen in the spool must end up in the hub's sightings, once.
"""

import logging
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import waysight
from tests.support.site import Site
from waysight.query import Capture, with_capture
from waysight_edge.delivery.spool import Entry, Spool
from waysight_hub.demo import enrol_street
from waysight_io.street import Street

KILLS = 100
TOP_UP = 60


def spooled_ids(folder, additions=()):
    spool = Spool(folder, 10**9)
    for entry in additions:
        spool.add(entry)
    spool.flush()
    assert spool.problem is None, spool.problem
    ids = {entry.query_id for entry in iter(lambda: spool.take(busy=()), None)}
    spool.close()
    return ids


def run(site, payload):
    chance, kills, spooled, added = random.Random(1), Counter(), set(), 0
    site.start_hub()
    edge = site.edge(simulation={"speed_mps": 6})
    victims = {"edge": edge, "hub": site.hub, "broker": site.broker}
    for _ in range(KILLS):
        time.sleep(chance.uniform(0.2, 5))
        name = chance.choice(list(victims))
        victims[name].kill()
        kills[name] += 1
        if name == "edge":
            captures = [Capture() for _ in range(TOP_UP)]
            additions = [Entry(new.query_id, "", 0, with_capture(payload, new)) for new in captures]
            spooled |= spooled_ids(site.folder / "van", additions)
            added += TOP_UP
        time.sleep(chance.uniform(0, 1))
        victims[name].start()

    edge.kill()
    spooled |= spooled_ids(site.folder / "van")
    site.observer.messages.clear()
    last = site.edge()
    site.observer.wait_for("/state", lambda state: state["place"], 120)
    site.observer.wait_for("/health", lambda health: health["spooled"] == 0, 600)
    last.stop()
    recorded = Counter(row["query_id"] for row in site.sightings())
    lost, twice = spooled - recorded.keys(), sum(count > 1 for count in recorded.values())
    print(f"kills: {dict(kills)}")
    print(f"{len(spooled)} queries seen in the spool ({len(spooled) - added} from the drive itself)")
    print(f"{recorded.total()} recorded in all; {len(lost)} lost; {twice} recorded twice")
    return bool(lost or twice)


def main():
    logging.disable(logging.WARNING)  # the observer would remark on each death of the broker
    street = Street()
    with tempfile.TemporaryDirectory() as name:
        enrol_street(street, catalogue := Path(name, "catalogue"))
        with Site(Path(name), catalogue, quiet=True) as site:
            return run(site, waysight.encode(street.reference_photo(street.shops[2])))


if __name__ == "__main__":
    sys.exit(main())
