"""top1 on `buildings` when the camera is rolled by up to 45°: `python -m benchmarks.rolled_queries`.

Each query is drawn five times, and gravity is reported with an error of up to 5°.
"""

import random
import statistics

import cv2

import waysight
from benchmarks.papers.scoring import Enrolment
from benchmarks.sets import DATA_FOLDER, grey, load_set
from benchmarks.timing import print_header, print_row
from waysight.arrays import Grey
from waysight.frames import fit_frame

_MOST_ROLL_DEG, _MOST_ERROR_DEG, _DRAWS = 45, 5, 5


def rolled(frame: Grey, roll_deg: float) -> Grey:
    """The same frame size and focal length. What comes into view at the corners is filled with the edge."""
    height, width = frame.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), roll_deg, 1)
    return cv2.warpAffine(
        frame, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def main() -> None:
    buildings, chance = load_set(DATA_FOLDER, "buildings"), random.Random(0)
    recognizer = Enrolment(buildings, waysight.default_model()).whole
    frames = {query: fit_frame(grey(query.path)) for query in buildings.known_queries}

    def top1(most_roll_deg: float, has_gravity: bool) -> float:
        hits = []
        for query, frame in [*frames.items()] * _DRAWS:
            roll_deg = chance.uniform(-most_roll_deg, most_roll_deg)
            reported = roll_deg + chance.uniform(-_MOST_ERROR_DEG, _MOST_ERROR_DEG) if has_gravity else None
            payload = waysight.encode(rolled(frame, roll_deg), waysight.Capture(roll_deg=reported))
            hits.append(recognizer.recognize(payload).ranking[0].id in query.right)
        return 100 * statistics.mean(hits)

    print_header("Queries", "top1")
    print_row("Level", f"{top1(0, False):.1f}")
    print_row("Rolled, with gravity", f"{top1(_MOST_ROLL_DEG, True):.1f}")
    print_row("Rolled, with none", f"{top1(_MOST_ROLL_DEG, False):.1f}")


if __name__ == "__main__":
    main()
