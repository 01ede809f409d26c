//! Puts any text in a block quote or a code fence, so that it is not read as the plan's structure.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::inline::{entity, is_unsafe, longest_backticks};

/// `text` as the lines of a block quote, each after `indent`, with no HTML or control characters.
pub fn quote(text: &str, indent: &str) -> String {
    let quoted = |escaped: String, indent: &str| -> String {
        let line =
            |line: &str| format!("{indent}>{}{line}\n", if line.is_empty() { "" } else { " " });
        escaped.split('\n').map(line).collect()
    };
    if !text.contains('<') {
        return quoted(escape(text, |_| false), indent);
    }
    // Entities are not decoded in code, so code keeps its `<` unless the result would have HTML.
    let code_kept = escape(text, code_in(text, Options::empty()));
    let is_html = |event| matches!(event, Event::Html(_) | Event::InlineHtml(_));
    let safe = !Parser::new(&quoted(code_kept.clone(), "")).any(is_html);
    quoted(if safe { code_kept } else { escape(text, |_| false) }, indent)
}

/// `text` in a code fence that nothing in it can close.
pub fn fenced(text: &str) -> String {
    fenced_as("", text)
}

/// The same, marked as `language`.
pub fn fenced_as(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// A test for whether a byte offset in `text` is inside a code span or a code block.
pub fn code_in(text: &str, options: Options) -> impl Fn(usize) -> bool + use<> {
    let events = Parser::new_ext(text, options).into_offset_iter();
    let code =
        events.filter(|(e, _)| matches!(e, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let code: Vec<_> = code.map(|(_, range)| range).collect();
    move |at| code.get(code.partition_point(|r| r.end <= at)).is_some_and(|r| r.contains(&at))
}

fn escape(text: &str, in_code: impl Fn(usize) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        match c {
            '<' if !in_code(at) => out.push_str("&lt;"),
            '&' if split_entity(&text[at..]).is_some() => out.push_str("&amp;"),
            '\n' | '\t' => out.push(c),
            _ if is_unsafe(c) => entity(&mut out, c),
            _ => out.push(c),
        }
    }
    out
}

/// The text that [`quote`] was given.
pub fn unquote(lines: &[&str]) -> String {
    let inside = lines.iter().map(|line| match line.trim_start().strip_prefix('>') {
        Some(rest) => rest.strip_prefix(' ').unwrap_or(rest),
        None => line.trim_start(),
    });
    let escaped = inside.collect::<Vec<_>>().join("\n");
    let (mut text, mut rest) = (String::new(), escaped.as_str());
    while let Some(at) = rest.find('&') {
        text.push_str(&rest[..at]);
        let (c, after) = split_entity(&rest[at..]).unwrap_or(('&', &rest[at + 1..]));
        text.push(c);
        rest = after;
    }
    text + rest
}

/// The character at the start of `text`, if it is one of the entities that [`escape`] writes.
fn split_entity(text: &str) -> Option<(char, &str)> {
    let end = text.bytes().take(10).position(|byte| byte == b';')?;
    let c = match &text[1..end] {
        "lt" => '<',
        "amp" => '&',
        name => char::from_u32(name.strip_prefix('#')?.parse().ok()?).filter(|&c| c != '\0')?,
    };
    Some((c, &text[end + 1..]))
}
