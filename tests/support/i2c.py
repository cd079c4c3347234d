"""The register maps of the emulated accelerometers. Conditions are (register, mask, value)."""

import json
from pathlib import Path

_MPU = {
    "address": 0x68,
    "awake": (0x6B, 0x40, 0),
    "range_2g": (0x1C, 0x18, 0),
    "data": 0x3B,
    "layout": ">3h",
    "counts_per_g": 16384,
}
_LSM6 = {
    "address": 0x6A,
    "awake": (0x10, 0xF0, 0x40),
    "range_2g": (0x10, 0x0C, 0),
    "advance": (0x12, 0x04, 0x04),
    "data": 0x28,
    "layout": "<3h",
    "counts_per_g": 16393,
}
SHEETS = {
    "MPU-6050": _MPU | {"identity": (0x75, 0x68)},
    "MPU-6500": _MPU | {"identity": (0x75, 0x70), "address": 0x69},
    "MPU-9250": _MPU | {"identity": (0x75, 0x71)},
    "MPU-9255": _MPU | {"identity": (0x75, 0x73)},
    "MPU look-alike 0x98": _MPU | {"identity": (0x75, 0x98)},
    "ICM-20948": _MPU
    | {
        "identity": (0x00, 0xEA),
        "address": 0x69,
        "awake": (0x06, 0x40, 0),
        "range_2g": (0x214, 0x06, 0),
        "data": 0x2D,
    },
    "LIS3DH": {
        "address": 0x18,
        "identity": (0x0F, 0x33),
        "awake": (0x20, 0x0F, 0x07),
        "range_2g": (0x23, 0x30, 0),
        "advance_bit": True,
        "data": 0x28,
        "layout": "<3h",
        "counts_per_g": 16380,
    },
    "ADXL345": {
        "address": 0x53,
        "identity": (0x00, 0xE5),
        "awake": (0x2D, 0x08, 0x08),
        "range_2g": (0x31, 0x07, 0),
        "data": 0x32,
        "layout": "<3h",
        "counts_per_g": 256,
    },
    "LSM6DS3": _LSM6 | {"identity": (0x0F, 0x69)},
    "LSM6DS3TR-C": _LSM6 | {"identity": (0x0F, 0x6A), "address": 0x6B},
    "LSM6DSR": _LSM6 | {"identity": (0x0F, 0x6B)},
    "LSM6DSOX": _LSM6 | {"identity": (0x0F, 0x6C)},
}


class EmulatedChip:
    """Put `wrapper` before a command to give it the chip."""

    def __init__(self, folder, sheet, acceleration):
        self._control = folder / "acceleration.json"
        emulator = Path(__file__).with_name("i2c_emulator.py")
        self.wrapper = [
            "umockdev-wrapper",
            "/usr/bin/python3",
            "-I",
            emulator,
            json.dumps(sheet),
            self._control,
        ]
        self.feel(acceleration)

    def feel(self, acceleration):
        """None cuts the chip's power."""
        partial = self._control.with_suffix(".partial")
        partial.write_text(json.dumps(acceleration))
        partial.replace(self._control)
