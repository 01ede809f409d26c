//! Validates a plan's text, and formats text for messages.

use crate::error::{Code, Error, Result};

/// Trims `text`, and refuses it if nothing is left. `what` names it in the error.
pub(crate) fn required(what: &str, text: &str) -> Result<String> {
    match text.trim() {
        "" => Err(Error::new(
            Code::InvalidInput,
            format!("{what} cannot be empty"),
            "say it in a few words, in quotes",
        )),
        // Neither a commit message nor an environment variable can hold one.
        trimmed => Ok(trimmed.replace('\0', "\u{fffd}")),
    }
}

/// Whether `c` is an invisible Unicode line separator or text direction control.
pub(crate) fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each run of white space and control characters as one space.
pub(crate) fn one_line(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_control() || c.is_ascii_whitespace() || is_bidi_control(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// "1 phase", "2 phases".
pub(crate) fn count(n: usize, noun: &str) -> String {
    let ending = match n {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{n} {noun}{ending}")
}

/// The first few `items` with commas between them, and how many more there are.
pub(crate) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 20;
    // After a line break, an item's text could look like our own output, such as `next:`.
    let unbroken = |item: T| item.to_string().replace('\n', " ");
    let items: Vec<String> = items.into_iter().map(unbroken).collect();
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}
