//! The globs that tickets have claimed, indexed so that each is compared only with its neighbours.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::error::Result;
use crate::formats::scope::Pattern;

/// One glob of one ticket's write scope.
#[derive(Clone)]
pub(super) struct Claim {
    pub ticket: usize,
    pub glob: String,
    pub pattern: Pattern,
}

impl Claim {
    pub fn new(ticket: usize, glob: &str) -> Result<Self> {
        Ok(Self { ticket, glob: glob.to_owned(), pattern: Pattern::new(glob)? })
    }
}

/// The latest claim to each pattern, by the pattern's literal prefix and then its literal ending.
#[derive(Default)]
pub(super) struct Claims(BTreeMap<String, BTreeMap<String, BTreeMap<Pattern, Claim>>>);

impl Claims {
    pub fn add(&mut self, claim: Claim) {
        let by_ending = self.0.entry(claim.pattern.prefix()).or_default();
        let claims = by_ending.entry(claim.pattern.ending()).or_default();
        claims.insert(claim.pattern.clone(), claim);
    }

    /// Forgets the claims that lie inside `pattern`: whatever meets one of them meets it too.
    pub fn forget_inside(&mut self, pattern: &Pattern) {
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

    pub fn holder(&self, pattern: &Pattern) -> Option<usize> {
        Some(self.0.get(&pattern.prefix())?.get(&pattern.ending())?.get(pattern)?.ticket)
    }

    /// The claims that `wanted` picks and that may overlap `pattern`.
    pub fn overlapping(
        &self,
        pattern: &Pattern,
        wanted: impl Fn(&Claim) -> bool,
    ) -> impl Iterator<Item = &Claim> {
        let ending = pattern.ending();
        let near =
            related(&self.0, pattern.prefix()).flat_map(move |map| related(map, ending.clone()));
        near.flat_map(BTreeMap::values)
            .filter(move |claim| wanted(claim) && claim.pattern.may_overlap(pattern))
    }
}

/// The values whose keys begin `key` or begin with it. Only globs that are so related can meet.
fn related<V>(map: &BTreeMap<String, V>, key: String) -> impl Iterator<Item = &V> {
    let shorter: Vec<&V> = key.char_indices().filter_map(|(end, _)| map.get(&key[..end])).collect();
    let longer = map.range(key.clone()..).take_while(move |(other, _)| other.starts_with(&key));
    shorter.into_iter().chain(longer.map(|(_, value)| value))
}
