//! Calls and frames of a shape that only releases after SDCC 4.2 make.

use std::fs;

use blessim_core::{Goal, Machine, Setup, Slot};
use blessim_program::{Callee, Convention, Link, Program, Unwinder};
use blessim_s51::sfr::{DPL, IE, TCON};
use blessim_s51::{IRAM, ROM, SFR};

use crate::model;

fn program(chip: &str, files: &[(&str, &str)]) -> Program {
    let (folder, mut program) = (tempfile::tempdir().unwrap(), Program::new(model(chip)));
    for (extension, text) in files {
        fs::write(folder.path().join("a").with_extension(extension), text).unwrap();
    }
    program.add_image(&folder.path().join("a.ihx"));
    assert_eq!(program.problems(), [""; 0]);
    program
}

/// The convention of a function `f` whose first parameter, if it has an address, is at 0x30.
fn convention(chip: &str, declaration: &str, has_label: bool) -> Convention {
    convention_or_refusal(chip, declaration, has_label).unwrap()
}

fn convention_or_refusal(chip: &str, declaration: &str, has_label: bool) -> Result<Convention, String> {
    let label = if has_label { "DSEG 00000000 00000080 = 128. bytes (REL,CON)\n00000030 _f_PARM_1 a\n" } else { "" };
    let map = format!("{label}CSEG 00000100 00000010 = 16. bytes (REL,CON,CODE)\n00000100 _f a\n");
    let mut program = program(chip, &[("map", &map)]);
    program.declare(&format!("struct pair {{ char a, b; }}; {declaration}")).unwrap();
    let symbol = program.symbol("f").unwrap();
    Callee { program: &program, symbol, signature: &program.prototype(symbol).unwrap() }.convention()
}

#[test]
fn a_declaration_that_no_compiler_takes_is_refused() {
    let refusal = |chip, declaration| convention_or_refusal(chip, declaration, false).unwrap_err();
    assert!(refusal("C52", "char f(void)[20]").contains("an array"));
    assert!(
        refusal("Z80", "struct big { char a[2000000000]; }; void f(struct big b) __sdcccall(1)").contains("larger")
    );
}

#[test]
fn an_8051_struct_is_never_in_registers() {
    let taken = convention("C52", "char f(struct pair p, char n)", true);
    let cells = |cells: &[_]| cells.iter().copied().map(Slot::Cell).collect::<Vec<_>>();
    assert_eq!(taken.arguments, [cells(&[IRAM.cell(0x30), IRAM.cell(0x31)]), cells(&[SFR.cell(DPL)])]);

    let returned = convention("C52", "struct pair f(char n) __reentrant", false);
    assert_eq!(returned.result_pointer, [-4, -3, -2].map(Slot::Stack));
    assert_eq!((returned.arguments, returned.stacked), (vec![vec![Slot::Stack(-5)]], 4));
}

#[test]
fn a_z80_struct_comes_back_through_a_pointer_and_three_bytes_in_registers() {
    let returned = convention("Z80", "struct pair f(void) __sdcccall(1)", false);
    assert_eq!(returned.result_pointer, [2, 3].map(Slot::Stack));
    assert!(returned.result.is_empty() && returned.callee_pops);

    let [three, four] =
        ["_BitInt(24)", "long"].map(|ty| convention("Z80", &format!("{ty} f({ty}) __sdcccall(1)"), false));
    assert_eq!(three.result, four.result[..3]);
    assert_eq!(three.arguments, [[2, 3, 4].map(Slot::Stack)]);
}

#[test]
fn a_handler_that_leaves_by_a_jump_is_unwound_to_what_it_interrupted() {
    let cdb = "M:a\nF:G$main$0_0$0({2}DF,SV:S),C,0,0,0,0,0\nF:G$tick$0_0$0({2}DF,SV:S),C,0,0,1,1,0\n\
               L:G$main$0$0:20\nL:XG$main$0$0:20\nL:G$tick$0$0:30\nL:XG$tick$0$0:34\n";
    let map = "CSEG 00000020 00000030 = 48. bytes (REL,CON,CODE)\n00000020 G$main$0$0 a\n00000020 _main a\n\
               00000030 _tick a\n00000040 sdcc_atomic_maybe_rollback\n";
    let (program, mut machine) =
        (program("C52", &[("cdb", cdb), ("map", map)]), Machine::new(model("C52"), Setup::default()));
    let code: [(u32, &[u8]); 4] = [
        (0x0b, &[0x02, 0x00, 0x30]),                         // LJMP tick
        (0x20, &[0x80, 0xfe]),                               // SJMP $
        (0x30, &[0xc0, 0xe0, 0xd0, 0xe0, 0x02, 0x00, 0x40]), // PUSH ACC; POP ACC; LJMP 0x40
        (0x40, &[0xc0, 0xd0, 0xd0, 0xd0, 0x32]),             // PUSH PSW; POP PSW; RETI
    ];
    for (start, bytes) in code {
        (start..).zip(bytes).for_each(|(address, &byte)| machine.poke(ROM.cell(address), byte.into()));
    }
    machine.set_pc(0x20);
    machine.poke(SFR.cell(IE), 0x82);
    machine.poke(SFR.cell(TCON), 0x20);
    for address in [0x30, 0x32, 0x34, 0x40, 0x42, 0x44] {
        machine.set_breakpoint(address, true);
        machine.run(&Goal { instructions: 100, leave_breakpoint: true, ..Goal::OPEN });
        let frames = Unwinder::default().unwind(&machine, &program, 9);
        let frames: Vec<_> = frames.iter().map(|frame| (frame.address, frame.link)).collect();
        assert_eq!(frames, [(address, Link::Running), (0x20, Link::Interrupt)]);
    }
}
