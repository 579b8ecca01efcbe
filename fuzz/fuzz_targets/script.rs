//! Scripts, after a digit for the family. What follows a NUL is the file `data`, for tables and waveforms.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((family, files)) = blessim_fuzz::with_family(input) else { return };
    let mut files = files.splitn(2, |&byte| byte == 0);
    let script = files.next().unwrap_or_default();
    blessim_fuzz::write("data", files.next().unwrap_or_default());
    // `header` would start the compiler.
    if !script.windows(6).any(|word| word == b"header") {
        // With a program in C, calls and stubs get further than their first name.
        let config = if family.name == "s51" { "small" } else { family.name };
        let image = format!("{}/../tests/core/unit/pinned/{config}/image.ihx", env!("CARGO_MANIFEST_DIR"));
        blessim_fuzz::run(family, &[&image], script);
    }
});
