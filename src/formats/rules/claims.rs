//! The globs that tickets have claimed, indexed so that each is compared only with its neighbours.

use std::collections::BTreeMap;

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

/// The latest claim to each pattern, by the pattern's literal prefix.
#[derive(Default)]
pub(super) struct Claims(BTreeMap<String, Vec<Claim>>);

impl Claims {
    pub fn add(&mut self, claim: Claim) {
        let claims = self.0.entry(claim.pattern.prefix()).or_default();
        claims.retain(|other| other.pattern != claim.pattern);
        claims.push(claim);
    }

    pub fn holder(&self, pattern: &Pattern) -> Option<usize> {
        let mut claims = self.0.get(&pattern.prefix())?.iter();
        claims.find(|claim| claim.pattern == *pattern).map(|claim| claim.ticket)
    }

    /// The claims that `wanted` picks and that may overlap `pattern`.
    pub fn overlapping(
        &self,
        pattern: &Pattern,
        wanted: impl Fn(&Claim) -> bool,
    ) -> impl Iterator<Item = &Claim> {
        // Two globs can meet only if one's prefix begins the other's.
        let prefix = pattern.prefix();
        let shorter: Vec<_> =
            prefix.char_indices().filter_map(|(end, _)| self.0.get(&prefix[..end])).collect();
        let longer =
            self.0.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&prefix));
        let near = shorter.into_iter().chain(longer.map(|(_, claims)| claims)).flatten();
        near.filter(move |claim| wanted(claim) && claim.pattern.may_overlap(pattern))
    }
}
