//! Parsing the same C once for several images.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::declarations::Preprocessed;
use crate::toolchain::Toolchain;

/// For how many images the C is remembered.
const IMAGES: usize = 4;

/// The C that was parsed last. The mutants of a firmware are other images with the same declarations.
#[derive(Clone, Default)]
pub(crate) struct ParsedTexts(Arc<Mutex<VecDeque<Parsed>>>);

struct Parsed {
    texts: Vec<String>,
    toolchain: &'static dyn Toolchain,
    modules: Arc<[Preprocessed]>,
}

impl ParsedTexts {
    /// The modules in some texts of [`section`](crate::declarations::section)s.
    pub fn get(&self, texts: Vec<String>, toolchain: &'static dyn Toolchain) -> Arc<[Preprocessed]> {
        let mut all = self.0.lock().expect("nothing panics under the lock");
        if let Some(parsed) = all.iter().find(|it| std::ptr::eq(it.toolchain, toolchain) && it.texts == texts) {
            return parsed.modules.clone();
        }
        let modules: Arc<[_]> = texts.iter().flat_map(|text| Preprocessed::modules(text)).collect();
        all.push_front(Parsed { texts, toolchain, modules: modules.clone() });
        all.truncate(IMAGES);
        modules
    }
}
