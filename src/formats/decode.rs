//! Files as people save them, into the one form of text that the readers take.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use regex::Regex;

use super::limits::{self, invalid};
use super::pattern;
use crate::error::Result;

/// The text of a plan file, with `\n` for line ends and no byte order mark.
///
/// Takes UTF-8, UTF-16 and Windows-1252. Refuses a file that is empty, binary or larger than
/// [`MAX_BYTES`](super::MAX_BYTES).
pub fn decode(bytes: &[u8]) -> Result<String> {
    limits::bytes(bytes.len())?;
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let (text, damaged) = encoding.decode_without_bom_handling(&bytes[bom..]);
    let stray = |c: &char| c.is_control() && !c.is_whitespace() && *c != '\u{1b}';
    let line_of = |c| text.split(c).next().unwrap_or_default().matches('\n').count() + 1;
    let hint = "give a markdown file; save a document from a word processor as plain text first";
    if text.chars().filter(stray).count() > 2 + text.len() / 50 {
        return Err(invalid("the file is binary, not text", hint));
    }
    if text.contains('\0') {
        let message = format!("the file looks binary: line {} has a NUL byte", line_of('\0'));
        return Err(invalid(message, format!("take that byte out, or {hint}")));
    }
    if damaged {
        let line = line_of('\u{fffd}');
        return Err(invalid(
            format!("line {line} is not valid {}", encoding.name()),
            "mend that line, and save the file as UTF-8",
        ));
    }
    unix_text(&text)
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // Markdown's own characters are ASCII, which in UTF-16 has a zero on one side.
    let units = |is: fn(&[u8]) -> bool| bytes.chunks_exact(2).filter(|unit| is(unit)).count();
    let little = units(|unit| matches!(unit, [b'\n' | b'\r' | b' ' | b'#' | b'-' | b'"', 0]));
    let big = units(|unit| matches!(unit, [0, b'\n' | b'\r' | b' ' | b'#' | b'-' | b'"']));
    if bytes.len().is_multiple_of(2) && little.max(big) > bytes.len() / 200 {
        let encoding = if little >= big { UTF_16LE } else { UTF_16BE };
        // One stray zero in a short file is not UTF-16: it would leave real line ends behind.
        if units(|unit| unit.contains(&b'\n') && !unit.contains(&0)) <= little.max(big) / 2 {
            return encoding;
        }
    }
    // Windows-1252 hardly ever forms a UTF-8 sequence, so a file that mostly does is damaged UTF-8.
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        bad += chunk.invalid().len();
    }
    if bad > good { WINDOWS_1252 } else { UTF_8 }
}

/// `text` with `\n` for line ends and no byte order mark, unless it is empty.
pub(super) fn unix_text(text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if text.trim().is_empty() {
        return Err(invalid(
            "the file is empty",
            "write a `# Title`, a `## Ticket` and a list of tasks in it",
        ));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}"))
}

/// Whether `c` looks like a space and is none to CommonMark. Word processors put these in.
pub(super) fn is_hard_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// `text` as the markdown parser should see it.
pub(super) fn markdown_text(text: &str) -> Result<String> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
    // A plan that was piped from an agent's terminal output may still be coloured.
    let text = if text.contains('\u{1b}') { COLOUR.replace_all(text, "") } else { text.into() };
    Ok(unix_text(&text)?.replace(is_hard_space, " "))
}
