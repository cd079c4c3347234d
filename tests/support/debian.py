"""Clean Debian root filesystems, built once and cached."""

import fcntl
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
    CACHE.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another run may be building it
        if not root.is_dir():
            shutil.rmtree(partial := root.with_suffix(".partial"), ignore_errors=True)
            command = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={include}", release, partial]
            subprocess.run(["unshare", "--mount", *command], check=True)
            partial.rename(root)
    return root
