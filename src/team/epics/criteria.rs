//! The spec's `## Acceptance criteria`, which the verify issue holds.

use std::path::Path;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::engine::Workspace;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats;
use crate::hint::{Flag, hint};
use crate::model::Plan;

pub(crate) fn section(text: &str) -> Option<&str> {
    let Place { start, end, .. } = place(text)?;
    Some(text[start..end].trim()).filter(|section| !section.is_empty())
}

/// `notes` with `criteria` in place of any that they have.
pub(crate) fn put(notes: &str, criteria: &str) -> String {
    let rest = place(notes)
        .map_or(notes.into(), |old| [&notes[..old.heading], &notes[old.end..]].concat());
    format!("{}\n\n## Acceptance criteria\n\n{criteria}", rest.trim()).trim_start().to_owned()
}

/// Offsets of the heading, of what stands under it, and of the next heading of its level or higher.
struct Place {
    heading: usize,
    start: usize,
    end: usize,
}

fn place(text: &str) -> Option<Place> {
    let (mut depth, mut found) = (0, None::<(HeadingLevel, usize, usize)>);
    let mut end = text.len();
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (&event, found) {
            (Event::Start(Tag::Heading { level, .. }), None) if depth == 0 => {
                let name = text[range.clone()].trim_matches(|c: char| !c.is_alphabetic());
                found = name.eq_ignore_ascii_case("acceptance criteria").then_some((
                    *level,
                    range.start,
                    range.end,
                ));
            }
            (Event::Start(Tag::Heading { level, .. }), Some((ours, ..)))
                if depth == 0 && *level <= ours =>
            {
                end = range.start;
                break;
            }
            _ => {}
        }
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    found.map(|(_, heading, start)| Place { heading, start, end })
}

/// From `spec` if it is given, else from the plan's source, its notes, or the file it came from.
pub(crate) fn find_criteria(
    ws: &Workspace,
    plan: &Plan,
    spec: Option<&Path>,
) -> Result<Option<String>> {
    let within = |text: &str| section(text).map(str::to_owned);
    if let Some(path) = spec {
        return within(&read(&ws.folder.join(path))?).map(Some).ok_or_else(|| {
            Error::new(
                Code::InvalidInput,
                format!("{} has no `## Acceptance criteria`", path.display()),
                hint!("add that section, or leave {} out", Flag::Spec),
            )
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
