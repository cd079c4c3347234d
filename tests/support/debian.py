"""Clean Debian root filesystems, built once and cached."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CACHE = Path.home() / ".cache" / "waysight-tests"
BOOTABLE = ("systemd", "systemd-sysv", "dbus", "udev")


def debian_root(release, packages=BOOTABLE):
    """The cached root, which tests must not change."""
    if os.geteuid() != 0:
        pytest.skip("building and booting a Debian root needs root")
    include = ",".join(packages)
    root = CACHE / f"{release}-{hashlib.sha256(include.encode()).hexdigest()[:8]}"
    if not root.is_dir():
        partial = root.with_suffix(f".{os.getpid()}")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            command = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={include}", release, partial]
            subprocess.run(["unshare", "--mount", *command], check=True)
            partial.rename(root)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return root
