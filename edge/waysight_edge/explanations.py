"""Why nothing was recognised, for a person on a pavement."""

from waysight.results import Reason

_BUSY = "The hub is busy. Try again in a moment."
_EXPLANATIONS: dict[str, str] = {
    Reason.LOOK_ALIKE: "Two places look alike from here. Take in more of the front, or wait for a better fix.",
    Reason.WEAK_EVIDENCE: "No enrolled place looks enough like this. Face it squarely, or enrol it if it is new.",
    Reason.NOTHING_NEARBY: "No place is enrolled near this position. Enrol it, or check its pin on the map.",
    Reason.EMPTY_CATALOGUE: "No place has been enrolled yet.",
    Reason.MARKED_WRONG: "This view once matched a place, and the operator marked that as wrong.",
    Reason.DARK_FRAME: "The picture is black. Uncover the lens, or find more light.",
    Reason.BLANK_FRAME: "The picture shows no detail. Uncover the lens, or aim at the front or its sign.",
    Reason.BLURRED_FRAME: "The picture is blurred. Hold still, and wipe the lens.",
    Reason.UNKNOWN_MODEL: "The hub uses another model, which this device has not fetched yet.",
    Reason.RATE_LIMITED: _BUSY,
    Reason.OVERLOADED: _BUSY,
    Reason.INDEXING: "The hub is still indexing its photos. Try again in a moment.",
    Reason.NO_ANSWER: "No answer came from the hub. The signal may be weak.",
    # A state's reasons.
    "hub_offline": "The hub is out of reach. You can still enrol places and record.",
    "camera_fault": "The camera is not working. Check its cable.",
    "paused": "The operator has paused this device, so its camera is off.",
    "budget_spent": "Today's data is spent. You can still enrol places and record.",
    "pack_loading": "This device is still indexing its pack. Try again in a moment.",
    "pack_fault": "This device's pack cannot be read, and it has no hub.",
    "stopped": "The device has stopped.",
}


def explain_reason(reason: str) -> str:
    return _EXPLANATIONS.get(reason, f"The query could not be used ({reason}). Run `waysight-edge doctor`.")
