//! Turns the bytes of a plan file into the text that the readers take.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::limits::{self, invalid};
use crate::error::Result;

/// The text of a plan file, with `\n` for line ends and no byte order mark.
///
/// Reads UTF-8, UTF-16 and the legacy encodings that browsers detect. Refuses a file that is empty,
/// binary or larger than [`MAX_BYTES`](super::MAX_BYTES).
pub fn decode(bytes: &[u8]) -> Result<String> {
    limits::bytes(bytes.len())?;
    let (text, encoding, damaged) = encoding_of(bytes).decode(bytes);
    let is_binary = |c: &char| c.is_control() && !c.is_whitespace() && *c != '\u{1b}';
    let line_of = |c| text.split(c).next().unwrap_or_default().matches('\n').count() + 1;
    let hint = "give a markdown file; save a document from a word processor as plain text first";
    let has_controls =
        text.bytes().any(|byte| byte < b' ' && !b"\t\n\r".contains(&byte) || byte >= 0x7f);
    if has_controls && text.chars().filter(is_binary).count() > 2 + text.len() / 50 {
        return Err(invalid("the file is binary, not text", hint));
    }
    if text.contains('\0') {
        let message = format!("the file looks binary: line {} has a NUL byte", line_of('\0'));
        return Err(invalid(message, format!("remove that byte, or {hint}")));
    }
    if damaged {
        let line = line_of('\u{fffd}');
        return Err(invalid(
            format!("line {line} is not valid {}", encoding.name()),
            "fix that line, and save the file as UTF-8",
        ));
    }
    unix_text(&text).map(Cow::into_owned)
}

pub(super) fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    marked.or_else(|| unicode(bytes)).unwrap_or_else(|| legacy(bytes))
}

/// The legacy encoding that fits `bytes` best.
fn legacy(bytes: &[u8]) -> &'static Encoding {
    /// The detector takes seconds for 10 MB.
    const SAMPLE: usize = 256 * 1024;
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    // A western domain makes Windows-1252 win a close call. Without it, `naïve` becomes `naīve`.
    detector.guess(Some(b"fr"), Utf8Detection::Allow)
}

/// The two cases that the detector would read as a legacy encoding: UTF-16, and damaged UTF-8.
fn unicode(bytes: &[u8]) -> Option<&'static Encoding> {
    if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() {
        return Some(UTF_8);
    }
    // Markdown's own characters are ASCII, which in UTF-16 has a zero on one side.
    let units = |is: fn(&[u8]) -> bool| bytes.chunks_exact(2).filter(|unit| is(unit)).count();
    let little = units(|unit| matches!(unit, [b'\n' | b'\r' | b' ' | b'#' | b'-' | b'"', 0]));
    let big = units(|unit| matches!(unit, [0, b'\n' | b'\r' | b' ' | b'#' | b'-' | b'"']));
    if bytes.len().is_multiple_of(2)
        && little.max(big) > bytes.len() / 200
        // A short file with one NUL is not UTF-16: its line ends have no zero.
        && units(|unit| unit.contains(&b'\n') && !unit.contains(&0)) <= little.max(big) / 2
    {
        return Some(if little >= big { UTF_16LE } else { UTF_16BE });
    }
    let valid = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().bytes());
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    (invalid == 0 || invalid <= valid.filter(|&byte| byte >= 0xc0).count()).then_some(UTF_8)
}

/// `text` with `\n` for line ends and no byte order mark, unless it is empty.
pub(super) fn unix_text(text: &str) -> Result<Cow<'_, str>> {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if text.trim().is_empty() {
        return Err(invalid(
            "the file is empty",
            "write a `# Title`, a `## Ticket` and a list of tasks in it",
        ));
    }
    Ok(match text.contains('\r') || text.contains('\0') {
        true => text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}").into(),
        false => text.into(),
    })
}

/// Whether `c` is a non-breaking space. Word processors add them, and CommonMark reads them as text.
pub(super) fn is_hard_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// `text` as the markdown parser should see it.
pub(super) fn markdown_text(text: &str) -> Result<Cow<'_, str>> {
    if text.is_ascii() && !text.contains('\u{1b}') {
        return unix_text(text);
    }
    // A plan that was piped from an agent's terminal output may still be coloured. Each line is
    // stripped separately, so that a code with no end cannot hide the lines after it.
    let strip = || Vec::from_iter(text.split('\n').map(console::strip_ansi_codes)).join("\n");
    let stripped = text.contains('\u{1b}').then(strip);
    Ok(unix_text(stripped.as_deref().unwrap_or(text))?.replace(is_hard_space, " ").into())
}

/// `text` as the JSON parser should see it. Neither a commit message nor a variable can hold a NUL.
pub(super) fn json_text(text: &str) -> Result<Cow<'_, str>> {
    let text = unix_text(text)?;
    if !text.contains(r"\u0000") {
        return Ok(text);
    }
    Ok(Vec::from_iter(text.split(r"\\").map(|part| part.replace(r"\u0000", r"\ufffd")))
        .join(r"\\")
        .into())
}
