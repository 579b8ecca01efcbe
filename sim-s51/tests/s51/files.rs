//! Chip files: those that are built in, and users' own.

use std::cell::Cell;
use std::path::Path;

use blessim_core::image::{Image, to_hex};
use blessim_core::{Clocks, Goal, Machine, Model, Setup};
use blessim_s51::{FAMILY, ROM, SFR, XRAM};
use blessim_testing::{for_all, poke};
use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::{Index, select};

#[test]
fn every_built_in_chip_can_be_made() {
    for model in FAMILY.models {
        assert_eq!(Machine::new(model, Setup::default()).stack_pointer(), 7, "{model:?}");
    }
}

#[test]
fn chips_go_by_their_part_numbers() {
    let found = |name| FAMILY.choose(name, Path::new("")).map(|model| model.names[0]);
    for (number, chip) in [
        ("at89s52-24pu", "AT89S52"),
        ("AT89C2051-12SU", "AT89C2051"),
        ("STC89C52RC-40I-PDIP40", "STC89C52RC"),
        ("STC89C52RC40I-LQFP44G", "STC89C52RC"),
        ("STC8H8K64U-45I-LQFP48", "STC8H8K64U"),
    ] {
        assert_eq!(found(number), Ok(chip));
    }
    // These are other chips, though their names start alike.
    for (name, near) in
        [("STC8G1K08A-36I-SOP8", "STC8G1K08"), ("AT89C51RD2", "AT89C51"), ("STC15W404AS", "STC15W408AS")]
    {
        assert_eq!(found(name), Err(format!("the chip `{name}` is not modelled; the nearest is `{near}`")));
    }
}

/// Reads `my.toml`, with a header beside it.
fn read(text: impl AsRef<[u8]>) -> Result<&'static Model, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("my.toml"), text).unwrap();
    std::fs::write(folder.path().join("my.h"), "sfr CTL = 0xE8;\nsbit GO = CTL^2;\nsfr TH0 = 0x8C;\n").unwrap();
    std::fs::write(folder.path().join("other.h"), "__sfr __at(0x9c) TH0;\n").unwrap();
    FAMILY.choose("my.toml", folder.path())
}

#[test]
fn a_file_takes_names_from_a_header_and_adds_to_them() {
    let model = read("based_on = 'at89s52-24pu'\nheader = 'my.h'\n[registers]\nCTL.reset = 4\nFAR = 0x9000\n").unwrap();
    let mut machine = Machine::new(model, Setup::default());
    let names = machine.inspect(|board, _| board.names());
    let find = |name| names.iter().find(|known| known.name == name).map(|known| (known.cell, known.bit));
    assert_eq!([find("GO"), find("FAR")], [Some((SFR.cell(0xe8), Some(2))), Some((XRAM.cell(0x9000), None))]);
    assert_eq!((model.names, model.sizes().flash, machine.peek(SFR.cell(0xe8))), (&["my"][..], Some(0..8192), 4));
}

#[test]
fn the_page_of_movx_may_lie_in_the_high_bits_of_a_register() {
    let model = read("based_on = '8052'\nregisters.PAGE = 0xe8\nmemory.movx_page = 'PAGE.5:4'").unwrap();
    let mut machine = Machine::new(model, Setup::default());
    // MOV PAGE,#0xef; MOV R0,#7; MOV A,#0x5a; MOVX @R0,A; SJMP $.
    poke(&mut machine, ROM, 0, &[0x75, 0xe8, 0xef, 0x78, 7, 0x74, 0x5a, 0xf2, 0x80, 0xfe]);
    machine.poke(XRAM.cell(0x207), 0);
    machine.run(&Goal::until(Clocks(200)));
    assert_eq!(machine.peek(XRAM.cell(0x207)), 0x5a);
}

#[test]
fn a_file_may_be_saved_as_windows_does() {
    let text = "\u{feff}based_on = \"8052\"\r\n[memory]\r\nflash = 1024\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(read(bytes).map(|model| model.sizes().flash), Ok(Some(0..1024)));
    }
}

