//! What a search has learnt: the inputs that are worth keeping, and what they have reached.

use std::sync::Arc;

use blessim_debug::guidance::{Edge, Edges};
use rustc_hash::{FxHashMap, FxHashSet};

use super::field::Input;
use super::random::Random;

const MOST_WORDS: usize = 1024;

/// That the operands of one comparison are equal, with some value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Match {
    pub site: u32,
    /// A hash of the values with which they were equal just before, as in the loop of `strcmp`. It is 0 for none.
    pub streak: u32,
    /// See [`blessim_debug::guidance::Comparison::chained`].
    pub chained: u8,
    pub value: u16,
}

/// Something that only a trace shows, and that counts when it is new.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// An edge was taken about so often: this is the logarithm.
    Count(Edge, u8),
    Matched(Match),
    /// The search has tried to bring a match about, for the first, the second or the third time.
    Tried(Match, u8),
}

impl Feature {
    /// The group that it is in, and how many that may have. A checksum can match with any value.
    fn quota(self) -> ((u8, u32), usize) {
        match self {
            Self::Count(edge, _) => ((0, edge), usize::MAX),
            Self::Matched(Match { site, streak: 0, .. }) => ((1, site), 48),
            Self::Matched(Match { site, .. }) => ((2, site), 512),
            Self::Tried(Match { site, streak: 0, .. }, _) => ((3, site), 256),
            Self::Tried(Match { site, .. }, _) => ((4, site), 2048),
        }
    }
}

/// An input that has reached something which was not known when its round began.
pub struct Find {
    pub input: Input,
    pub edges: Vec<Edge>,
    pub features: Vec<Feature>,
}

#[derive(Clone, Default)]
pub struct Knowledge {
    pub edges: Arc<Edges>,
    features: FxHashSet<Feature>,
    in_group: FxHashMap<(u8, u32), usize>,
    /// The inputs that are kept, oldest first; and which of them took a new edge.
    pub corpus: Vec<Arc<Input>>,
    favourites: Vec<usize>,
    /// What the firmware has compared its input with.
    words: Vec<Arc<[u8]>>,
    /// The pages of memory that inputs have changed.
    pub pages: Vec<usize>,
}

impl Knowledge {
    pub fn is_new(&self, feature: Feature) -> bool {
        let (group, most) = feature.quota();
        !self.features.contains(&feature) && self.in_group.get(&group).is_none_or(|&count| count < most)
    }

    /// Whether a comparison has come out equal with several values, as that of a checksum does.
    pub fn has_matched_often(&self, site: u32) -> bool {
        let (group, _) = Feature::Matched(Match { site, streak: 0, chained: 0, value: 0 }).quota();
        self.in_group.get(&group).is_some_and(|&count| count >= 3)
    }

    /// Says whether it was new.
    pub fn add_feature(&mut self, feature: Feature) -> bool {
        let is_new = self.is_new(feature);
        if is_new {
            self.features.insert(feature);
            *self.in_group.entry(feature.quota().0).or_default() += 1;
        }
        is_new
    }

    /// Keeps an input if it has anything new. Then says whether that is more than a count.
    pub fn add_find(&mut self, Find { input, mut edges, mut features }: Find) -> Option<bool> {
        edges.retain(|edge| !self.edges.contains(edge));
        features.retain(|&feature| self.add_feature(feature));
        if edges.is_empty() && features.is_empty() && !self.corpus.is_empty() {
            return None;
        }
        if !edges.is_empty() || self.corpus.is_empty() {
            Arc::make_mut(&mut self.edges).extend(&edges);
            self.favourites.push(self.corpus.len());
        }
        self.corpus.push(input.into());
        Some(!edges.is_empty() || features.iter().any(|feature| matches!(feature, Feature::Matched(_))))
    }

    pub fn add_word(&mut self, word: Vec<u8>) {
        if self.words.len() < MOST_WORDS && !self.words.iter().any(|known| **known == *word) {
            self.words.push(word.into());
        }
    }

    /// One of the inputs, more often a late one. There is one after the first round.
    pub fn pick(&self, random: &mut Random) -> &Input {
        let late = |random: &mut Random, count: usize| count - 1 - random.small(count);
        &self.corpus[match random.below(4) {
            0 => late(random, self.corpus.len()),
            1 => *random.pick(&self.favourites),
            2 => self.favourites[late(random, self.favourites.len())],
            _ => self.corpus.len() - 1 - random.below(self.corpus.len().min(16)),
        }]
    }

    /// One of the words, or none.
    pub fn word(&self, random: &mut Random) -> &[u8] {
        self.words.get(random.below(self.words.len())).map_or(&[], |word| word)
    }
}
