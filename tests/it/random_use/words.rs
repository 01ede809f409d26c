//! Every edit adds a word of its own, such as `mine7`, and no edit removes one.
//! So a word that goes missing is an edit that was lost.

use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Author {
    Mine,
    /// The teammate.
    Theirs,
    /// A worker, within its write scope.
    Work,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word(pub Author, pub usize);

pub type Words = BTreeSet<Word>;

pub fn words_in(text: &str) -> impl Iterator<Item = Word> {
    text.split_ascii_whitespace().filter_map(|word| {
        let (author, number) = word.split_at(word.find(|it: char| it.is_ascii_digit())?);
        Some(Word(author.parse().ok()?, number.parse().ok()?))
    })
}

pub fn union<'a>(sets: impl IntoIterator<Item = &'a Words>) -> Words {
    sets.into_iter().flatten().copied().collect()
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
