"""What the checks of the Windows program stand on: Wine, scratch folders and a terminal."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "target/wine"
TOOLS = WORK / "tools"
WINDOWS_PROGRAM = Path(os.environ["WINDOWS_BLESSIM"]).resolve()
# Each of these two starts one of the programs from Linux.
ON_LINUX = str(Path(os.environ["LINUX_BLESSIM"]).resolve())
ON_WINDOWS = str(WORK / "blessim")
BRIDGED = ["git", "make", "sdcc", "sdas8051", "sdasz80", "sdasgb", "sdasstm8", "sdld"]
PATIENCE = 120


def image(code: str) -> str:
    """Give some bytes of code as Intel HEX."""
    data = bytes.fromhex(code)
    record = bytes([len(data), 0, 0, 0]) + data
    return f":{record.hex()}{-sum(record) % 256:02x}\n:00000001ff\n".upper()


# Two programs for the 8051. One counts for ever, and one answers each byte on its serial line with the next one up.
COUNTS = image("08 d9 fd 80 fb")
ECHOES = image("75 89 20 75 8d fd 75 98 50 d2 8e 30 98 fd c2 98 e5 99 04 f5 99 30 99 fd c2 99 80 ef")


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def start_wine() -> None:
    """Make a Windows of its own in target/wine, with the Linux tools that the driver calls on its PATH."""
    TOOLS.mkdir(parents=True, exist_ok=True)
    os.environ.update(
        WINEPREFIX=str(WORK / "prefix"),
        WINEPATH=windows_path(TOOLS),
        WINEDEBUG="-all",
        WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=",
        BRIDGE_SCRIPT=str(HERE / "bridge.sh"),
        BRIDGE_BLESSIM=ON_WINDOWS,
        LC_ALL="C.UTF-8",
    )
    # Wine would hand make's variables on to the bridge, even where the driver has removed them.
    for name in ["DISPLAY", "MAKELEVEL", "MAKEFLAGS", "MFLAGS"]:
        os.environ.pop(name, None)
    gcc = ["x86_64-w64-mingw32-gcc", "-Wall", "-Wextra", "-Werror"]
    subprocess.run([*gcc, "-municode", HERE / "bridge.c", "-o", WORK / "bridge.exe"], check=True)
    for name in BRIDGED:
        shutil.copy(WORK / "bridge.exe", TOOLS / f"{name}.exe")
    if make := os.environ.get("WINDOWS_MAKE"):
        shutil.copy(make, TOOLS / "make.exe")
    Path(ON_WINDOWS).write_text(f"""#!/bin/sh
# A test that takes SDCC off the PATH takes it off Wine's too.
command -v sdcc >/dev/null || export WINEPATH=
PATH=$PATH:{os.defpath} LC_ALL=C.UTF-8 exec '{shutil.which("wine")}' '{WINDOWS_PROGRAM}' "$@"
""")
    Path(ON_WINDOWS).chmod(0o755)
    # Wine's services would otherwise start with a test's pipes, and keep them open.
    (WORK / "prefix").mkdir(exist_ok=True)
    for command in [["wineserver", "--persistent"], ["wine", "wineboot"]]:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
        )
    library = WORK / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    subprocess.run([*gcc, "-shared", HERE / "bcryptprimitives.c", "-o", library], check=True)


def stop_wine() -> None:
    subprocess.run(["wineserver", "--kill"], check=False)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def files_under(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Case(unittest.TestCase):
    """A test with a scratch folder, whose name has a space and a letter from outside ASCII."""

    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="µ suite ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def put(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, newline="")

    def copy(self, source: str, name: str = ".") -> Path:
        ignore = shutil.ignore_patterns("out", ".blessim")
        return Path(shutil.copytree(ROOT / source, self.folder / name, ignore=ignore, dirs_exist_ok=True))

    def call(self, *command: str, status: int | None = 0, says: str = "", typed: str = "", within: str = ".") -> str:
        """Run a command, expect a status and some words, and give all that it printed."""
        ran = subprocess.run(
            command,
            cwd=self.folder / within,
            input=typed.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        # Wine has remarks of its own, even when it is told to be quiet.
        said = re.sub(r"(?m)^wine: .*\n", "", ran.stdout.decode(errors="replace"))
        self.assertTrue(status in (None, ran.returncode) and says in said, f"{command}: {ran.returncode}\n{said}")
        return said

    def start(self, *command: str) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition: Callable[[], bool], describe: Callable[[], str] = str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"it never happened\n{describe()}")
            time.sleep(0.1)


class Terminal:
    """A command on a terminal of tmux, of which Wine makes a console. The screen then shows its status."""

    def __init__(self, case: Case, command: str) -> None:
        self.case = case
        case.addCleanup(self.tmux, "kill-server")
        script = f'trap : INT; {command}; echo "status $?"; exec cat'
        self.tmux("-f", os.devnull, "new-session", "-d", "-x", "120", "-y", "100", "sh", "-c", script)
        self.tmux("pipe-pane", f"cat >'{case.folder}/tmux.log'")

    def tmux(self, *words: str) -> str:
        return self.case.call("tmux", "-u", "-S", "tmux.socket", *words)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def sends(self, text: str) -> "Terminal":
        """Wait for text in all that is sent to the terminal, even if it is wiped from the screen at once."""
        log = self.case.folder / "tmux.log"
        self.case.wait_until(lambda: log.exists() and text.encode() in log.read_bytes(), self.screen)
        return self

    def type(self, *keys: str) -> "Terminal":
        self.tmux("send-keys", *keys)
        return self

    def shows(self, text: str) -> "Terminal":
        self.case.wait_until(lambda: text in self.screen(), lambda: f"{text!r} is not in\n{self.screen().rstrip()}")
        return self
