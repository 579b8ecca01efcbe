//! What the programs that drive µCsim's STM8 send, and what they look for in its answers.

use crate::console::{BLESSIM, Desk};
use crate::console_live::{Peer, free_port, in_background, on_terminal};

/// Writes 0x11, 0x22 and 0x33 from address 1 on, sets PB5 and then PC_ODR twice, and has a BREAK at 0x801c.
const STORES: &str = "ae 00 01 4f ab 11 f7 5c a3 00 04 26 f7 72 1a 50 05 72 10 50 0a 72 12 50 0a 9d 9d 9d 8b";
/// Starts UART1, sends `ok`, and halts.
const SENDS_OK: &str = "35 0d 52 32 35 08 52 35 a6 6f ad 0a a6 6b ad 06 72 0d 52 30 fb 8e 72 0f 52 30 fb c7 52 31 81";
/// Starts UART1, and sends back each byte that it receives, plus one.
const ECHOES: &str = "35 0d 52 32 35 0c 52 35 72 0b 52 30 fb c6 52 31 4c c7 52 31 20 f2";

/// Prints `k` through a simulator interface at this address, and stops.
fn prints(simif: &str) -> String {
    format!("35 70 {simif} 35 6b {simif} 35 73 {simif} 20 fe")
}

/// A desk with the links under µCsim's names, and `fw.ihx`.
fn desk(code: &str) -> Desk {
    let desk = Desk::new();
    desk.image("fw.ihx", 0x8000, code);
    desk.run(&format!("{BLESSIM} link ."), "").shows(&["sstm8", "ucsim_stm8"]);
    desk
}

#[test]
fn regression_suite_of_sdcc() {
    let errors = ["non-classified", "unknown_code", "memory", "stack"].map(|class| format!("set error {class} off\n"));
    let devices =
        "uart1 uart3 dreg0 dport0 flash0 itc0 pa0 pb0 pc0 pd0 pe0 pf0 pg0 ph0 pi0 tim11 tim22 tim33 tim44 vcd0";
    let switches: String = devices.split(' ').map(|device| format!("expr /n {device}_on=0\n")).collect();
    let script = format!(
        "{}set hw simif rom 0x7fff\nexpr /n sp_limit=0x1000\n{switches}step 100000000 vclk\nstate\nquit\n",
        errors.concat()
    );
    let ran = desk(&prints("7f ff")).run("./ucsim_stm8 -w fw.ihx", script);
    ran.shows(&["14 words read from fw.ihx", "k\nStop at 0x00800c: (110)", "\nInst= 3 ", "\nTotal time", " clks)"]);
}

#[test]
fn xforth() {
    for (opcode, line, stop) in
        [("8b", "8b             break", "(100)"), ("05", "05             UNKNOWN/INVALID", "(106)")]
    {
        let desk = desk("9d");
        desk.image("image.hex", 0x8080, &format!("9d {opcode}"));
        desk.write("test.ucsim", "file \"image.hex\"\npc 0x8080\nrun\nkill\n");
        let ran = desk.run("./sstm8 -J -tS103 -C test.ucsim", "");
        assert!(ran.status == 0 && ran.stdout.contains(line) && ran.stderr.contains(stop), "{ran:?}");
    }
}

#[test]
fn sduino() {
    let script = "fill ram_chip 0 1023 0\nfill io_chip 0 44 0\ns 10000\ndu io_chip 0 5\ndu ram_chip 1 6\n";
    desk(STORES).run("./sstm8 -t S103 fw.ihx", script).shows(&[" 00 00 00 00 00 20 ", " 11 22 33 00 00 00 "]);
}

#[test]
fn benchmarks_of_basil_hussain() {
    let desk = desk(&format!("72 10 50 0a 9d 9d 72 11 50 0a {}", prints("58 00")));
    let commands = "commands 1 timer get benchmark; timer set benchmark 0; run";
    desk.write("sim.cmd", format!("break rom w 0x500A\ntimer add benchmark\n{commands}\n"));
    let ran = desk.run("./ucsim_stm8 -t STM8S208 -X 16M -I 'if=rom[0x5800]' -C sim.cmd fw 2>&1", "run\n");
    ran.shows(&["(\"benchmark\") ON 0.000000062500000 sec (1 clks)", "(3 clks)", "k\nStop at"]);
    desk.run("./ucsim_stm8 -t STM8S208 -X 2M -I 'if=rom[0x5800]' -G fw", "").shows(&["\nk"]);
}

#[test]
fn tsdz2() {
    let ran = desk(STORES).run("./ucsim_stm8 -t stm8s105 -B -e run fw", "dump 0x0002\ndump 0x5005.5\n");
    ran.shows(&["(100)", "\n0x00002", " 22 33 ", "\n0x05005.5", "0b--1-----"]);
}

#[test]
fn kunteng() {
    let desk = desk(&ECHOES.replace("52 3", "52 4"));
    desk.write("in", "HAL");
    let script = "expression pe_pins=0x04\nset memory eeprom_chip 0 1 2\nset memory rom 0x53F2 3 4\nstep 5000 us\n\
                  dump rom 0x4000 0x4001 16\ndump rom 0x53F2 0x53F3 16\ndump rom 0x5015 0x5015 16\nkill\n";
    let ran = desk.run("./sstm8 -t STM8S105 -X 16M -S uart=2,in=in,out=out fw.ihx", script);
    ran.shows(&["Stop at", "\n0x04000  ", " 01 02 ", "\n0x053f2 ", " 0x03 ", " 0x04 ", "\n0x05015 ", " 0x04 "]);
    assert_eq!(desk.read("out"), "IBM");
}

