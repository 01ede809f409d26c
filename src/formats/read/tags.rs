//! Text with tags in it that is not XML: `<` and `&` are not escaped, and a tag may be left open.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::formats::pattern;

/// An element or, with no name, the text between two.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub name: &'a str,
    pub attributes: &'a str,
    pub inside: &'a str,
    pub whole: &'a str,
}

/// The outermost elements of `text`, and the text between them.
///
/// An element begins a line or follows another, so `Promise<void>` in a sentence opens none.
pub(super) fn children(text: &str) -> impl Iterator<Item = Element<'_>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(/?)([a-z][a-z_-]*)( [^<>\n]*)?>"));
    let tags = Vec::from_iter(TAG.captures_iter(text).filter_map(|it| {
        let attributes = it.get(3).map_or("", |it| it.as_str());
        Some((it.get(0)?.range(), !it[1].is_empty(), it.get(2)?.as_str(), attributes))
    }));
    let opens_line = |at: usize| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with(['\n', '>'])
    };
    // For each opening tag, the next tag of its name that closes it or opens another.
    let (mut next, mut later) = (vec![None; tags.len()], HashMap::new());
    for (at, (bytes, is_closing, name, _)) in tags.iter().enumerate().rev() {
        next[at] = later.get(name).copied();
        if *is_closing || opens_line(bytes.start) {
            later.insert(name, at);
        }
    }
    let between = |text| Element { name: "", attributes: "", inside: text, whole: text };
    let (mut elements, mut copied) = (Vec::new(), 0);
    for ((bytes, is_closing, name, attributes), next) in tags.iter().zip(next) {
        if *is_closing || bytes.start < copied || !opens_line(bytes.start) {
            continue;
        }
        let (inside_end, end) = match next.map(|at| &tags[at]) {
            Some((closing, true, ..)) => (closing.start, closing.end),
            _ if !matches!(*name, "task" | "tasks") => continue,
            Some((another, ..)) => (another.start, another.start),
            None => (text.len(), text.len()),
        };
        let (inside, whole) = (&text[bytes.end..inside_end], &text[bytes.start..end]);
        elements.extend([
            between(&text[copied..bytes.start]),
            Element { name, attributes, inside, whole },
        ]);
        copied = end;
    }
    elements.into_iter().chain([between(&text[copied..])])
}

pub(super) fn dedent(text: &str) -> String {
    textwrap::dedent(text).trim().to_owned()
}
