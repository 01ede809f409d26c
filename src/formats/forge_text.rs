//! Escapes a plan's text for a forge, so that it cannot mention a user, close an issue, run a quick
//! action or imitate one of our markers.

use std::fmt::Display;
use std::sync::LazyLock;

use pulldown_cmark::Options;
use regex::Regex;

use super::markdown::quote::code_in;
use super::{code_span, fenced_as, pattern};
use crate::model::text::one_line;

/// Invisible. No forge finds a mention or a keyword across it.
const JOINER: char = '\u{2060}';

/// Forges refuse a title of more than 255 characters, with any `Draft: `.
const TITLE_LIMIT: usize = 240;

/// `text` on one line, as markdown that shows it as it is.
pub(crate) fn plain(text: &str) -> String {
    let mut escaped = String::new();
    let mut at_start = true;
    for c in break_keywords(&one_line(text)).chars() {
        if "\\`*_[]<>&#|~$".contains(c) || (at_start && "-+.)=/".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
        // Forges find mentions after undoing escapes.
        escaped.extend((c == '@').then_some(JOINER));
        at_start &= c.is_ascii_digit();
    }
    escaped
}

/// `text` with a [`JOINER`] in each keyword that would close or reopen an issue on merge.
pub(super) fn break_keywords(text: &str) -> String {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) (clo|fi|resol|imple|reo) ( (s|x|v|ment|pen) [a-z]* :? \s+ (issues?\s+)?
                        \S* (\#|!|gh-|/(issues|pulls?|work_items)/) [0-9] )",
        )
    });
    KEYWORD.replace_all(text, format!("${{1}}{JOINER}${{2}}")).into_owned()
}

/// A commit's own words. They keep their markdown and their `Fixes #12`, which its author meant for
/// the forge, but run no quick action and imitate no marker.
pub(super) fn commit_text(text: &str) -> String {
    let lines = text.trim().lines().map(|line| match line.starts_with('/') {
        true => format!("{JOINER}{line}"),
        false => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n").replace("<!--", &format!("<{JOINER}!--"))
}

/// `text` as an issue's title, with no mentions: GitLab also finds them in titles.
pub(crate) fn title(text: &str) -> String {
    cut_title(&one_line(text).replace('@', "@\u{2060}"))
}

pub(crate) fn cut_title(title: &str) -> String {
    title.chars().take(TITLE_LIMIT).collect::<String>().trim_end().to_owned()
}

/// The line by which a review names its ticket's issue.
pub(crate) fn closes(issue: impl Display) -> String {
    format!("Closes {issue}")
}

pub(crate) fn checkbox(ticked: bool, text: &str) -> String {
    format!("- [{}] {text}", if ticked { 'x' } else { ' ' })
}

/// `text` in a code span.
pub(crate) fn code(text: &str) -> String {
    code_span(&break_markers(&one_line(text)))
}

/// `text` in a code block, which closes no issue and imitates no marker.
pub(crate) fn code_block(language: &str, text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "");
    fenced_as(language, &break_keywords(&break_markers(&text)))
}

/// What an agent wrote, as [`markdown`] that closes no issue either.
pub(crate) fn agent_text(text: &str) -> String {
    break_keywords(&markdown(text))
}

/// `text` in a block quote, so that no line can start a quick action or a marker.
pub(crate) fn quoted(text: &str) -> String {
    let line = |line: &str| format!(">{}{line}", if line.is_empty() { "" } else { " " });
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// What was [`quoted`] in the first of these lines.
pub(crate) fn unquoted<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let inside = lines.map_while(|line| line.strip_prefix('>'));
    inside.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// Free markdown, quoted, with no HTML and no mentions. Code is unchanged, so it can be copied.
pub(crate) fn markdown(text: &str) -> String {
    let text = text.trim().replace("\r\n", "\n");
    let text =
        quoted(&break_markers(&text.replace(|c: char| c.is_control() && !"\n\t".contains(c), " ")));
    // Escaping HTML can change what is code, so the result is checked again.
    let outside_code = |text: &str| escape(text, code_in(text, Options::ENABLE_TABLES));
    let escaped = outside_code(&text);
    if outside_code(&escaped) == escaped { escaped } else { escape(&text, |_| false) }
}

fn break_markers(text: &str) -> String {
    text.replace("<!-- stack:", "<!-- \u{2060}stack:")
}

/// Escaping twice changes nothing more.
fn escape(text: &str, in_code: impl Fn(usize) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        let breaks = match c {
            _ if in_code(at) || rest.starts_with(JOINER) => false,
            // After a letter it is part of an e-mail address.
            '@' => !out.ends_with(|before: char| before.is_ascii_alphanumeric()),
            '&' => rest.starts_with('#') || rest.starts_with("commat;"),
            '<' => !rest.starts_with(char::is_whitespace),
            _ => false,
        };
        out.push(c);
        out.extend(breaks.then_some(JOINER));
    }
    out
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;

    #[test]
    fn closing_keywords_are_broken_only_before_a_reference() {
        for text in
            ["Fixes #12", "closed: a/b#3", "resolve https://x.test/a/b/issues/4", "FIX GH-1"]
        {
            assert!(break_keywords(text).find(JOINER).is_some_and(|at| at < 6), "{text}");
        }
        assert_eq!(break_keywords("Fix src/a1.rs, see #12"), "Fix src/a1.rs, see #12");
    }

    #[test]
    fn code_and_addresses_stay_as_typed() {
        let text = "Mail a@b.test, run `npm i @x/y`\n```\n@Test Vec<T>\n```";
        assert_eq!(markdown(text), quoted(text));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn markdown_shows_no_html_mention_marker_or_quick_action(
            parts in prop::collection::vec(prop::sample::select(vec![
                "`", "```", "\n", "\r", "\n\n", "    ", " @all", "&#64;all", "&commat;all", "<b>",
                "<div>", "<!-- stack:end -->", "/close", "|", "|-|", "\\", "- ", "x ",
            ]), 0..12)
        ) {
            let shown = markdown(&parts.concat());
            prop_assert!(!shown.contains("<!-- stack:") && !shown.contains('\r'));
            prop_assert!(shown.lines().all(|line| line.starts_with('>')));
            let (mut words, mut in_block) = (String::new(), false);
            for event in Parser::new_ext(&shown, Options::ENABLE_TABLES) {
                match event {
                    Event::Html(_) | Event::InlineHtml(_) => prop_assert!(false, "{shown}"),
                    Event::Start(tag) => in_block = matches!(tag, Tag::CodeBlock(_)),
                    Event::Text(text) if !in_block => words += &text,
                    _ => in_block &= !matches!(event, Event::End(_)),
                }
            }
            prop_assert!(!words.contains("@all"), "{shown}");
        }
    }
}
