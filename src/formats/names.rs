//! Finds the name and the number in a heading such as `**Task 3:** Name`.

use std::sync::LazyLock;

use regex::Regex;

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
    number.starts_with(|c: char| c.is_ascii_digit()).then(|| text.split_at(number.len()))
}

/// `name` without a `Task 3:` or `2.1` before it: a ticket's number is its position.
pub(super) fn without_number(name: &str) -> &str {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^ (?: [^\pL\pN]* (?i-u:task|phase|ticket|milestone) \s* \#? [0-9][0-9.]* [a-zA-Z]?
                         (?: \s* [:：)] | \.\s | \s+ [-–—] | \s ) \s*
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
        ] {
            assert_eq!(super::without_number(name), expected);
        }
    }
}
