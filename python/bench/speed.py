"""Times the module: calls of a small function, and a long run beside the same run from the command line."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import blessim

CALLS = 200_000
LONG_RUN = "20000 s"


def fastest(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def main(image: Path) -> None:
    subprocess.run(["sdcc", "--debug", Path(__file__).parents[1] / "tests/firmware.c", "-o", image], check=True)
    m = blessim.Machine(image, chip="8052")
    seconds = fastest(lambda: [m.call("twice", n & 0xFFF) for n in range(CALLS)])
    print(f"calls a second: {CALLS / seconds:,.0f}")
    ours = fastest(lambda: blessim.Machine(image, chip="8052").run_for(LONG_RUN))
    command = [sys.argv[1], "s51", "-q", "-e", f"step {LONG_RUN}; quit", str(image)]
    theirs = fastest(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"a long run: {ours:.2f} s, and {theirs:.2f} s from the command line")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "firmware.ihx")
