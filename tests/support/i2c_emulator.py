"""Runs a command with an emulated accelerometer on /dev/i2c-1, answering the kernel's own ioctls.

Usage: umockdev-wrapper /usr/bin/python3 i2c_emulator.py CHIP_JSON CONTROL_FILE COMMAND...
The control file holds the acceleration in g as a JSON list, or null for a chip that has lost power.
"""

import errno
import json
import os
import signal
import struct
import subprocess
import sys
from pathlib import Path

import gi

gi.require_version("UMockdev", "1.0")
from gi.repository import UMockdev  # noqa: E402

I2C_SLAVE, I2C_FUNCS, I2C_SMBUS = 0x703, 0x705, 0x720
BYTE_DATA = 2
BANK_SELECT = 0x7F


class Chip(UMockdev.IoctlBase):
    """It gives zeros until it has been woken, and starts in the wrong range."""

    def __init__(self, sheet, control):
        super().__init__()
        self.sheet, self.control = sheet, control
        self.selected = None
        self.written, self.bank = {}, 0

    def do_handle_ioctl(self, client):
        request, argument = client.get_request(), client.get_arg()
        if request == I2C_FUNCS:
            argument.resolve(0, 8).update(0, struct.pack("L", 0x0EFF0009))
        elif request == I2C_SLAVE:
            self.selected = struct.unpack("L", bytes(argument.retrieve()))[0]
        elif request != I2C_SMBUS:
            return False
        elif not self.transfer(argument.resolve(0, 16)):
            client.complete(-1, errno.EREMOTEIO)
            return True
        client.complete(0, 0)
        return True

    def transfer(self, call):
        acceleration = json.loads(self.control.read_text())
        if acceleration is None:
            self.written, self.bank = {}, 0
        if acceleration is None or self.selected != self.sheet["address"]:
            return False
        reading, register, kind = struct.unpack_from("BBI", bytes(call.retrieve()))
        data = call.resolve(8, 34)
        first = data.retrieve()[0]
        if not reading and register == BANK_SELECT:
            self.bank = first >> 4
        elif not reading:
            self.written[self.bank << 8 | register] = first
        elif kind == BYTE_DATA:
            data.update(0, self.read(register, 1, acceleration))
        else:
            data.update(1, self.read(register, first, acceleration))
        return True

    def read(self, register, count, acceleration):
        sheet = self.sheet
        memory = bytearray(300)
        memory[sheet["identity"][0]] = sheet["identity"][1]
        if self.has(sheet["awake"]):
            scale = sheet["counts_per_g"] / (1 if self.has(sheet["range_2g"]) else 8)
            struct.pack_into(
                sheet["layout"], memory, sheet["data"], *(round(g * scale) for g in acceleration)
            )
        advances = self.has(sheet["advance"]) if "advance" in sheet else True
        if sheet.get("advance_bit"):
            register, advances = register & 0x7F, register & 0x80
        if self.bank:
            return bytes(count)
        return bytes(memory[register + offset * bool(advances)] for offset in range(count))

    def has(self, bits):
        register, mask, value = bits
        return register in self.written and self.written[register] & mask == value


def main(sheet, control, *command):
    testbed = UMockdev.Testbed.new()
    testbed.add_from_string(
        "P: /devices/i2c-1\nN: i2c-1\nE: SUBSYSTEM=i2c-dev\nE: DEVNAME=/dev/i2c-1\nA: dev=89:1\n"
    )
    chip = Chip(json.loads(sheet), Path(control))
    testbed.attach_ioctl("/dev/i2c-1", chip)
    child = subprocess.Popen(command, env={**os.environ, "UMOCKDEV_DIR": testbed.get_root_dir()})
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    del testbed
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
