//! Which lines trunk's commits have added to one file and removed from it.
//!
//! To try each ticket against each commit that touched its files costs their product. A commit can
//! only have a ticket's change once trunk has had its new lines, and has lost its deleted ones.

use std::collections::{HashMap, HashSet};

/// For each line, the number of the first version in which that may have happened.
#[derive(Default)]
pub(super) struct FileHistory {
    added: HashMap<Vec<u8>, usize>,
    removed: HashMap<Vec<u8>, usize>,
    text: Vec<u8>,
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

impl FileHistory {
    /// Adds the file's next version. The first is number 0.
    pub fn push(&mut self, number: usize, text: Vec<u8>) {
        let (old, new) = differing(&self.text, &text);
        for (part, seen) in [(old, &mut self.removed), (new, &mut self.added)] {
            for line in lines(part) {
                if !seen.contains_key(line) {
                    seen.insert(line.to_vec(), number);
                }
            }
        }
        self.text = text;
    }

    /// The first version that may have the change from `old` to `new`, if any can.
    pub fn earliest_with(&self, old: &[u8], new: &[u8]) -> Option<usize> {
        let (was, is) = differing(old, new);
        let only = |part, whole| {
            let mut own: HashSet<&[u8]> = lines(part).collect();
            lines(whole).for_each(|line| _ = own.remove(line));
            own
        };
        let added = only(is, old).into_iter().map(|line| self.added.get(line).copied());
        // A line that trunk did not begin with may be one of a ticket below.
        let removed = only(was, new).into_iter().filter(|&line| self.added.get(line) == Some(&0));
        let removed = removed.map(|line| self.removed.get(line).copied());
        added.chain(removed).try_fold(0, |latest, version| Some(latest.max(version?)))
    }
}

/// Both texts without the whole lines that they begin and end with alike.
fn differing<'a>(old: &'a [u8], new: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    const BLOCK: usize = 256;
    let blocks =
        old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count()
            * BLOCK;
    let same =
        blocks + old[blocks..].iter().zip(&new[blocks..]).take_while(|(a, b)| a == b).count();
    let start = old[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let blocks =
        old.rchunks_exact(BLOCK).zip(new.rchunks_exact(BLOCK)).take_while(|(a, b)| a == b).count()
            * BLOCK;
    let same = blocks
        + old.iter().rev().zip(new.iter().rev()).skip(blocks).take_while(|(a, b)| a == b).count();
    let tail = old[old.len() - same..]
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(0, |at| same - at - 1);
    (&old[..old.len() - tail], &new[..new.len() - tail])
}

#[test]
fn a_change_is_ruled_out_only_until_trunk_has_its_lines() {
    let mut history = FileHistory::default();
    for (number, text) in ["a\nb\nc\n", "a\nB\nc\n", "a\nB\n", "a\nBB\nd"].into_iter().enumerate() {
        history.push(number, text.into());
    }
    let earliest = |old: &str, new: &str| history.earliest_with(old.as_bytes(), new.as_bytes());
    assert_eq!(earliest("a\nb\nc\n", "a\nB\nc\n"), Some(1));
    assert_eq!(earliest("a\nb\nc\n", "a\nb\n"), Some(2));
    assert_eq!(earliest("a\nb\nc\n", "a\nb\nc\nd"), Some(3));
    assert_eq!(earliest("a\nx\n", "a\n"), Some(0));
    assert_eq!(earliest("a\nb\nc\n", "b\nc\n"), None);
    assert_eq!(earliest("a\nb\nc\n", "a\nb\nc\ne\n"), None);
}
