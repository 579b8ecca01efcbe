"""The driver on Windows, and suites that move between Windows and Linux."""

import os
import re
import shutil
import subprocess

import wine
from wine import ON_LINUX, ON_WINDOWS, ROOT, WINDOWS_PROGRAM, Case, files_under, free_port, is_listening, windows_path

setUpModule, tearDownModule = wine.start_wine, wine.stop_wine

# The sessions of tests/driver that Windows cannot have.
UNIX_SESSIONS = {
    "outside": "its simulator is a shell script",
    "reports": "it has a test whose name Windows forbids",
}
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]


class GoldenSuite(Case):
    def copy_suite(self, name: str) -> None:
        """All but tests/driver, whose tests are shell scripts around blessim."""
        for folder in ["tests", "baselines"]:
            shutil.rmtree(self.copy(folder, f"{name}/{folder}") / "driver")
        self.put(f"{name}/blessim.toml", 'timeout = "30 min"\n' + (ROOT / "blessim.toml").read_text())

    def test_it_passes_on_each_engine(self) -> None:
        self.copy_suite(".")
        for engine in ["auto", "interpret", "compile"]:
            with self.subTest(engine):
                print(engine, self.call(ON_WINDOWS, "test", "--frozen", "--engine", engine, says="ok: "), end="")

    def test_both_systems_bless_the_same_bytes(self) -> None:
        results = []
        for name, program in [("linux", ON_LINUX), ("windows", ON_WINDOWS)]:
            self.copy_suite(name)
            shutil.rmtree(self.folder / name / "baselines")
            said = self.call(program, "test", "--frozen", "--bless", status=None, says=" blessed", within=name)
            results.append((said, files_under(self.folder / name / "baselines")))
        (linux_said, linux_files), (windows_said, windows_files) = results
        self.assertEqual(windows_said, linux_said)
        self.assertEqual(windows_files, linux_files)

    def test_the_driver_says_the_same(self) -> None:
        def transcript(program: str, session: str) -> str:
            variables = [f"BLESSIM={program}", f"PATH={self.folder}:{os.environ['PATH']}"]
            said = self.call("env", *variables, "sh", "../_session/lib.sh", within=f"{ROOT}/tests/driver/{session}")
            # Each system has its own words for a missing file, and its own quotes for a command.
            said = re.sub(r"(No such file or directory|(File|Path) not found\.) \(os error \d\)", "not found", said)
            return said.replace("'", '"')

        # Wine 8 hides symbolic links, so the sessions make none.
        (self.folder / "ln").symlink_to("/bin/true")
        sessions = {path.parent.name for path in ROOT.glob("tests/driver/*/session.sh")}
        self.assertGreater(sessions, UNIX_SESSIONS.keys())
        for session in sorted(sessions - UNIX_SESSIONS.keys()):
            with self.subTest(session):
                self.assertEqual(transcript(ON_WINDOWS, session), transcript(ON_LINUX, session))

    def test_the_jit_makes_executable_memory(self) -> None:
        """If it could not, the interpreter would run alone, and every other test would pass."""
        self.put("fw.ihx", wine.COUNTS)

        def protections(engine: str) -> int:
            flags = ["--engine", engine, "-e", "step 10000; quit", "fw.ihx"]
            trace = self.call("env", "WINEDEBUG=-all,trace+virtual", ON_WINDOWS, "s51", *flags)
            return len(re.findall(r"NtProtectVirtualMemory .* 00000020$", trace, re.MULTILINE))

        self.assertGreater(protections("compile"), protections("interpret"))


class Moving(Case):
    def test_both_systems_build_and_pin_the_same_files(self) -> None:
        pins = []
        for name, program in [("linux", ON_LINUX), ("windows", ON_WINDOWS)]:
            self.copy("examples/state-machine", name)
            self.call(program, "test", "--pin", "-j4", says="ok: ", within=name)
            pins.append({path: data for path, data in files_under(self.folder / name).items() if "/pinned/" in path})
        self.assertTrue(pins[0])
        self.assertEqual(pins[0], pins[1])

    def test_a_checkout_with_cr_lf_passes(self) -> None:
        self.call(ON_LINUX, "new", "s51/hello")
        self.call(ON_LINUX, "test", "--pin")
        for attributes in self.folder.glob("*/.gitattributes"):
            attributes.unlink()
        for words in ["init -q", "add .", "commit -qm first", "clone -q -c core.autocrlf=true . clone"]:
            self.call(*GIT, *words.split())
        for name in ["baselines/s51/hello/stdout", "tests/s51/hello/main.c", "tests/s51/hello/pinned/s51/image.ihx"]:
            self.assertIn(b"\r\n", (self.folder / "clone" / name).read_bytes())
        self.call(ON_WINDOWS, "test", "--frozen", r"tests\s51\hello", says="ok: 1 passed", within="clone")

    def test_a_file_that_is_named_in_another_case_has_the_same_pin(self) -> None:
        self.put("Src/Main.c", "int main(void) { return 0; }\n")
        self.put("tests/s51/t/test.toml", "sources = ['..\\..\\..\\src\\MAIN.C']\n")
        self.call(ON_WINDOWS, "test", "--pin", "--bless", says="1 blessed")
        self.call(ON_LINUX, "test", "--frozen", says="ok: 1 passed")

    def test_a_baseline_in_another_case_fails_and_is_not_pruned(self) -> None:
        self.put("tests/s51/echo/test.cmd", "expr 1\n")
        self.put("baselines/s51/Echo/stdout", "expr 1\n1\n")
        self.call(ON_WINDOWS, "test", "--prune", status=1, says="rename it to baselines/s51/echo")
        self.assertTrue((self.folder / "baselines/s51/Echo/stdout").exists())

    def test_no_output_goes_to_a_device_or_a_hidden_stream(self) -> None:
        for name, why in [("nul.txt", "is the name of a device"), ("log:1", "allows no ':'")]:
            self.put("tests/s51/t/test.cmd", f"expr 1 >out/{name}\n")
            self.call(ON_WINDOWS, "test", "--bless", status=1, says=why)


