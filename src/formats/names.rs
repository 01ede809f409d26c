//! Finds the name and the number in a heading such as `**Task 3:** Name`.

use std::sync::LazyLock;

use regex::Regex;

use super::markdown::{after_marker, split_checkbox};
use super::pattern;
use crate::model::Slug;
use crate::model::naming::{Noun, slug_from_prose};

/// The slug of a name. Emoji would otherwise be spelled out in it.
pub(super) fn slug(name: &str, noun: Noun) -> Slug {
    let is_emoji =
        |c| matches!(c, '\u{2190}'..='\u{2bff}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}');
    slug_from_prose(&name.replace(is_emoji, " "), noun)
}

/// What a plan's title is about, without the words that generators put in every title.
pub(super) fn subject(title: &str) -> &str {
    static BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^ (?: (?i-u: (?:implementation\ )? tasks | implementation\ plan ) (?: \s* [:：] | \s+ [-–—] \s ) )?
                   (.*?) (?i-u: \b implementation\ plan )? $",
        )
    });
    let rest = BOILERPLATE.captures(title).and_then(|found| found.get(1)).map(|rest| rest.as_str());
    rest.filter(|rest| rest.contains(char::is_alphanumeric)).unwrap_or(title)
}

/// `name`, shortened for use in messages and in other names.
pub(super) fn shorten(name: &str) -> String {
    const LIMIT: usize = 200;
    name.char_indices()
        .nth(LIMIT)
        .map_or_else(|| name.to_owned(), |(end, _)| format!("{}…", &name[..end]))
}

pub(super) fn or_fallback(name: String, fallback: &str) -> String {
    if name.trim().is_empty() { fallback.to_owned() } else { name }
}

pub(super) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` if it is short enough for a name, and else its first sentence or its first words.
pub(super) fn headline(text: &str) -> String {
    const LIMIT: usize = 100;
    let Some((end, _)) = text.char_indices().nth(LIMIT) else { return text.to_owned() };
    let start = &text[..end];
    match start.find(". ").or(start.find('。')).or(start.find(": ")).filter(|&at| at > 20) {
        Some(end) => text[..end].to_owned(),
        None => format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words)),
    }
}

/// A heading's words in lower case, without its number and punctuation.
pub(super) fn section_name(raw: &str) -> String {
    let words = raw.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Whether a heading is one such as `Risks`, which describes a plan and is not work.
pub(super) fn is_about_the_plan(raw: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x-u) ^ ((key|open|project|technical|file|current|expected|design|executive|implementation|related|known|directory|future|task|progress|success|non|out\ of|table\ of)\ )?
              (overview|summary|introduction|background|context|motivation|goals?|scope|risks?|assumptions|constraints|notes?|questions|references?|links
              |examples?|usage|output|architecture|decisions|appendix|structure|map|files|state|criteria|contents|glossary|change\ ?log|legend|dependency\ graph)
              (\ (and\ )?(mitigations?|context|goals|scope|notes))? $",
        )
    });
    NAME.is_match(&section_name(raw))
}

/// The number of a heading such as `Task 3` or `Phase 2`.
pub(super) fn work_number(raw: &str) -> Option<&str> {
    let mut words = ["task", "phase", "step", "milestone"].into_iter();
    let (number, rest) = words.find_map(|word| split_numbered(word, raw))?;
    let start = super::offset_in(raw, number);
    Some(
        &raw[start
            ..start
                + number.len()
                + usize::from(rest.starts_with(|c: char| c.is_ascii_alphabetic()))],
    )
}

pub(super) fn is_numbered_work(raw: &str) -> bool {
    work_number(raw).is_some()
}

/// Whether a list item begins with its place in a sequence, as `T1`, `TASK-001`, `Step 1` and `1.1` do.
pub(super) fn has_sequence_number(raw: &str) -> bool {
    static FIRST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^[*\[`]*((T|(?i-u:task|step))[ -]?[0-9][0-9.]*|[0-9]+\.([0-9]+\.)*1?)[*\]`:]* ")
    });
    FIRST.is_match(raw)
}

/// An id in the form that is compared: `02-01` and `2-1` are the same.
pub(super) fn id_key(id: &str) -> String {
    static ZEROS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^0-9])0+([0-9])"));
    ZEROS.replace_all(&id.to_lowercase(), "$1$2").into_owned()
}

/// The text of a line that is a list item, without its marker and checkbox.
pub(super) fn list_item(line: &str) -> Option<&str> {
    let text = after_marker(line)?.strip_prefix(' ')?.trim_start();
    Some(split_checkbox(text).map_or(text, |(_, rest)| rest.trim_start()))
}

/// `raw` without the `#2` that Backlog.md puts before a criterion.
pub(super) fn without_criterion_number(raw: &str) -> &str {
    let rest =
        raw.strip_prefix('#').and_then(leading_number).and_then(|(_, rest)| rest.strip_prefix(' '));
    rest.unwrap_or(raw)
}

