//! Users' own chip files.

use blessim_stm8::FAMILY;

#[test]
fn what_would_have_no_effect_or_stop_time_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (text, expected) in [
        ("supply = 3300", "2: `supply` must be in volts, from 1 to 12"),
        ("units.CLK = false", "1: the chip needs one unit of the kind `clock_tree`"),
        ("units.TIM4.irqs = [23, 25, 26]", "2: `irqs` must be one interrupt or two"),
        ("registers.X = 0x6000", "2: registers lie from 0x4800 to 0x57ff, and from 0x7f00 to 0x7fff"),
        (
            "registers.X = { at = 0x5700, read_only = 1 }",
            "2: `read_only`, `kept` and `power_up` are only for the registers of an 8051",
        ),
    ] {
        std::fs::write(folder.path().join("my.toml"), format!("based_on = 'S103'\n{text}")).unwrap();
        assert_eq!(FAMILY.choose("my.toml", folder.path()).unwrap_err(), format!("my.toml:{expected}"));
    }
}
