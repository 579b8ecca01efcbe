"""The module and the program, as the wheel installs them."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import blessim
import pytest

SOURCE = Path(__file__).with_name("firmware.c")
PROGRAM = Path(sys.executable).with_name("blessim")
PORTS = {"8052": "-mmcs51", "z80": "-mz80", "stm8": "-mstm8"}


def line(comment: str) -> int:
    return next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {comment} */" in text)


@pytest.fixture(scope="session", params=PORTS)
def built(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> tuple[Path, str]:
    image = tmp_path_factory.mktemp("build") / "firmware.ihx"
    subprocess.run(["sdcc", PORTS[request.param], "--debug", SOURCE, "-o", image], check=True)
    return image, request.param


@pytest.fixture
def m(built: tuple[Path, str]) -> blessim.Machine:
    return blessim.Machine(*built, coverage=True)


def test_values_are_pythons_own(m: blessim.Machine) -> None:
    assert m["origin"] == {"x": -5, "seen": True, "tags": b"\1\2", "steps": [-1, 1]}
    assert (m["gain"], m["nothing"], m["chosen"][0]["x"]) == (1.5, None, -5)
    m["origin"] = {"x": 7, "tags": b"\3\4", "steps": (5, -6)}
    m["nothing"] = m["chosen"]
    assert m["*nothing"] == {"x": 7, "seen": False, "tags": b"\3\4", "steps": [5, -6]}
    assert m["nothing"] == m["&origin"] == int(m["chosen"])


def test_mistakes_are_exceptions(m: blessim.Machine) -> None:
    with pytest.raises(blessim.Error, match="did you mean `origin`"):
        m["orign"]
    with pytest.raises(blessim.Error, match="argument 1: .*does not fit"):
        m.call("twice", 70000)
    with pytest.raises(TypeError):
        m.call("twice", object())  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="not a time"):
        m.run_for("soon")
    endless: list[object] = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nest"):
        m["origin"] = endless  # type: ignore[assignment]
    with pytest.raises(blessim.Error, match="outside"):
        m.read("rom", 1 << 30, 1)
    assert m.call("twice", -21) == -42


def test_a_bytearray_gets_the_changes(m: blessim.Machine) -> None:
    data = bytearray(b"abc")
    assert m.call("reverse", data, 3) is None
    assert data == b"cba"


def test_a_stub_can_use_the_machine_and_raise(m: blessim.Machine) -> None:
    def receive(into: blessim.Pointer, most: int) -> int:
        into.write(bytes([10, 20, m.call("twice", most)]))
        return 3

    m.stub("receive", returns=receive)
    assert (m.call("sum_received"), m.calls("receive")) == (38, 1)
    m.stub("receive", returns=lambda into, most: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        m.call("sum_received")
    m.stub("receive", returns=[1, 2])
    assert [m.call("sum_received") for _ in range(3)] == [10, 30, 30]
    m.unstub("receive")
    assert m.call("sum_received") == 38


def test_breakpoints_snapshots_and_coverage(m: blessim.Machine) -> None:
    number = m.break_at(f"firmware.c:{line('count')}", "turns == 10")
    assert (m.run(), m["turns"], m.backtrace()[0]) == ("breakpoint", 10, f"main at firmware.c:{line('count')}")
    m.delete_breakpoint(number)
    before, start = m.snapshot(), m.seconds
    assert m.run_for(timedelta(milliseconds=2)) == "time"
    later = (m["turns"], m.registers, m.pc, m.clocks)
    assert m.seconds - start == pytest.approx(0.002, rel=0.01)
    m.restore(before)
    m.run_for(0.002)
    assert (m["turns"], m.registers, m.pc, m.clocks) == later
    m["spins"] = 0
    assert m.run(within="1 s") == "exit"
    lines = m.coverage()[str(SOURCE.resolve())]
    assert (lines[line("count")], lines[line("not reached")]) == (True, False)


def test_a_run_lets_other_threads_on_and_heeds_ctrl_c(m: blessim.Machine) -> None:
    def interrupt() -> None:
        while m.seconds < 1:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        m.run()
    assert m.call("twice", 4) == 8


def test_pins_parts_and_memory(tmp_path: Path) -> None:
    # For ever: MOV C, P3.2; MOV P1.0, C.
    (tmp_path / "copy.bin").write_bytes(bytes([0xA2, 0xB2, 0x92, 0x90, 0x80, 0xFA]))
    board = 'chip = "8052"\n[key]\npart = "button"\npin = "P3.2"\n[lamp]\npart = "led"\npin = "!P1.0"\n'
    (tmp_path / "board.toml").write_text(board)
    m = blessim.Machine(tmp_path / "copy.bin", board=tmp_path / "board.toml", clock="12 MHz")
    m.hold("key")
    m.run_for("100 ms")
    assert (m["P1.0"], m["lamp.on"], m.clocks // 100) == (0, 1, 12_000)
    m.release("key")
    m.step(6)
    assert m["P1.0"] == 1
    m.write("xram", 0x100, b"\1\2")
    assert (m.read("xram", 0x100, 2), m["xram[0x101]"]) == (b"\1\2", 2)
    m.write("rom", 4, b"\xa5")
    with pytest.raises(blessim.FirmwareError, match="unknown instruction"):
        m.run()


def test_serial_lines_are_waited_for(tmp_path: Path) -> None:
    # Mode 2, receiving. For ever: wait for RI, clear it, and send the byte back.
    (tmp_path / "echo.bin").write_bytes(bytes.fromhex("759890 3098fd c298 859999 80f6"))
    serial = blessim.Machine(tmp_path / "echo.bin", chip="s51").serial
    serial.write(b"a")
    assert serial.read_until(b"a", within="10 ms") == b"a"
    with pytest.raises(blessim.FirmwareError, match="did not come"):
        serial.read_until(b"b", within="1 ms")
    # The wait ends with its bytes, and leaves the next ones to come.
    serial.write(b"xy" + b"z" * 9)
    assert serial.read_until(b"xy", within="1 h") == b"xy"
    assert serial.read() in (b"", b"z")


def test_machines_share_debug_files_but_nothing_else(built: tuple[Path, str], tmp_path: Path) -> None:
    first, second = blessim.Machine(*built), blessim.Machine(*built)
    first["gain"] = 2.5
    first.declare("enum { SEVEN = 7 };")
    assert (first["SEVEN"], second["gain"]) == (7, 1.5)
    with pytest.raises(blessim.Error, match="SEVEN"):
        second["SEVEN"]

    image, chip = built
    copy = shutil.copy(image, tmp_path)
    with pytest.raises(blessim.Error, match="gain"):
        blessim.Machine(copy, chip)["gain"]
    time.sleep(0.02)  # for the folder's date to move
    for extension in (".map", ".cdb"):
        shutil.copy(image.with_suffix(extension), tmp_path)
    assert blessim.Machine(copy, chip)["gain"] == 1.5


def test_the_program_runs_suites_and_links_to_itself(tmp_path: Path) -> None:
    def run(*words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)

    run(PROGRAM, "new", "s51/made")
    (tmp_path / "tests/s51/made/Makefile").write_text("stdout: main.ihx\n\t$(call run-sim)\ninclude test-lib.mk\n")
    assert "ok: 1 passed" in run(PROGRAM, "test").stdout
    assert run(PROGRAM, "test", "absent").returncode == 1
    run(PROGRAM, "link", "bin")
    assert run(tmp_path / "bin/s51", "-q", "-e", "expr 6*7; quit").stdout.split()[-1] == "42"
