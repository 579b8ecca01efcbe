//! Chip files, after a digit for the family. Each chip that is read is kept, so the memory in use grows.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((family, chip)) = blessim_fuzz::with_family(input) else { return };
    blessim_fuzz::write("chip.toml", chip);
    blessim_fuzz::run(family, &["-t", "chip.toml"], b"step 100\nconf\ninfo registers\n");
});
