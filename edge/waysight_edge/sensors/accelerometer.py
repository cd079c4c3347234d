"""Accelerometers on I2C, through smbus2. Each is set to ±2 g."""

import logging
import struct
import time
from dataclasses import dataclass, replace

from smbus2 import SMBus

from waysight_edge.sensors.base import SensorError, Vector
from waysight_edge.settings import AccelerometerSection

log = logging.getLogger(__name__)

_WAKING_S = 0.1


@dataclass(frozen=True, kw_only=True)
class Chip:
    names: dict[int, str]
    """By the value of the identity register."""
    addresses: tuple[int, int]
    identity_register: int
    setup: tuple[tuple[int, int], ...]
    """Registers and their values, in order."""
    data_register: int
    layout: str
    counts_per_g: int


_MPU = Chip(
    names={0x68: "MPU-6050", 0x70: "MPU-6500", 0x71: "MPU-9250", 0x73: "MPU-9255"},
    addresses=(0x68, 0x69),
    identity_register=0x75,
    # Wake; range; a 20 Hz low-pass against aliased vibration (0x1A on the 6050, 0x1D on the others).
    setup=((0x6B, 0x01), (0x1C, 0x00), (0x1A, 0x04), (0x1D, 0x04)),
    data_register=0x3B,
    layout=">3h",
    counts_per_g=16384,
)
_MPU_LOOKALIKE = replace(_MPU, names={code: f"MPU look-alike {code:#x}" for code in (0x72, 0x74, 0x75, 0x98)})
CHIPS = (
    _MPU,
    Chip(
        names={0xEA: "ICM-20948"},
        addresses=(0x69, 0x68),
        identity_register=0x00,
        # Wake in bank 0; range and a 24 Hz low-pass in bank 2; back to bank 0.
        setup=((0x7F, 0x00), (0x06, 0x01), (0x7F, 0x20), (0x14, 0x21), (0x7F, 0x00)),
        data_register=0x2D,
        layout=">3h",
        counts_per_g=16384,
    ),
    Chip(
        names={0x33: "LIS3DH"},
        addresses=(0x18, 0x19),
        identity_register=0x0F,
        setup=((0x20, 0x57), (0x23, 0x88)),
        data_register=0x28 | 0x80,  # the top bit makes the address advance
        layout="<3h",
        counts_per_g=16380,
    ),
    Chip(
        names={0xE5: "ADXL345"},
        addresses=(0x53, 0x1D),
        identity_register=0x00,
        setup=((0x31, 0x08), (0x2D, 0x08)),
        data_register=0x32,
        layout="<3h",
        counts_per_g=256,
    ),
    Chip(
        names={0x69: "LSM6DS3", 0x6A: "LSM6DS3TR-C", 0x6B: "LSM6DSR", 0x6C: "LSM6DSOX"},
        addresses=(0x6A, 0x6B),
        identity_register=0x0F,
        setup=((0x12, 0x44), (0x10, 0x40)),
        data_register=0x28,
        layout="<3h",
        counts_per_g=16393,
    ),
    _MPU_LOOKALIKE,
)


class I2cAccelerometer:
    def __init__(self, settings: AccelerometerSection) -> None:
        device = f"/dev/i2c-{settings.bus}"
        try:
            self._bus = SMBus(device)
        except OSError as error:
            raise SensorError(
                f"cannot open {device} ({error.strerror}); enable I2C with `raspi-config nonint do_i2c 0` "
                'and be in the group i2c, or set accelerometer.source = "none"'
            ) from error
        try:
            self._chip, self._address, self.name = self._detect(settings.address, device)
            for register, value in self._chip.setup:
                self._bus.write_byte_data(self._address, register, value)
                time.sleep(_WAKING_S / len(self._chip.setup))
        except (OSError, SensorError) as error:
            self.close()
            raise error if isinstance(error, SensorError) else _bus_error(error) from None
        if self._chip is _MPU_LOOKALIKE:
            log.warning("found an %s; `waysight-edge doctor` checks that it reads 1 g", self.name)

    def _detect(self, only_address: int | None, device: str) -> tuple[Chip, int, str]:
        """Nothing is written to a chip before it is known: a real-time clock also lives at 0x68."""
        for chip in CHIPS:
            for address in [only_address] if only_address else chip.addresses:
                try:
                    identity = self._bus.read_byte_data(address, chip.identity_register)
                except OSError:
                    continue
                if identity in chip.names:
                    return chip, address, chip.names[identity]
        raise SensorError(
            f"no known accelerometer answers on {device}; check its wiring with `i2cdetect`, "
            'or set accelerometer.source = "none"'
        )

    def read(self) -> Vector:
        chip = self._chip
        try:
            block = self._bus.read_i2c_block_data(self._address, chip.data_register, 6)
        except OSError as error:
            raise _bus_error(error) from error
        if not any(block):
            raise SensorError(
                "the accelerometer has gone to sleep, as after a dip in power; check its supply"
            )
        x, y, z = struct.unpack(chip.layout, bytes(block))
        return x / chip.counts_per_g, y / chip.counts_per_g, z / chip.counts_per_g

    def close(self) -> None:
        self._bus.close()


def _bus_error(error: OSError) -> SensorError:
    return SensorError(f"the accelerometer does not answer ({error.strerror}); check its wiring")
