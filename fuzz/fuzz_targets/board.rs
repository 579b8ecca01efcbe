//! Board files, after a digit for the family.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((family, board)) = blessim_fuzz::with_family(input) else { return };
    blessim_fuzz::write("board.toml", board);
    blessim_fuzz::run(family, &["--board", "board.toml"], b"step 100\ninfo hw\n");
});
