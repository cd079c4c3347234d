import json
import math
import subprocess
import sys
import time
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.i2c import SHEETS, EmulatedChip
from tests.support.motion import TILTS, roll_errors_deg
from tests.support.network import wait_until
from waysight.geo import Fix
from waysight_edge.sensors.accelerometer import I2cAccelerometer
from waysight_edge.sensors.base import Locator, Motion, SensorError
from waysight_edge.sensors.calibration import ALIGNED, Calibration
from waysight_edge.sensors.gravity import QuickRollFilter, SteadyRollFilter, without_manoeuvre
from waysight_edge.sensors.roll_tracker import RollTracker
from waysight_edge.settings import AccelerometerSection
from waysight_edge.settings_file import parse_settings

READ_ONCE = """
import json
from waysight_edge.sensors.accelerometer import I2cAccelerometer
from waysight_edge.settings import AccelerometerSection
chip = I2cAccelerometer(AccelerometerSection())
print(json.dumps([chip.name, chip.read()]))
"""


def read_once(chip):
    return subprocess.run([*chip.wrapper, sys.executable, "-c", READ_ONCE], capture_output=True, text=True)


def rolled(degrees):
    return math.sin(math.radians(degrees)), math.cos(math.radians(degrees)), 0.0


def run_filter(roll_filter, gravity_at, duration_s):
    return [roll_filter.update(tick / 100, gravity_at(tick / 100)) for tick in range(round(duration_s * 100))]


@pytest.mark.parametrize("name", SHEETS)
def test_each_chip_is_detected_woken_and_read(tmp_path, name):
    outcome = read_once(EmulatedChip(tmp_path, SHEETS[name], [0.25, -0.5, 0.83]))
    assert outcome.returncode == 0, outcome.stderr
    assert json.loads(outcome.stdout) == [name, pytest.approx([0.25, -0.5, 0.83], abs=0.005)]


def test_a_stranger_at_an_accelerometers_address_is_refused(tmp_path):
    clock_chip = SHEETS["MPU-6050"] | {"identity": (0x00, 0x59)}
    assert "no known accelerometer" in read_once(EmulatedChip(tmp_path, clock_chip, [0, 0, 1])).stderr


def test_a_missing_bus_names_the_remedy():
    with pytest.raises(SensorError, match="raspi-config"):
        I2cAccelerometer(AccelerometerSection(bus=254))


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.floats(30, 120), st.floats(-170, 170))
def test_calibration_recovers_any_mounting(rotation, tip_deg, roll_deg):
    chip_from_camera = cv2.Rodrigues(np.array(rotation))[0]

    def reading(gravity):
        return tuple(-chip_from_camera @ gravity)

    tip = math.radians(tip_deg)
    calibration = Calibration.from_poses(reading((0, 1, 0)), reading((0, math.cos(tip), math.sin(tip))))
    assert calibration.gravity(reading(rolled(roll_deg))) == pytest.approx(rolled(roll_deg), abs=1e-6)


def test_calibration_refuses_two_poses_that_are_alike():
    with pytest.raises(SensorError, match="tip it by"):
        Calibration.from_poses((0, 0, 1), (0, 0.1, 1))


def test_the_calibrate_command_guides_through_both_poses(tmp_path):
    chip = EmulatedChip(tmp_path, SHEETS["LIS3DH"], [0, 0, 1])
    config = tmp_path / "edge.toml"
    config.write_text(f'id = "a"\nbroker.url = "mqtt://127.0.0.1"\nstorage.state_dir = "{tmp_path}"')
    command = [*chip.wrapper, sys.executable, "-m", "waysight_edge", "calibrate", "--config", config]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for prompt, acceleration in [(b"horizon", [0, 0, 1]), (b"floor", [-1, 0, 0])]:
            shown = b""
            while prompt not in shown:
                shown += (chunk := process.stdout.read(1000))
                assert chunk
            chip.feel(acceleration)
            process.stdin.write(b"\n")
        process.communicate()
    assert process.returncode == 0
    axes = Calibration.load(tmp_path).camera_from_chip
    assert np.allclose(axes, [(0, -1, 0), (0, 0, -1), (1, 0, 0)])


def test_a_service_that_awaits_calibration_leaves_the_chip_alone_and_then_uses_it(tmp_path):
    open_chip = Mock(return_value=Mock(read=lambda: (0, -1, 0)))
    settings = parse_settings('id = "a"\nbroker.url = "mqtt://hub"')
    with RollTracker(open_chip, lambda: Calibration.load(tmp_path), Locator(), settings) as tracker:
        wait_until(lambda: "not calibrated" in (tracker.problem or ""))
        (tmp_path / "calibration.json").write_bytes(b"\xff")
        wait_until(lambda: "unusable" in tracker.problem)
        ALIGNED.save(tmp_path)
        wait_until(lambda: tracker.history.roll_at(time.monotonic()) == 0)
    assert open_chip.call_count == 1


@pytest.mark.parametrize("tilt", list(TILTS)[:5])
def test_roll_in_a_real_car_is_within_a_degree(shared_data, tilt):
    raw_deg, filtered_deg = roll_errors_deg(shared_data / "files" / "drive" / "motion.csv", TILTS[tilt])
    assert raw_deg > 4
    assert filtered_deg < 1


def test_a_hand_turning_30_degrees_is_followed_within_half_a_second():
    rolls = run_filter(QuickRollFilter(), lambda time_s: rolled(30 if time_s >= 1 else 0), 1.5)
    assert rolls[99] == pytest.approx(0)
    assert rolls[-1] == pytest.approx(30, abs=0.5)


def test_a_hard_corner_is_not_taken_for_a_tilt():
    rolls = run_filter(SteadyRollFilter(), lambda time_s: (0.4 * (20 < time_s < 25), 1, 0), 30)
    assert max(map(abs, rolls)) < 1


def test_a_tilt_that_lasts_is_believed():
    rolls = run_filter(SteadyRollFilter(), lambda time_s: rolled(25 if time_s > 20 else 0), 30)
    assert rolls[-1] == pytest.approx(25, abs=0.5)


@pytest.mark.parametrize(("facing_deg", "felt_across_g"), [(0, -0.2), (90, -0.3), (-90, 0.3)])
def test_braking_into_a_right_turn_is_subtracted(facing_deg, felt_across_g):
    motion = Motion(Fix(0, 0), forward_mps2=-0.3 * 9.81, rightward_mps2=0.2 * 9.81)
    assert without_manoeuvre((felt_across_g, 1, 0), motion, facing_deg)[0] == pytest.approx(0, abs=0.001)


@pytest.mark.parametrize("kind", [QuickRollFilter, SteadyRollFilter])
def test_a_camera_looking_at_the_floor_has_no_roll(kind):
    assert kind().update(0, (0.02, 0.01, 1)) is None
