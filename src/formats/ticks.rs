//! How a planner marks work as done, and how that is written into its file.

use std::ops::Range;

use super::decode::{encoding_of, is_hard_space};
use super::limits::invalid;
use crate::error::Result;
use crate::model::TaskId;

/// What shows, in one file, that all of `tasks` are done.
#[derive(Clone, Debug)]
pub(crate) struct Mark {
    pub file: usize,
    pub tasks: Vec<TaskId>,
    pub tick: Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Tick {
    Replace(Replacement),
    /// A program owns the file, so the user runs this.
    Command(Vec<String>),
    /// A file of this name, beside the plan's.
    File(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Replacement {
    /// Where `old` begins: a byte offset while the file is read, and then a count of characters.
    start: usize,
    old: String,
    new: &'static str,
}

impl Tick {
    pub(super) fn replace(text: &str, bytes: Range<usize>, new: &'static str) -> Self {
        Self::Replace(Replacement { start: bytes.start, old: text[bytes].to_owned(), new })
    }
}

/// Turns offsets in `text` into counts of characters, which also hold for the file as it was saved.
pub(super) fn count_characters(marks: &mut [Mark], text: &str) {
    let mut starts = Vec::from_iter(marks.iter_mut().filter_map(|mark| match &mut mark.tick {
        Tick::Replace(replacement) => Some(&mut replacement.start),
        _ => None,
    }));
    starts.sort();
    let (mut offset, mut count) = (0, 0);
    for start in starts {
        count += text[offset..*start].chars().count();
        offset = std::mem::replace(start, count);
    }
}

/// The file `bytes` with the replacements made. Its encoding, line ends and all else stay.
pub(crate) fn with_ticks(bytes: &[u8], mut replacements: Vec<&Replacement>) -> Result<Vec<u8>> {
    let encoding = encoding_of(bytes);
    let encode = |text: &str| match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0.into_owned(),
    };
    let refuse = || {
        let hint = "save it as UTF-8, with no terminal escape codes";
        invalid("the file cannot be ticked without changing its other bytes", hint)
    };
    let saved = encoding.decode_without_bom_handling(bytes).0;
    if encode(&saved) != bytes || saved.contains('\u{1b}') {
        return Err(refuse());
    }
    // The offset of each character that the reader saw.
    let first = saved.len() - saved.trim_start_matches('\u{feff}').len();
    let offsets = saved.char_indices().map(|(at, _)| at);
    let mut offsets =
        offsets.filter(|&at| at >= first && !saved[at..].starts_with("\r\n")).enumerate();
    replacements.sort_by_key(|it| it.start);
    replacements.dedup_by_key(|it| it.start);
    let (mut text, mut copied) = (String::new(), 0);
    for Replacement { start, old, new } in replacements {
        let (_, at) = offsets.find(|(count, _)| count == start).ok_or_else(refuse)?;
        let found: String = saved[at..].chars().take(old.chars().count()).collect();
        if at < copied || found != *old && found.replace(is_hard_space, " ") != *old {
            return Err(refuse());
        }
        text.extend([&saved[copied..at], new]);
        copied = at + found.len();
    }
    Ok(encode(&(text + &saved[copied..])))
}
