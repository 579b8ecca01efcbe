"""Times the same work through each of blessim's interfaces, for a short run and for one ten times as long."""

import json
import os
import pty
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import blessim
from speed import fastest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "benches/speed"
BOARD = SOURCES / "boards.toml"


@dataclass(frozen=True)
class Work:
    name: str
    source: str
    sdcc: Sequence[str]
    # The simulated seconds of the short run.
    seconds: int
    family: str = "s51"
    has_board: bool = False
    is_sanitized: bool = False

    def flags(self) -> list[str]:
        return ["--board", str(BOARD)] * self.has_board + ["--sanitize"] * self.is_sanitized


ENDLESS = ["-DROUNDS=60000", "-DSECONDS=60000"]
LARGE = ["-DBLESSIM_PUTCHAR", *ENDLESS]
WORKS = [
    Work("A large program, 8051", "large/main.c", ["--model-large", "--stack-auto", *LARGE], 100),
    Work("A large program, Z80", "large/main.c", ["-mz80", "--data-loc", "0xc000", *LARGE], 50, "z80"),
    Work("Interrupts, 8051", "devices.c", ["-DINTERRUPTED", *ENDLESS], 50),
    Work("Interrupts, STM8", "stm8.c", ["-mstm8", *ENDLESS], 10, "stm8"),
    Work("Talking to parts", "boards.c", ["-DTALKS"], 20, has_board=True),
    Work("Sanitized, with interrupts", "devices.c", ["-DINTERRUPTED", *ENDLESS], 5, is_sanitized=True),
]


def command_line(program: str, work: Work, seconds: int) -> None:
    command = [program, work.family, "-q", *work.flags(), "-e", f"run for {seconds} s; quit", "fw.ihx"]
    subprocess.run(command, check=True, capture_output=True)


def repl(program: str, work: Work, seconds: int) -> None:
    terminal, device = pty.openpty()
    command = [program, work.family, *work.flags(), "fw.ihx"]
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device) as process:
        os.close(device)
        os.write(terminal, f"run for {seconds} s; quit\n".encode())
        # Reading fails when the program has closed the terminal.
        with suppress(OSError):
            while os.read(terminal, 4096):
                pass
    os.close(terminal)
    assert process.returncode == 0


def write_test(work: Work, seconds: int) -> None:
    settings = {"mcu": work.family, "image": "fw.ihx", "args": work.flags(), "baseline": "none", "limit": "1 h"}
    Path("blessim.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    Path("tests/work").mkdir(parents=True, exist_ok=True)
    Path("tests/work/test.cmd").write_text(f'test "it runs"\nrun for {seconds} s\nassert PC != 0\nend\n')


def suite(program: str, work: Work, seconds: int) -> None:
    write_test(work, seconds)
    subprocess.run([program, "test"], check=True, capture_output=True)


def adapter(program: str, work: Work, seconds: int) -> None:
    write_test(work, seconds)
    requests = {"initialize": {"adapterID": "blessim"}, "launch": {"test": "work"}, "configurationDone": {}}
    with subprocess.Popen([program, "dap"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdin and process.stdout
        for number, (command, arguments) in enumerate(requests.items(), 1):
            body = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments})
            process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        said = b""
        while b'"terminated"' not in said:
            more = process.stdout.read(4096)
            assert more and b'"success":false' not in more, said + more
            said += more
        assert b'"exitCode":0' in said, said


def module(_: str, work: Work, seconds: int) -> None:
    machine = blessim.Machine("fw.ihx", work.family, board=BOARD if work.has_board else None)
    assert machine.run_for(f"{seconds} s") == "time"


INTERFACES: dict[str, Callable[[str, Work, int], None]] = {
    "Command line": command_line,
    "REPL": repl,
    "Suite": suite,
    "Debug adapter": adapter,
    "Python": module,
}


def times(interface: Callable[[str, Work, int], None], program: str, work: Work) -> str:
    if work.is_sanitized and interface is module:
        return "no sanitizers"
    short, long = (fastest(partial(interface, program, work, work.seconds * n)) for n in (1, 10))
    return f"{short * 1000:.0f}; {long * 1000:.0f}"


def main(program: str) -> None:
    print("| Milliseconds: short; long |", " | ".join(INTERFACES), "|\n|---|" + "--:|" * len(INTERFACES))
    for work in WORKS:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            sdcc = ["sdcc", "--debug", f"-I{ROOT}/sim-driver/include", *work.sdcc, str(SOURCES / work.source)]
            subprocess.run([*sdcc, "-o", "fw.ihx"], check=True)
            print(f"| {work.name} |", " | ".join(times(it, program, work) for it in INTERFACES.values()), "|")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
