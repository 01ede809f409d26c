//! A plan inside a code fence, as it is when copied from a chat.

use std::ops::Range;

use crate::formats::markdown::{Kind, Markdown, fence};

/// Whether `text` begins as a JSON plan does.
pub(super) fn is_json(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    // JSON has no comments, and its parser will say so.
    let text = text
        .strip_prefix("//")
        .and_then(|it| it.split_once('\n'))
        .map_or(text, |(_, rest)| rest.trim_start());
    let object = text.strip_prefix('[').map_or(text, str::trim_start).strip_prefix('{');
    object.is_some_and(|inside| inside.trim_start().starts_with(['"', '}']))
}

/// The lines of the plan, if the rest of the file is only a fence and some remarks.
pub(super) fn inside(md: &Markdown) -> Option<Range<usize>> {
    let at = md.blocks.iter().position(|block| matches!(block.kind, Kind::Fence { .. }))?;
    let (first, mut lines) = (&md.blocks[at], md.inside_fence(&md.blocks[at]));
    if matches!(&first.kind, Kind::Fence { info } if info == "md" || info == "markdown") {
        // The plan's own fences close the outer one early, so it runs to the last.
        let last = md.lines.iter().rposition(|line| fence(line).is_some())?;
        lines.end = if last >= lines.start { last } else { lines.end };
    } else if !is_json(&md.lines[lines.clone()].join("\n")) {
        return None;
    }
    let mut outside = md
        .blocks
        .iter()
        .filter(|it| it.lines.start + 1 < lines.start || it.lines.start > lines.end);
    let is_remark =
        outside.all(|it| it.item().is_none() && it.heading().is_none_or(|it| it.level == 1));
    (is_remark && first.depth == 0 && md.front_matter.is_none() && !lines.is_empty())
        .then_some(lines)
}

/// The text with all but `lines` blanked, so that each character keeps its place.
pub(super) fn only(md: &Markdown, lines: &Range<usize>) -> String {
    let kept = md.lines.iter().enumerate().map(|(at, line)| match lines.contains(&at) {
        true => (*line).to_owned(),
        false => " ".repeat(line.chars().count()),
    });
    kept.collect::<Vec<_>>().join("\n")
}
