import json
import platform
import re
import shutil

import numpy as np
import pytest

from tests.library import encode_frames
from tests.library.arm import qemu, run_on_arm
from tests.library.pictures import seen, sign


@pytest.mark.timeout(840)
@pytest.mark.skipif(platform.machine() != "x86_64", reason="compares x86 with an emulated ARM")
@pytest.mark.skipif(
    not (qemu() and shutil.which("mmdebstrap")), reason="needs qemu-user-static and mmdebstrap"
)
def test_a_cortex_a72_makes_the_same_payloads_with_neon(tmp_path):
    sizes = [(640, 480), (320, 240), (1920, 1080), (333, 777)]
    frames = [seen(sign(seed, size), 10) for seed, size in enumerate(sizes)]
    frames += [
        np.random.default_rng(0).integers(256, size=(480, 640), dtype=np.uint8),
        np.zeros((9, 9), np.uint8),
    ]
    np.savez(tmp_path / "frames.npz", *frames)
    arm = json.loads(run_on_arm(encode_frames.__file__, tmp_path / "frames.npz", numba_cache=tmp_path))
    assert arm["machine"] == "aarch64"
    assert arm["payloads"] == encode_frames.payloads(frames)
    assert re.search(r"\bumin\s+v\d+\.16b", arm["fast"]) and re.search(r"\bumax\s+v\d+\.16b", arm["fast"])
    assert re.search(r"\bcnt\s+v\d+\.16b", arm["hamming"])
