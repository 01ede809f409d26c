//! An index of write scope globs, so that each is compared only with those that could overlap it.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::error::Result;
use crate::formats::scope::Pattern;

/// One glob of one ticket's write scope.
#[derive(Clone)]
pub(super) struct TicketGlob {
    pub ticket: usize,
    pub glob: String,
    pub pattern: Pattern,
}

impl TicketGlob {
    pub fn new(ticket: usize, glob: &str) -> Result<Self> {
        Ok(Self { ticket, glob: glob.to_owned(), pattern: Pattern::new(glob)? })
    }
}

/// The last ticket to use each pattern, keyed by its literal prefix and then its literal ending.
#[derive(Default)]
pub(super) struct GlobIndex(BTreeMap<String, BTreeMap<String, BTreeMap<Pattern, TicketGlob>>>);

impl GlobIndex {
    pub fn add(&mut self, entry: TicketGlob) {
        let by_ending = self.0.entry(entry.pattern.prefix()).or_default();
        let entries = by_ending.entry(entry.pattern.ending()).or_default();
        entries.insert(entry.pattern.clone(), entry);
    }

    /// Removes the globs inside `pattern`. Whatever overlaps one of them overlaps `pattern` too.
    pub fn remove_inside(&mut self, pattern: &Pattern) {
        if !pattern.is_whole_folder() {
            return;
        }
        let prefix = pattern.prefix();
        // Its own key may hold a file of the folder's name, which `folder/**` does not cover.
        let keys =
            self.0.range((Bound::Excluded(prefix.clone()), Bound::Unbounded)).map(|(key, _)| key);
        let inside: Vec<String> =
            keys.take_while(|key| key.starts_with(&prefix)).cloned().collect();
        inside.iter().for_each(|key| _ = self.0.remove(key));
    }

    pub fn last_ticket_with(&self, pattern: &Pattern) -> Option<usize> {
        Some(self.0.get(&pattern.prefix())?.get(&pattern.ending())?.get(pattern)?.ticket)
    }

    /// The globs that `wanted` accepts and that may overlap `pattern`.
    pub fn overlapping(
        &self,
        pattern: &Pattern,
        wanted: impl Fn(&TicketGlob) -> bool,
    ) -> impl Iterator<Item = &TicketGlob> {
        let ending = pattern.ending();
        let near =
            related(&self.0, pattern.prefix()).flat_map(move |map| related(map, ending.clone()));
        near.flat_map(BTreeMap::values)
            .filter(move |entry| wanted(entry) && entry.pattern.may_overlap(pattern))
    }
}

/// The values whose key is a prefix of `key`, or starts with it. No other globs can overlap.
fn related<V>(map: &BTreeMap<String, V>, key: String) -> impl Iterator<Item = &V> {
    let shorter: Vec<&V> = key.char_indices().filter_map(|(end, _)| map.get(&key[..end])).collect();
    let longer = map.range(key.clone()..).take_while(move |(other, _)| other.starts_with(&key));
    shorter.into_iter().chain(longer.map(|(_, value)| value))
}