/// Splits `Task 3: Name` after the number, where `word` is `task`. Ignores bold and emoji.
pub(super) fn split_numbered<'a>(word: &str, raw: &'a str) -> Option<(&'a str, &'a str)> {
    let text = raw.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (label, rest) = text.split_at_checked(word.len())?;
    label.eq_ignore_ascii_case(word).then_some(())?;
    leading_number(rest.trim_start().trim_start_matches('#'))
}

/// The number at the start of `raw`, such as `2` or `2.1`, and what follows it.
pub(super) fn leading_number(raw: &str) -> Option<(&str, &str)> {
    let text = raw.trim_start_matches('*');
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let number = text[..end].trim_end_matches('.');
    // `3a` is a number, but `768px` and `2FA` are words.
    let is_word = text[number.len()..].bytes().take_while(u8::is_ascii_alphanumeric).count() > 1;
    (number.starts_with(|c: char| c.is_ascii_digit()) && !is_word)
        .then(|| text.split_at(number.len()))
}

/// `name` without a `Task 3:` or `2.1` before it: a ticket's number is its position.
pub(super) fn without_number(name: &str) -> &str {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^ (?: [^\pL\pN]* (?i-u:task|phase|ticket|milestone) \s* \#? [0-9][0-9.]* (?: [a-zA-Z]? (?: \s* [:：)] | \.\s | \s+ [-–—] ) | [a-z]? \s )
                         \s*
                       | [0-9]+ (?: \.[0-9]+ )* [.)] \s+ )",
        )
    });
    let rest = NUMBER.find(name).map(|number| &name[number.end()..]);
    rest.filter(|rest| rest.contains(char::is_alphanumeric)).unwrap_or(name)
}

/// The position and the name in a heading that `stack` wrote: `2. Name` or `Task 2: Name`.
pub(super) fn split_position(raw: &str) -> (Option<&str>, &str) {
    let text = raw.strip_prefix("Task ").unwrap_or(raw);
    let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    match rest.strip_prefix(". ").or_else(|| rest.strip_prefix(": ")) {
        Some(name) if !number.is_empty() => (Some(number), name.trim_start()),
        _ => (None, raw),
    }
}

/// The text inside `~~text~~ (dropped)`, and whether it was struck through.
pub(super) fn split_strikethrough(raw: &str) -> (&str, bool) {
    let Some(text) = raw.strip_suffix(" (dropped)").unwrap_or(raw).strip_prefix("~~") else {
        // Removing the `~~` restores it, even if `(dropped)` is still there.
        return (raw.strip_suffix(" (dropped)").unwrap_or(raw), false);
    };
    text.strip_suffix("~~").map_or((raw, false), |text| (text, true))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_number_is_taken_off() {
        for (name, expected) in [
            ("Phase 3.1: Wire", "Wire"),
            ("Task 2. Wire", "Wire"),
            ("Milestone 2: Wire", "Wire"),
            ("Phase 3.1", "Phase 3.1"),
            ("1.2", "1.2"),
            ("Task 3D viewer", "Task 3D viewer"),
            ("Task 3B: Wire", "Wire"),
        ] {
            assert_eq!(super::without_number(name), expected);
        }
    }
}