#[test]
fn mistakes_have_their_file_and_line() {
    for (text, expected) in [
        ("[memory]\nflsh = 1", "3: unknown key `flsh`; did you mean `flash`?"),
        ("[memory]\niram = 512", "3: `iram` must be from 64 to 256 bytes"),
        ("[registers]\nX = 0x20", "3: X is at 0x20, but sfr runs from 0x80 to 0xff"),
        ("[registers]\nX = { at = 0x91, bits = 'A:7 B C' }", "3: these are more than eight bits"),
        ("[registers]\nTL9 = false", "3: `TL9` must be a whole number, without quotes"),
        ("[unmodelled]\nit = 'TR0 && TRO'", "3: unknown register or bit `TRO`; did you mean `TR0`?"),
        ("[timing.clocks]\n'MUL A,Rn' = 1", "3: no instruction has the form `MUL A,Rn`"),
        ("[interrupts.sources]\nx = { vector = 0x0b }", "3: `timer0` has this vector too"),
        ("units.timers.dividers = [12, 256]", "2: `dividers` must be from 0 to 255 clocks, but can be 256"),
        (
            "units.timer2.divider = 'TR0 ? 12 * (B + 1) : 12'",
            "2: `divider` must be from 0 to 255 clocks, but can be 264",
        ),
        ("units.timer2.divider = '1 - 2 * TR0'", "2: `divider` must be from 0 to 255 clocks, but can be -1"),
        ("units.timer2.divider = 'TH0 & TL0 & TR0'", "2: `divider` must be a formula of at most 16 bits of registers"),
        ("units.timers.dividers = [12, 12, 12]", "2: `dividers` must be a list of at most 2"),
        ("header = “my.h”", "2: write straight quotes (\"), not curly ones"),
        ("header = 'other.h'", "2: the header has TH0 at 0x9c, and the chip that this one is based on at 0x8c"),
    ] {
        let error = read(format!("based_on = '8052'\n{text}")).unwrap_err();
        assert!(error.starts_with(&format!("my.toml:{expected}")), "{error}");
    }
    assert_eq!(read("based_on = 'AT89S53'").unwrap_err(), "my.toml:1: unknown chip `AT89S53`; did you mean `AT89S51`?");
    assert!(read("based_on = 'my.toml'").unwrap_err().contains("based on each other"));
    assert!(read("").unwrap_err().contains("name the nearest chip in `based_on`"));
}

#[test]
fn an_image_must_fit_the_flash() {
    let load = |chip, size| {
        let mut machine = Machine::new(FAMILY.model(chip).unwrap(), Setup::default());
        Image::binary(vec![0; size], Path::new("fw.bin"), 0).load(&mut machine).map_err(|error| error.to_string())
    };
    assert_eq!([load("AT89C2051", 2048), load("8051", 65536)], [Ok(()), Ok(())]);
    let refusal = "fw.bin: the image does not fit: it reaches 0x0800, and the flash of the AT89C2051 ends at 0x07ff";
    assert_eq!(load("AT89C2051", 2049), Err(refusal.into()));
}

/// Each case is a built-in file as a user's own, with some of its names and numbers exchanged.
#[test]
fn no_file_makes_a_panic() {
    let files = ["stc8", "stc15f2k60s2", "ch551", "n76e003", "efm8bb1", "efm8bb2", "51r", "at89c2051"];
    let swaps = vec((any::<Index>(), any::<Index>()), 1..4);
    let made = Cell::new(0);
    for_all(150, (select(files.to_vec()), swaps, vec(any::<u8>(), 64)), |(file, swaps, values)| {
        let text = std::fs::read_to_string(format!("{}/chips/{file}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let mut words: Vec<_> = text.as_bytes().chunk_by(|a, b| is_in_word(a) == is_in_word(b)).collect();
        for (from, to) in swaps {
            let is_number = from.index(2) == 0;
            let is_alike =
                |word: &[u8]| if is_number { word[0].is_ascii_digit() } else { word[0].is_ascii_uppercase() };
            let alike: Vec<_> = (0..words.len()).filter(|&n| is_alike(words[n])).collect();
            words[*to.get(&alike)] = words[*from.get(&alike)];
        }
        let Ok(model) = read(words.concat()) else { return };
        let mut machine = Machine::new(model, Setup::default());
        // MOV dir,# to each SFR, over and over.
        let writes = (0x84..=0xff).zip(values.iter().cycle()).flat_map(|(address, &value)| [0x75, address, value]);
        poke(&mut machine, ROM, 0, &writes.chain([0x02, 0, 0]).collect::<Vec<_>>());
        for _ in 0..40 {
            machine.run(&Goal::until(machine.counters().clocks + Clocks(200)));
        }
        machine.inspect(|board, bus| (board.hardware(bus), board.vectors(bus), board.registers(bus)));
        made.set(made.get() + 1);
    });
    assert!(made.get() > 20, "only {made:?} files could be read");
}

#[test]
fn an_image_may_fill_the_data_flash_but_not_grow_into_it() {
    let fits = |address, size| {
        let hex = to_hex(address, &vec![0; size], 16);
        let mut machine = Machine::new(FAMILY.model("STC15F204EA").unwrap(), Setup::default());
        Image::parse_hex(hex.as_bytes(), Path::new("fw.hex")).unwrap().load(&mut machine).is_ok()
    };
    assert_eq!([fits(0x1000, 1024), fits(0x1000, 1025), fits(0, 0x1010)], [true, false, false]);
}
