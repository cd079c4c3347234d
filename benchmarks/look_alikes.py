"""How often a shop that was never enrolled is taken for one that was: `python -m benchmarks.look_alikes`.

The generated shops are hard in one way: they share four typefaces, a layout and often a word of their names.
"""

import random

import waysight
from tests.support.bench import recognizer_for
from waysight import Capture
from waysight_io.street import Drive, Street

_STREETS, _FRAMES_A_STREET = range(101, 141), 200


def wrong_frames(street: Street) -> int:
    recognizer, drive, chance = recognizer_for(street), Drive(street), random.Random(street.seed)
    asked = wrong = 0
    while asked < _FRAMES_A_STREET:
        time_s = chance.uniform(0, 1e6)
        if not street.shop_at(along_m := drive.along_m(time_s)).enrolled:
            capture = Capture(fix=drive.fix(time_s), roll_deg=drive.roll_deg(time_s))
            place = recognizer.recognize(waysight.encode(drive.frame(time_s), capture)).place
            asked += 1
            wrong += bool(place and place.id not in {shop.id for shop in street.shops_in_view(along_m)})
    return wrong


if __name__ == "__main__":
    counts = [wrong_frames(Street(seed=seed)) for seed in _STREETS]
    print(
        f"{sum(counts) / len(counts) / _FRAMES_A_STREET:.2%} of frames of strangers were matched, on "
        f"{len(counts)} streets; {max(counts) / _FRAMES_A_STREET:.1%} on the worst"
    )
