//! Differences between two texts, as ranges of lines.

use std::ops::Range;

use crate::error::Result;

/// Lines `old` of one text became lines `new` of the other, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The lines of `text`, each with its ending.
pub(crate) fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// The hunks between two texts, with no context.
pub(crate) fn hunks(old: &[u8], new: &[u8]) -> Result<Vec<Hunk>> {
    let mut options = git2::DiffOptions::new();
    options.context_lines(0).interhunk_lines(0).force_text(true).indent_heuristic(true);
    let patch = git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    // A diff counts from 1, and gives an empty range as the line before it.
    let range = |start: u32, len: u32| {
        let start = (start - u32::from(len > 0)) as usize;
        start..start + len as usize
    };
    (0..patch.num_hunks())
        .map(|index| {
            let (hunk, _) = patch.hunk(index)?;
            Ok(Hunk {
                old: range(hunk.old_start(), hunk.old_lines()),
                new: range(hunk.new_start(), hunk.new_lines()),
            })
        })
        .collect()
}
