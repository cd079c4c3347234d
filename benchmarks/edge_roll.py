"""Roll error on a recorded drive: `python -m benchmarks.edge_roll MOTION.csv`."""

import sys

from tests.support.motion import TILTS, roll_errors_deg


def main(path):
    def report(label, tilt, **options):
        raw, filtered = roll_errors_deg(path, TILTS[tilt], **options)
        print(f"{label:<52}{raw:6.2f}{filtered:10.2f}")

    print(f"{'95th percentile, degrees':<52}{'raw':>6}{'filtered':>10}")
    for tilt in TILTS:
        report(f"forward camera, tilt: {tilt}", tilt)
    report("sideways camera, no GPS", "none", sideways=True)
    report("sideways camera, speed from GPS", "none", sideways=True, with_gps=True)


if __name__ == "__main__":
    main(sys.argv[1])
