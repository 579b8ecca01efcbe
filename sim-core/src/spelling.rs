//! What to say of a name that is not known, or of a text that is mistyped.

pub use blessim_pack::explain_syntax;

/// The start of a text that may be too long to quote.
pub fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}

/// The one of `known` that `name` may be a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = clip(name).to_lowercase();
    let scored = known.into_iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    scored.min().filter(|&(distance, _)| distance <= (name.chars().count() + 1) / 3).map(|(_, known)| known)
}

/// Says that `name` is no `kind` of thing, and which of `known` it may be a slip for.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    format!("unknown {kind} `{}`{hint}", clip(name))
}