class OtherPrograms(Case):
    def test_cmd_runs_each_line_of_a_build(self) -> None:
        self.put("my files/fw.hex", wine.COUNTS)
        build = 'mkdir Objects\ncopy "my files\\fw.hex" Objects'
        self.put("blessim.toml", f"build = '''{build}'''\nimage = 'Objects\\fw.hex'\nrun_for = '1 ms'\nmcu = 's51'\n")
        self.put("tests/t/test.toml", "")
        self.call(ON_WINDOWS, "test", "--bless", says="1 blessed")
        self.put("tests/t/test.toml", "build = 'echo no licence && exit 3'\n")
        self.assertIn("no licence", self.call(ON_WINDOWS, "test", status=1, says="ended with status 3"))

    def test_no_line_of_a_build_swallows_the_next(self) -> None:
        self.put("tests/t/test.toml", "")
        # `for` is left out: after one with nothing to do, Wine 8's cmd drops the rest of the line even outside brackets.
        for line in ["REM the firmware", ":: the firmware", "if exist old del old"]:
            with self.subTest(line):
                self.put("blessim.toml", f"build = '''{line}\nexit 3'''\nimage = 'fw.hex'\nmcu = 's51'\n")
                self.call(ON_WINDOWS, "test", status=1, says="ended with status 3")

    def test_links_are_programs(self) -> None:
        self.put("fw.ihx", wine.COUNTS)
        for _ in range(2):
            self.call(ON_WINDOWS, "link", "bin", says=r"bin\s51.exe")
        for name, chip in [("s51.exe", "8051"), ("S51", "8051"), ("sz80", "Z80"), ("ucsim_stm8.EXE", "STM8")]:
            self.call("wine", "cmd", "/c", rf"bin\{name} -H", says=chip)
        self.put("tests/s51/t/test.toml", "simulator = '..\\..\\..\\bin\\s51.exe'\n")
        self.put("tests/s51/t/test.cmd", "expr 6*7\n")
        self.call(ON_WINDOWS, "test", "--bless", says="1 blessed")
        self.assertIn(b"\n42\n", (self.folder / "baselines/s51/t/stdout").read_bytes())

        self.put("ucsim/s51.exe", "MZ, and another program")
        self.call(ON_WINDOWS, "link", "ucsim", status=2, says="is no link to blessim")
        self.assertEqual(os.listdir(self.folder / "ucsim"), ["s51.exe"])

    def start_grandchild(self, timeout: str) -> tuple[subprocess.Popen[bytes], int]:
        """Start a driver whose simulator is cmd, which starts a program that listens on a port for ever."""
        port = free_port()
        self.put("tests/s51/t/test.cmd", "")
        self.put("tests/s51/t/listen.bat", f'@"{windows_path(WINDOWS_PROGRAM)}" s51 -Z {port}\n')
        self.put("tests/s51/t/test.toml", f"simulator = 'cmd /c listen.bat {{images}}'\ntimeout = '{timeout}'\n")
        driver = self.start(ON_WINDOWS, "test")
        self.wait_until(lambda: is_listening(port))
        return driver, port

    def test_a_timeout_stops_grandchildren(self) -> None:
        driver, port = self.start_grandchild("10 s")
        self.assertIn(b"still running after", driver.communicate()[0])
        self.wait_until(lambda: not is_listening(port))

    def test_they_also_stop_if_the_driver_is_killed(self) -> None:
        driver, port = self.start_grandchild("10 min")
        driver.kill()
        self.wait_until(lambda: not is_listening(port))


class Searching(Case):
    """The commands that look for bugs find the same ones on both systems."""

    def check(self, source: str, script: str, *words: str, says: str) -> None:
        results = []
        for name, program in [("linux", ON_LINUX), ("windows", ON_WINDOWS)]:
            self.put(f"{name}/blessim.toml", "sources = ['src/*.c']\nbaseline = 'none'\n")
            self.put(f"{name}/src/main.c", source)
            self.put(f"{name}/tests/s51/t/test.cmd", script)
            said = self.call(program, *words, status=1, says=says, within=name).replace("'", '"')
            # How many inputs a search tries in a second is up to the host.
            results.append((re.sub(r".* edges.*\n", "", said), files_under(self.folder / name / "tests/s51/t/found")))
        self.assertEqual(results[1], results[0])

    def test_sanitize(self) -> None:
        source = "#pragma nooverlay\nunsigned f(void) { volatile unsigned n; return n ? 2 : 1; }\n"
        self.check(source, 'test "t"\n  call f()\n  assert 1\nend\n', "test", "--sanitize", says="src/main.c:2: ")

    def test_fuzz(self) -> None:
        source = "char opens(unsigned key) { if (key >> 8 != 0x12) return 0; return (key & 255) == 0x34; }\n"
        script = 'test "shut"\n  fuzz key in 0..65535\n    call opens(key)\n    assert result == 0\n  end\nend\n'
        self.check(source, script, "fuzz", "-j1", "--inputs", "100000", says="found/")

    def test_mutate(self) -> None:
        source = "char is_low(char level, char limit)\n{\n    return level < limit;\n}\n"
        script = 'test "low"\n  call is_low(1, 2)\n  assert result == 1\nend\n'
        self.check(source, script, "mutate", "-j2", says="src/main.c:3:18: survived")