#[test]
fn serial_output_until_the_core_stops() {
    let desk = desk(SENDS_OK);
    desk.run("./sstm8 -t STM8S103 -q -S uart=1,out=out -G fw.ihx", "").shows(&[]);
    assert_eq!(desk.read("out"), "ok");
    desk.run("./sstm8 -Sout=- -G fw.ihx", "").shows(&["\nok"]);
}

#[test]
fn smaller_scripts() {
    let ran = desk(STORES).run("./sstm8 fw.ihx", "break rom w 0x500a 2\nrun\ndump rom 0x500a 0x500a\nstate\n");
    ran.shows(&["Stop at 0x008019", "\n0x0500a ", " 0x03 ", "PC= 0x008019"]);

    let desk = desk(STORES);
    let (_simulator, mut client) = on_terminal(desk.command("./sstm8 -t STM8S105 -q -c - fw.ihx"));
    client.send("step 3\n").until("Stop at 0x008006");

    let port = free_port();
    let _simulator = in_background(&desk, &format!("./sstm8 -t STM8S208 -q -Z {port} fw.ihx"));
    Peer::connect(port).send("step 3\nstate\n").until("PC= 0x008006");
}

#[test]
fn stm8_eforth() {
    let (desk, [console, serial]) = (desk(&format!("9d {ECHOES}")), [free_port(), free_port()]);
    desk.write("start.cmd", "load \"fw.ihx\"\nbreak 0x8001\n");
    let line = format!("./sstm8 -w -Cstart.cmd -g -Z{console} -tS103 -Suart=1,port={serial}");
    let mut simulator = in_background(&desk, &line);
    let mut client = Peer::connect(console);
    client.send("download\n:0100100048A7\n:00000001FF\nuart1_flowctrl=1\nrun\n").until("Simulation started");
    Peer::connect(serial).send("HAL\r").until("IBM\x0e");
    let mut reader = Peer::connect(console);
    reader.send("dch 0x8000 0x9FFF 16\n").until("0x08000 9d 35 0d 52 32 35 0c 52 35 72 0b 52 30 fb c6 52 ");
    reader.send("dch 0x10 0x10 16\n").until("0x00010 48 ");
    reader.send("kill\n");
    assert!(simulator.0.wait().unwrap().success());
}

#[test]
fn stm8forge() {
    let (desk, port) = (desk(STORES), free_port());
    let simif = "set hw simif rom 0x6000\nset hw simif fin \"in\"\nset hw simif fout \"out\"";
    desk.write("in", "");
    desk.write("start.cmd", format!("var PB_OUT rom[0x5005]\n{simif}\nfile \"fw.ihx\"\n"));
    let mut simulator =
        in_background(&desk, &format!("./ucsim_stm8 -t STM8S103 -C start.cmd -b -X 16M -q -P -Z {port}"));
    let mut client = Peer::connect(port);
    client.until("\0");
    for (command, piece) in [
        ("state", "CPU state= OK"),
        ("b rom w 0x5005", ""),
        ("tbreak 0x8004", "Breakpoint 2"),
        ("r 0x8000", "Stop at 0x008004"),
        ("go", "Event break"),
        ("PC", "32785"),
        ("i v PB_OUT", "0x20"),
        ("set mem rom 0x10 0x68 0x69 0", ""),
        ("d /h rom 1 3 8", "11 22 33"),
        ("d /s 0x10", "hi"),
        ("set bit 0x10.0 1", ""),
        ("d 0x10.0", "0b-------1"),
    ] {
        let reply = client.send(&format!("{command}\n")).until("\0");
        assert!(reply.contains(piece) && !reply.contains("error"), "{command}: {reply}");
    }
    client.send("kill\n");
    assert!(simulator.0.wait().unwrap().success());
}

#[test]
fn mipos() {
    // A task's stack lies below the limit: LDW X,#0x300; LDW SP,X; PUSH A.
    let (desk, [console, serial]) = (desk("8b"), [free_port(), free_port()]);
    desk.image("fw.ihx", 0x8010, &format!("ae 03 00 94 88 {ECHOES}"));
    let flags =
        format!("-q -g -X 16M -Z {console} -S uart=1,port={serial},raw -e 'set error stack off' -e 'pc 0x8010'");
    let _simulator = in_background(&desk, &format!("./sstm8 {flags} fw.ihx"));
    Peer::connect(serial).send("HAL").until("IBM");
}

/// STM8 eForth's loader takes the first `ok` and CR LF that it reads for the answer to its first line.
#[test]
fn a_serial_socket_stands_for_a_terminal() {
    let (desk, port) = (desk(ECHOES), free_port());
    let _simulator = in_background(&desk, &format!("./sstm8 -G -tS103 -Suart=1,port={port} fw.ihx"));
    Peer::connect(port).send("H\tH").until("I\r\nI");
}

/// µCsim loads nothing from an ELF file, and does not say so.
#[test]
fn an_elf_file_is_loaded_or_refused() {
    if !crate::support::have("sdcc") {
        return;
    }
    let desk = desk("9d");
    desk.compile("-mstm8 --debug --out-fmt-elf", "void main(void) { *(volatile char *)0x100 = 42; for (;;); }");
    desk.run("./sstm8 -q fw.elf", "step 100\nassert rom[0x100] == 42\n").shows(&["Stop at"]);
    desk.write("cut.elf", &std::fs::read(desk.path("fw.elf")).unwrap()[..60]);
    desk.run("./sstm8 -q cut.elf", "").fails(2, "cut.elf");
}
