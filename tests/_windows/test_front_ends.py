"""The console, the live view and the debug adapter on Windows."""

import json
import socket
from typing import Any

import wine
from wine import ON_LINUX, ON_WINDOWS, PATIENCE, Case, Terminal, free_port, is_listening, windows_path

setUpModule, tearDownModule = wine.start_wine, wine.stop_wine

S51 = f"'{ON_WINDOWS}' s51"


class OnATerminal(Case):
    def test_the_editor_completes_and_remembers(self) -> None:
        self.put("firmware.ihx", wine.COUNTS)
        user = Terminal(self, S51).shows("0>")
        user.type('file "firm', "Tab").shows('firmware.ihx"').type("Enter").shows("5 words read")
        user.type("expr 1000+234", "Enter").shows("1234")
        user.type("Up", "BSpace", "5", "Enter").shows("1235")
        user.type("quit", "Enter").shows("status 0")

    def test_ctrl_c_or_a_line_stops_a_run(self) -> None:
        self.put("fw.ihx", wine.COUNTS)
        user = Terminal(self, f"{S51} fw.ihx").shows("0>")
        user.type("run", "Enter").shows("Simulation started").type("C-c").shows("Stop at")
        user.type("run", "Enter")
        self.wait_until(lambda: user.screen().count("Simulation started") == 2, user.screen)
        user.type("expr 6*78", "BSpace", "7", "Enter").shows("462")
        user.type("quit", "Enter").shows("status 0")

    def test_keys_go_straight_to_a_serial_line(self) -> None:
        self.put("fw.ihx", wine.ECHOES)
        Terminal(self, f"{S51} -G -S in=-,out=- fw.ihx").shows("words read").type("HAL").shows("IBM")

    def test_ctrl_c_ends_the_driver_with_a_report(self) -> None:
        self.put("blessim.toml", "baseline = 'none'\nlimit = '100000 s'\ntimeout = '30 min'\n")
        self.put("tests/s51/a/test.cmd", "assert 1\n")
        self.put("tests/s51/b/test.cmd", "for n in 1..1000000000; assert 1; end\n")
        user = Terminal(self, f"'{ON_WINDOWS}' test -j1 --junit junit.xml").shows(" 1/2 ")
        user.type("C-c").shows("Ctrl-C ended the run").shows("status ")
        self.assertNotIn("status 0", user.screen())
        self.assertIn("(interrupted)", (self.folder / "junit.xml").read_text())

    def test_the_live_view_shows_a_board_and_takes_keys(self) -> None:
        self.put("fw.ihx", wine.ECHOES)
        self.put("board.toml", "chip = 'C52'\nclock = '11.0592 MHz'\n[lamp]\npart = 'led'\npin = 'P1.0'\n")
        user = Terminal(self, f"'{ON_WINDOWS}' run --board board.toml fw.ihx").sends("lamp")
        # The console of Wine 8 does not act on escape sequences, so the screen is a jumble.
        user.type("}").sends("~").type("C-c").shows("status 0")


class OnPipesAndSockets(Case):
    def test_a_pipe_gets_the_same_bytes_as_on_linux(self) -> None:
        self.put("fw.ihx", wine.COUNTS)
        script = "step 3 >/dev/null\r\ninfo reg\nexpr 6*7\n" + "expr 1\n" * 5000
        linux, windows = (self.call(it, "s51", "fw.ihx", typed=script) for it in [ON_LINUX, ON_WINDOWS])
        self.assertIn("\n42\n", windows)
        self.assertEqual(windows, linux)

    def test_a_console_and_a_serial_line_on_sockets(self) -> None:
        self.put("fw.ihx", wine.ECHOES)
        console_port, serial_port = free_port(), free_port()
        simulator = self.start(ON_WINDOWS, "s51", "-g", "-Z", str(console_port), "-k", str(serial_port), "fw.ihx")
        self.wait_until(lambda: is_listening(serial_port))
        for port, sent, answer in [(serial_port, b"HAL", b"IBM"), (console_port, b"expr 6*7\n", b"42\r\n")]:
            peer = self.enterContext(socket.create_connection(("127.0.0.1", port), PATIENCE))
            peer.sendall(sent)
            received = b""
            while answer not in received:
                block = peer.recv(4096)
                self.assertTrue(block, received)
                received += block
        peer.sendall(b"kill\n")
        self.assertEqual(simulator.wait(PATIENCE), 0)


class Adapter(Case):
    def request(self, command: str, **arguments: Any) -> None:
        body = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": arguments}).encode()
        self.adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.adapter.stdin.flush()

    def expect(self, name: str) -> dict[str, Any]:
        """Give the body of the next event or response of this name."""
        while True:
            header = self.adapter.stdout.readline() + self.adapter.stdout.readline()
            self.assertRegex(header, rb"\AContent-Length: \d+\r\n\r\n\Z")
            message = json.loads(self.adapter.stdout.read(int(header.split()[1])))
            self.assertTrue(message.get("success", True) and message.get("event") != "terminated", message)
            if name in (message.get("event"), message.get("command")):
                return message.get("body", {})

    def ask(self, command: str, **arguments: Any) -> dict[str, Any]:
        self.request(command, **arguments)
        return self.expect(command)

    def test_a_breakpoint_in_a_source_stops_a_test(self) -> None:
        self.put("tests/s51/t/main.c", "volatile char n;\nint main(void) {\n  n = 42;\n  n++;\n  return 0;\n}\n")
        source = windows_path(self.folder / "tests/s51/t/main.c")
        self.adapter = self.start(ON_WINDOWS, "dap")
        self.ask("initialize", adapterID="blessim")
        self.request("launch", test="s51/t", cwd=windows_path(self.folder))
        self.expect("initialized")
        # VS Code writes the drive in lower case.
        points = self.ask("setBreakpoints", source={"path": "z" + source[1:]}, breakpoints=[{"line": 4}])
        self.assertTrue(points["breakpoints"][0]["verified"], points)
        self.request("configurationDone")
        self.assertEqual(self.expect("stopped")["reason"], "breakpoint")
        frame = self.ask("stackTrace", threadId=1)["stackFrames"][0]
        self.assertEqual((frame["source"]["path"], frame["line"]), (source, 4))
        self.assertRegex(self.ask("evaluate", expression="n", frameId=frame["id"])["result"], r"^42\b")
        self.request("continue", threadId=1)
        self.assertEqual(self.expect("exited")["exitCode"], 0)
