//! The marks in a step's text: `[approval]`, `[P]`, `[optional]` and `accept:`.
//!
//! They are found in the source, before escapes are resolved, so a backslash makes one plain text.

use super::inline::{accept_command, plain, split_span};

#[derive(Default)]
pub struct MarkedText {
    /// What the step says, without its marks.
    pub text: String,
    pub approval: bool,
    pub parallel: bool,
    pub optional: bool,
    pub accept: Vec<String>,
}

impl MarkedText {
    pub fn new(raw: &str) -> Self {
        let mut marked = Self::default();
        let without_commands = take_commands(raw, &mut marked.accept);
        let mut rest = without_commands.trim();
        while let Some((mark, before)) = last_mark(rest) {
            match &*mark.to_ascii_lowercase() {
                // A file can ask for an approval, never give one.
                "[approval]" | "[approved]" => marked.approval = true,
                "[optional]" => marked.optional = true,
                _ if is_parallel(mark) => marked.parallel = true,
                _ => break,
            }
            rest = before.trim_end();
        }
        marked.text = match early_parallel_mark(rest) {
            Some((before, after)) => {
                marked.parallel = true;
                plain(&format!("{before}{after}"))
            }
            None => plain(rest),
        };
        if marked.text.trim().is_empty() {
            marked.text = raw.to_owned();
        }
        marked
    }
}

fn is_parallel(word: &str) -> bool {
    matches!(word, "[P]" | "(P)")
}

/// The brackets that end `raw`, bold or not, and what precedes them.
fn last_mark(raw: &str) -> Option<(&str, &str)> {
    let raw = raw.strip_suffix('.').unwrap_or(raw);
    let bold = raw.strip_suffix("**");
    let text = bold.unwrap_or(raw);
    text.ends_with([']', ')']).then_some(())?;
    let (before, mark) = text.split_at(text.rfind(['[', '('])?);
    let before = if bold.is_some() { before.strip_suffix("**")? } else { before };
    (!before.ends_with('\\')).then_some((mark, before))
}

/// The text before and after a `[P]` among the first words, as in `T012 [US1] [P] Add the model`.
fn early_parallel_mark(raw: &str) -> Option<(&str, &str)> {
    let mut at = 0;
    for word in raw.split_inclusive(' ').take(3).take_while(|word| !word.contains('`')) {
        if is_parallel(word.trim_end().trim_matches('*')) {
            return Some((&raw[..at], &raw[at + word.len()..]));
        }
        at += word.len();
    }
    None
}

fn take_commands(raw: &str, commands: &mut Vec<String>) -> String {
    if !raw.contains("accept:") {
        return raw.to_owned();
    }
    let (mut text, mut rest) = (String::new(), raw);
    while let Some(at) = rest.find(['`', '\\']) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let after = if let Some(escaped) = rest.strip_prefix('\\') {
            escaped.strip_prefix(['`', '\\']).unwrap_or(escaped)
        } else {
            let Some((code, after)) = split_span(rest) else { break };
            if let Some(command) = accept_command(code) {
                commands.push(command.to_owned());
                text.truncate(text.trim_end().len());
                rest = after;
                continue;
            }
            after
        };
        text.push_str(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    text + rest
}
