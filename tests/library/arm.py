"""An arm64 Python with this environment's numpy, OpenCV and numba, under qemu."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

CACHE = Path.home() / ".cache" / "waysight-tests"
CHECKOUT = Path(__file__).parents[2]
_PACKAGES = ("cachetools", "msgspec", "numba", "numpy", "opencv-python-headless")
_PLATFORMS = ("manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64")
_DEBIAN_PYTHON = {(3, 11): "bookworm", (3, 13): "trixie"}


def qemu():
    return shutil.which("qemu-aarch64-static") or shutil.which("qemu-aarch64")


def _arm_root():
    release = _DEBIAN_PYTHON.get(sys.version_info[:2], "trixie")
    python = next(f"{major}.{minor}" for (major, minor), name in _DEBIAN_PYTHON.items() if name == release)
    wanted = [f"{name}=={version(name)}" for name in _PACKAGES]
    root = CACHE / f"arm64-{release}-{hashlib.sha256(str(wanted).encode()).hexdigest()[:8]}"
    if not root.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch, "root")
            include = f"--include=python{python},libstdc++6,zlib1g,libgomp1"
            extract = ["--quiet", "--mode=chrootless", "--variant=extract", "--architectures=arm64"]
            subprocess.run(["mmdebstrap", *extract, include, release, draft], check=True)
            target = ["--target", draft / "site", "--python-version", python, "--only-binary=:all:"]
            target += [f"--platform={platform}" for platform in _PLATFORMS]
            subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *target, *wanted], check=True)
            draft.rename(root)
    return root, python


def run_on_arm(script, *arguments, numba_cache):
    """As a Cortex-A72, the Pi 4's processor. Returns what the script printed."""
    root, python = _arm_root()
    environment = {
        "PYTHONPATH": f"{root / 'site'}:{CHECKOUT / 'shared'}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "NUMBA_CPU_NAME": "cortex-a72",
        "NUMBA_CACHE_DIR": str(numba_cache),
    }
    command = [qemu(), "-cpu", "cortex-a72", "-L", root, root / f"usr/bin/python{python}", script, *arguments]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
