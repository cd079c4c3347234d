"""The package as users get it: outside the checkout, from wheels alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.mark.system
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_demo_passes(tmp_path, origin):
    source = f"git+file://localhost{CHECKOUT}"  # pip 23 wants a host
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT)
        source = next(tmp_path.glob("*.whl")).as_uri()
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    scripts = tmp_path / "venv" / "bin"
    no_compiler = {**os.environ, "CC": shutil.which("false"), "CXX": shutil.which("false")}
    run(scripts / "pip", "install", "--quiet", f"waysight[hub,edge] @ {source}", env=no_compiler)
    run(scripts / "waysight-hub", "demo", "--once", cwd=tmp_path)
