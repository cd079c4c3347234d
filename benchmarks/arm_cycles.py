"""Each hot kernel's main loop as numba compiles it for a Cortex-A72, and llvm-mca's estimate of its cycles.

    python -m benchmarks.arm_cycles [--listings FOLDER]

The compiler runs under qemu. llvm-mca assumes that every load hits the cache and every branch is foreseen.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from benchmarks.timing import print_header, print_row
from tests.library.arm import run_on_arm

_CORES = ("cortex-a53", "cortex-a72", "neoverse-n1")
"""LLVM has no timings for the Cortex-A76 but those of the N1, the same core as built for servers."""
_ITERATIONS = 100
# The kernel, an instruction that marks its main loop, and what one turn of that loop does.
_LOOPS = [
    ("orb.pyramid.build_pyramid", "tbl", "24 pixels"),
    ("orb.fast.score_corners", "umin", "16 pixels"),
    ("orb.fast.find_corners", "cmhi", "16 pixels"),
    ("orb.patches._sample", "smin", "8 samples"),
    ("orb.patches._sum_boxes", "smax", "8 cells"),
    ("orb.binary_tests.filter_responses", "mla", "64 products"),
    ("orb.binary_tests.run_tests", "mla", "128 products"),
    ("vocabulary._descend", "cnt", "32 distances"),
    ("signature.inverted_file._scan", "cnt", "32 postings"),
    ("signature.matching.match_freely", "cnt", "32 distances"),
]
_LISTER = """
import json, pkgutil, sys, waysight
waysight.compile_kernels()
kernels = {name: pkgutil.resolve_name("waysight." + name) for name in sys.argv[1:]}
print(json.dumps({name: "".join(kernel.inspect_asm().values()) for name, kernel in kernels.items()}))
"""


def compile_for_arm() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as cache:
        return json.loads(run_on_arm("-c", _LISTER, *(name for name, *_ in _LOOPS), numba_cache=cache))


def main_loop(listing: str, mark: str) -> list[str]:
    """The shortest run from a label to a branch back to it that holds the marking vector instruction."""
    lines = [line.strip() for line in listing.splitlines()]
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    loops = [
        lines[labels[target] : at + 1]
        for at, line in enumerate(lines)
        if labels.get(target := line.rpartition(" ")[2].rpartition("\t")[2], at) < at
    ]
    marked = [loop for loop in loops if any(re.match(rf"{mark}\s+v", line) for line in loop)]
    return [line for line in min(marked, key=len) if re.match(r"[a-z]", line)]


def cycles(loop: list[str], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={_ITERATIONS}"]
    report = subprocess.run(command, input="\n".join(loop), text=True, capture_output=True, check=True).stdout
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / _ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--listings", type=Path, help="write each kernel's assembly here")
    options = parser.parse_args()
    listings = compile_for_arm()
    if options.listings:
        options.listings.mkdir(parents=True, exist_ok=True)
        for name, listing in listings.items():
            (options.listings / f"{name}.s").write_text(listing)
    print_header("Kernel", "A turn", "Instructions", "Of them NEON", "Stack accesses", "A53", "A72", "A76")
    for name, mark, turn in _LOOPS:
        loop = main_loop(listings[name], mark)
        vector = sum(bool(re.search(r"\b[vq]\d+", line)) for line in loop)
        spills = sum(bool(re.search(r"\[(sp|x29)\b", line)) for line in loop)
        estimates = (f"{cycles(loop, core):.0f}" for core in _CORES)
        print_row(f"`{name.rpartition('.')[2]}`", turn, len(loop), vector, spills, *estimates)


if __name__ == "__main__":
    main()
