import re
import subprocess
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"
UNITS = ["waysight-edge.service", "waysight-hub.service"]


def analyze(*arguments):
    outcome = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr


@pytest.mark.parametrize("name", UNITS)
def test_the_unit_verifies(tmp_path, name):
    # The check wants the program to exist, and it is not installed here.
    (tmp_path / name).write_text(re.sub(r"/opt/waysight/\S+", "/bin/true", (DEPLOY / name).read_text()))
    analyze("verify", "--recursive-errors=no", tmp_path / name)


@pytest.mark.parametrize("name", UNITS)
def test_the_unit_is_rated_3_or_better(name):
    analyze("security", "--offline=true", "--threshold=30", DEPLOY / name)
