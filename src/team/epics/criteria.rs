//! The spec's `## Acceptance criteria`, which the verify issue holds.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag};

use crate::engine::Workspace;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats;
use crate::hint::{Flag, hint};
use crate::model::Plan;

/// From `spec` if it is given, else from the plan's source, its notes, or the file it came from.
pub(crate) fn find_criteria(
    ws: &Workspace,
    plan: &Plan,
    spec: Option<&Path>,
) -> Result<Option<String>> {
    let within = |text: &str| section(text).map(str::to_owned);
    if let Some(path) = spec {
        return within(&read(&ws.folder.join(path))?).map(Some).ok_or_else(|| {
            let message = format!("{} has no `## Acceptance criteria`", path.display());
            let hint = hint!("add that section, or leave {} out", Flag::Spec);
            Error::new(Code::InvalidInput, message, hint)
        });
    }
    // A plan may come from anybody, so its paths may not lead out of the work tree.
    let from = |path: &Option<String>| {
        let root = ws.repo.root()?.canonicalize().ok()?;
        let path = root.join(path.as_ref()?).canonicalize().ok()?;
        within(&read(Some(&path).filter(|path| path.starts_with(&root) && path.is_file())?).ok()?)
    };
    Ok(from(&plan.source).or_else(|| within(&plan.notes)).or_else(|| from(&plan.imported_from)))
}

fn read(path: &Path) -> Result<String> {
    formats::decode(&std::fs::read(path).at(path)?)
}

pub(crate) fn section(text: &str) -> Option<&str> {
    let (heading, end) = locate(text)?;
    Some(text[heading.end..end].trim()).filter(|section| !section.is_empty())
}

/// `notes` with `criteria` in place of any that they have.
pub(crate) fn put(notes: &str, criteria: &str) -> String {
    let without =
        |(heading, end): (Range<usize>, usize)| [&notes[..heading.start], &notes[end..]].concat();
    let other = locate(notes).map_or(notes.into(), without);
    format!("{}\n\n## Acceptance criteria\n\n{criteria}", other.trim()).trim_start().to_owned()
}

/// The section's heading, and where it ends: at the next heading of the same or a higher level.
fn locate(text: &str) -> Option<(Range<usize>, usize)> {
    let mut depth = 0;
    let mut headings = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        depth += i32::from(matches!(event, Event::Start(_)));
        depth -= i32::from(matches!(event, Event::End(_)));
        let Event::Start(Tag::Heading { level, .. }) = event else { return None };
        (depth == 1).then_some((level, range))
    });
    let (level, heading) = headings.find(|(_, range)| {
        let name = text[range.clone()].trim_matches(|c: char| !c.is_alphabetic());
        name.eq_ignore_ascii_case("acceptance criteria")
    })?;
    let next = headings.find(|(next, _)| *next <= level);
    Some((heading, next.map_or(text.len(), |(_, range)| range.start)))
}

#[cfg(test)]
mod tests {
    use super::section;

    #[test]
    fn the_section_keeps_its_subheadings_and_ignores_code() {
        let text = "```\n## Acceptance criteria\nno\n```\n## Acceptance Criteria:\n- a\n### More\n- b\n## Risks\n";
        assert_eq!(section(text), Some("- a\n### More\n- b"));
        assert_eq!(section("## Acceptance criteria\n\n## Risks\nx"), None);
    }
}
