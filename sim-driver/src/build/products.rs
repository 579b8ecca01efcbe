//! What is kept of all that SDCC writes: the image, and the lines of debug information that the
//! simulator reads. Pins are committed, so they are small and name no place on the host. The cache
//! keeps just the same, so that pinning changes no result.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use blessim_program::sdcc::EXTENSIONS;
use regex::bytes::Regex;

use super::line_symbols::{self, pattern};
use super::object::LONG_NAME;
use super::record::Products;
use crate::error::{At, Result};
use crate::files::extension;

pub const IMAGE: &str = "image.ihx";

/// How the names of the modules start that the driver adds to a link. Their files are not kept.
pub const GENERATED: &str = "blessim-";

/// What a release keeps of a module that the linker has written no `.rst` for.
pub const UNPLACED: [&str; 2] = ["lst", "rel"];

pub fn beside_image(extension: &str) -> String {
    Path::new(IMAGE).with_extension(extension).display().to_string()
}

/// What is kept of the folder of a link.
pub fn collect(scratch: &Path, is_debug: bool) -> Result<Products> {
    let mut products = Products::new();
    for entry in fs::read_dir(scratch).at(scratch)? {
        let name = entry.at(scratch)?.file_name().to_string_lossy().into_owned();
        let kind = extension(&name);
        let stands_for_rst =
            !is_debug && UNPLACED.contains(&kind.as_str()) && !scratch.join(&name).with_extension("rst").exists();
        if name != IMAGE && (!EXTENSIONS.contains(&kind.as_str()) && !stands_for_rst || name.starts_with(GENERATED)) {
            continue;
        }
        let bytes = fs::read(scratch.join(&name)).at(&name)?;
        let bytes = if kind == "cdb" { line_symbols::untag(&bytes) } else { bytes };
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = match kind.as_str() {
            "map" => map(&text),
            "noi" => text.lines().filter(|line| is_long_symbol(line)).map(String::from).collect(),
            "mem" => text.lines().filter(|line| line.starts_with("0x")).map(String::from).collect(),
            "rst" if is_debug => listing(&text),
            "rst" | "lst" => without_folders(&text),
            _ => text.lines().map(String::from).collect(),
        };
        if name == IMAGE || !lines.is_empty() {
            products.insert(name, lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into());
        }
    }
    Ok(products)
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The `.map` has every other symbol whole.
fn is_long_symbol(line: &str) -> bool {
    line.strip_prefix("DEF ")
        .and_then(|rest| rest.split(' ').next())
        .is_some_and(|name| name.len() >= LONG_NAME && !name.contains('$'))
}

/// Areas, symbols and the names of the object files. Of the debug labels, which show that the `.cdb`
/// belongs to this image, only those of lines go.
fn map(text: &str) -> Vec<String> {
    let (body, files) = text.split_once("Files Linked").unwrap_or((text, ""));
    let is_symbol = |line: &str| {
        let address = line.split_whitespace().find(|word| !word.ends_with(':')).unwrap_or_default();
        u32::from_str_radix(address, 16).is_ok() && ![" A$", " C$"].iter().any(|mark| line.contains(mark))
    };
    let mut lines: Vec<_> =
        body.lines().filter(|line| line.contains(". bytes") || is_symbol(line)).map(squeezed).collect();
    lines.push("Files Linked".into());
    let objects = files.split("Libraries Linked").next().unwrap_or_default().lines();
    let objects = objects.filter_map(|line| line[..line.rfind(".rel")?].rsplit(['/', '\\']).next());
    lines.extend(objects.filter(|name| !name.starts_with(GENERATED)).map(|name| format!("{name}.rel")));
    lines
}

/// Labels, and what says which module, area and C object each belongs to.
fn listing(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| squeezed(line.split(';').next().unwrap_or_default()));
    let is_key = |line: &str| line.ends_with("==.") && !line.contains(" C$");
    let is_label = |line: &str| line.split_once(':').is_some_and(|(label, _)| !label.ends_with('$'));
    lines.filter(|line| line.contains(".module") || line.contains(".area") || is_key(line) || is_label(line)).collect()
}

/// All of a listing, which is what a release has in place of a `.cdb`, but for the folders of the files that it quotes.
fn without_folders(text: &str) -> Vec<String> {
    static QUOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([^;\n]*;\t?)[^:\n]*/([^/:\n]+: ?[0-9]+:)"));
    String::from_utf8_lossy(&QUOTE.replace_all(text.as_bytes(), b"$1$2")).lines().map(String::from).collect()
}
