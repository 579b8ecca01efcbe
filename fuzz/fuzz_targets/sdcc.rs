//! SDCC's debug files. The input is a digit for the family, and then the files, with a NUL between each two.
#![no_main]

use blessim_core::image::Image;

const FILES: [&str; 9] = ["fw.ihx", "fw.map", "fw.cdb", "fw.noi", "fw.mem", "fw.rst", "fw.lst", "fw.rel", "fw.c"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((family, files)) = blessim_fuzz::with_family(input) else { return };
    let mut contents = files.split(|&byte| byte == 0);
    let [image, ..] = FILES.map(|name| blessim_fuzz::write(name, contents.next().unwrap_or_default()));
    blessim_fuzz::examine(&image, Image::read_hex(&image, &image).ok(), &family.models[0]);
});
