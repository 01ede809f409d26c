//! Finds lines such as `RESULT: done` in an agent's answer, whatever markdown is around them.

use std::sync::LazyLock;

use regex::Regex;

/// Markup, a list marker or a symbol, then one or two words and a colon. A quote or a line of a
/// diff does not match.
static LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let before = r#"(?:[-+]\s+|\d+[.)]\s+|[^\p{L}\p{N}>+"'-])*(?i:(?:final|my|overall)\s+)?"#;
    let after = r"[*_`]*(?:\s*[:=]|\s+\p{Pd}\s|\s*$)(?:[*_]+(?:\s|$))?";
    Regex::new(&format!(r"^{before}([A-Za-z]+(?:[ _-][A-Za-z]+)?){after}")).ok()
});

pub(crate) struct Labelled<'a> {
    /// As it is written.
    pub label: &'a str,
    /// The rest of its line or, if that is empty, the next line with a word.
    pub value: &'a str,
    /// All the lines after that.
    pub rest: &'a str,
}

/// The lines that have one of `labels`, which are in lower case and have no separator.
pub(crate) fn labelled<'a>(answer: &'a str, labels: &[&str]) -> Vec<Labelled<'a>> {
    let next_line = |text: &'a str| text.split_once('\n').unwrap_or((text, ""));
    let (mut found, mut rest) = (Vec::new(), answer);
    while !rest.is_empty() {
        let line;
        (line, rest) = next_line(rest);
        let Some(parts) = LINE.as_ref().and_then(|it| it.captures(line)) else { continue };
        let label = parts.get(1).map_or("", |it| it.as_str());
        if labels.contains(&&*label.replace([' ', '_', '-'], "").to_lowercase()) {
            let mut value = &line[parts.get_match().end()..];
            while !value.contains(char::is_alphanumeric) && !rest.is_empty() {
                (value, rest) = next_line(rest);
            }
            found.push(Labelled { label, value: value.trim(), rest });
        }
    }
    found
}

impl<'a> Labelled<'a> {
    /// The meaning of the words that the value begins with, and the text after them.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<(T, &'a str)> {
        let value = self.value.trim_start_matches(|c: char| !c.is_alphanumeric());
        let spaced = value.to_ascii_lowercase().replace(['-', '_'], " ");
        let mut all =
            choices.iter().flat_map(|&(words, it)| words.split('|').map(move |word| (word, it)));
        let (word, meaning) = all.find(|(word, _)| {
            spaced.strip_prefix(word).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        })?;
        let after = value[word.len()..].trim_start_matches(['*', '_', '`']);
        let is_separator = |c: char| c.is_whitespace() || ":.,;-\u{2013}\u{2014}".contains(c);
        // A list of the choices is the prompt, repeated.
        (!after.starts_with('|')).then(|| (meaning, after.trim_start_matches(is_separator)))
    }

    /// The value, and the items after it if it is the first of a list. "None" is no item.
    pub fn items(&self) -> Vec<&'a str> {
        let item = |line: &'a str| {
            let marker = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
            marker.strip_prefix(['-', '*', '+', '.', ')'])?.strip_prefix(' ')
        };
        let mut items: Vec<_> = match item(self.value) {
            Some(first) => [first].into_iter().chain(self.rest.lines().map_while(item)).collect(),
            None => vec![self.value],
        };
        items.retain(|text| !is_none(text));
        items.into_iter().map(balanced).collect()
    }
}

/// Whether it says that there is nothing, as "None found." does.
fn is_none(text: &str) -> bool {
    let sentence = text.split(['.', ',', ';', '(', '\u{2014}']).next().unwrap_or_default();
    let sentence = sentence.split(" - ").next().unwrap_or_default().to_lowercase();
    let words: Vec<_> =
        sentence.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    match words[..] {
        [] => !text.contains(char::is_alphanumeric),
        ["n", "a"] | ["no"] | ["nothing"] => true,
        ["none", "of", ..] => false,
        ["none", ..]
        | ["no", "violation" | "violations" | "follow" | "followups" | "further" | "notes", ..] => {
            true
        }
        _ => false,
    }
}

/// `text` without the end of the bold or the code that its label began.
pub(crate) fn balanced(text: &str) -> &str {
    ["```", "**", "`"].iter().fold(text.trim(), |text, mark| match text.matches(mark).count() % 2 {
        1 => text.trim_end_matches(mark).trim_end(),
        _ => text,
    })
}
