"""What differs between a vehicle, a kiosk and a camera in the hand."""

from dataclasses import dataclass
from enum import StrEnum

from waysight.query import Steering


class ProfileName(StrEnum):
    VEHICLE = "vehicle"
    KIOSK = "kiosk"
    HANDHELD = "handheld"


@dataclass(frozen=True, kw_only=True)
class Profile:
    stationary: bool = False
    """It never moves: it learns its background, and expects no GPS or accelerometer."""
    on_wheels: bool = False
    """Its course gives the heading, its tilt changes slowly, and it asks little while standing."""
    steering: Steering = Steering.BOTH
    shutter_us: int = 0
    """0 leaves it automatic."""
    focus_m: float = 0
    """0 is continuous autofocus."""
    resting_s: float = 0.5
    """Between looks at a scene that stands still."""
    leave_after_s: float


PROFILES = {
    ProfileName.VEHICLE: Profile(
        on_wheels=True, steering=Steering.GRAVITY, shutter_us=2000, focus_m=10, resting_s=1, leave_after_s=3
    ),
    ProfileName.KIOSK: Profile(stationary=True, leave_after_s=2),
    ProfileName.HANDHELD: Profile(leave_after_s=3),
}
