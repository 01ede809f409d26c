//! One line of text, into markdown and back: `plain(&escape(text))` is `text`.

use std::fmt::Write;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::formats::decode::is_hard_space;
use crate::model::text::is_bidi_control;

/// The text of inline markdown, with escapes resolved and bold removed.
///
/// Code, links and other emphasis stay as written: `__init__.py` and `src/**/*.rs` are not styling.
pub fn plain(raw: &str) -> String {
    let raw = raw.trim();
    if !raw.contains(['\\', '&']) && !raw.contains("**") {
        return raw.to_owned();
    }
    // After other text, nothing in it can open a block.
    let source = format!(". {raw}");
    let (mut text, mut copied) = (String::new(), 0);
    for (event, range) in Parser::new(&source).into_offset_iter() {
        match event {
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
            _ if range.end <= copied => {}
            Event::Text(part) => text.push_str(&part),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => {
                if !is_bold(&source, &range) {
                    text.push_str(&source[range.start..][..2]);
                }
            }
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                text.push_str(&source[range.start..][..1]);
            }
            _ => {
                copied = range.end;
                text.push_str(&source[range]);
            }
        }
    }
    text.split_off(2.min(text.len()))
}

fn is_bold(source: &str, range: &Range<usize>) -> bool {
    let (before, span) = (&source[..range.start], &source[range.clone()]);
    span.starts_with("**") && !span.starts_with("**/") && !before.ends_with('/')
}

/// Whether `c` could control a terminal, reorder displayed text, or be changed on import.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || is_hard_space(c) || is_bidi_control(c) || c == '\u{feff}'
}

/// `text` as one line of markdown that holds no structure, HTML or marks. Plain code spans stay.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let strikes = text.matches('~').nth(1).is_some();
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        if let Some(span) = plain_code_span(&text[at..]).filter(|_| !before.ends_with('`')) {
            out.push_str(span);
            at += span.len();
            continue;
        }
        at += c.len_utf8();
        if is_unsafe(c) || c.is_whitespace() && (before.is_empty() || after.is_empty()) {
            entity(&mut out, c);
            continue;
        }
        let special = match c {
            '\\' | '`' | '*' | '<' => true,
            '_' => {
                !before.ends_with(char::is_alphanumeric)
                    || !after.starts_with(char::is_alphanumeric)
            }
            '&' => after.starts_with(|c: char| c == '#' || c.is_ascii_alphanumeric()),
            '~' => strikes || before.is_empty() || after.is_empty(),
            '[' => before.is_empty() || after.starts_with("P]"),
            '(' => before.ends_with(']') || after.starts_with("P)") || after == "dropped)",
            ']' => after.is_empty() || after == ".",
            '#' => before.is_empty() || after.is_empty(),
            '.' | ')' => {
                digits > 0 && before.len() == digits && (after.is_empty() || after.starts_with(' '))
            }
            '-' | '+' | '=' | '>' | '|' | '$' => before.is_empty(),
            _ => false,
        };
        if special {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

pub fn entity(out: &mut String, c: char) {
    let _ = write!(out, "&#{};", u32::from(c));
}

/// The code span at the start of `text`, if it would be read back unchanged.
fn plain_code_span(text: &str) -> Option<&str> {
    let (code, after) = text.strip_prefix('`')?.split_once('`')?;
    let plain = !code.is_empty() && !after.starts_with('`') && !code.contains(is_unsafe);
    (plain && accept_command(code).is_none()).then(|| &text[..code.len() + 2])
}

/// The command in a code span that reads `accept: CMD`.
pub fn accept_command(code: &str) -> Option<&str> {
    let (label, command) = code.trim_start().split_at_checked("accept:".len())?;
    Some(command.trim()).filter(|command| label == "accept:" && !command.is_empty())
}

/// A value such as a command or a glob, as a code span.
///
/// A code span has no escapes, so a value that needs them is a JSON string in one, after a `$`.
pub fn code(value: &str) -> String {
    if value.is_empty() || value.contains(is_unsafe) || value.trim() != value {
        return format!("${}", code(&json_string(value)));
    }
    code_span(value)
}

/// One line of text in a code span that nothing in it can close.
pub fn code_span(text: &str) -> String {
    let longest = longest_backticks(text);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The value at the start of `raw`, as [`code`] writes it, and what follows.
pub fn split_code(raw: &str) -> Option<(String, &str)> {
    if let Some(quoted) = raw.strip_prefix('$') {
        let (json, rest) = split_span(quoted)?;
        return Some((serde_json::from_str::<String>(json).ok()?.replace('\0', "\u{fffd}"), rest));
    }
    split_span(raw).map(|(value, rest)| (value.to_owned(), rest))
}

/// The inside of the code span at the start of `raw`, and what follows.
pub fn split_span(raw: &str) -> Option<(&str, &str)> {
    let run = |text: &str| text.bytes().take_while(|&byte| byte == b'`').count();
    let fence = Some(run(raw)).filter(|&len| len > 0)?;
    let mut at = fence;
    loop {
        at += raw[at..].find('`')?;
        match run(&raw[at..]) {
            len if len == fence => return Some((raw[fence..at].trim(), &raw[at + len..])),
            len => at += len,
        }
    }
}

/// `text` as a string that JSON and YAML both read, and that is safe to print.
pub fn json_string(text: &str) -> String {
    printable_json(&serde_json::Value::from(text).to_string())
}

/// `json` with the characters that [`is_unsafe`] names as `\u` escapes.
pub fn printable_json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && is_unsafe(c) || matches!(c, '\u{fffe}' | '\u{ffff}') {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}
