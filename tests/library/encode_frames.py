"""Print, as JSON, the payloads of the frames in a file, and the assembly of two kernels."""

import json
import platform
import sys

import numpy as np

import waysight


def payloads(frames):
    capture = {"query_id": "0123456789ab-1", "time_s": 1e9, "fix": waysight.Fix(44.64, 10.92, 9)}
    return [
        waysight.encode(frame, waysight.Capture(roll_deg=roll_deg, **capture)).hex()
        for frame in frames
        for roll_deg in (None, 17.3)
    ]


if __name__ == "__main__":
    from waysight.orb.fast import find_corners
    from waysight.vocabulary import _descend

    encoded = payloads(np.load(sys.argv[1]).values())
    listings = {
        name: "".join(k.inspect_asm().values()) for name, k in [("fast", find_corners), ("hamming", _descend)]
    }
    print(json.dumps({"machine": platform.machine(), "payloads": encoded, **listings}))
