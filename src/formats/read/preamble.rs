//! What opens a file that has no form of its own for it: front matter, the title and the intent.

use std::path::Path;

use super::draft::{Draft, Owner};
use super::yaml::Mapping;
use crate::error::Result;
use crate::formats::markdown::marks::Marked;
use crate::formats::markdown::{Kind, Markdown, inline, join};
use crate::formats::names;
use crate::model::Slug;
use crate::model::naming::Noun;

/// The first H1, else the file's name.
pub(in crate::formats) fn title(md: &Markdown, file_name: Option<&str>) -> Option<String> {
    let stem =
        || Some(Path::new(file_name.filter(|&name| name != "-")?).file_stem()?.to_str()?.into());
    let title = md.title().map(|(_, heading)| Marked::new(&heading.raw).text).or_else(stem);
    title.filter(|title| !title.trim().is_empty())
}

/// The slug in the front matter, else the title's.
pub(in crate::formats) fn slug(md: &Markdown, title: &str) -> Result<Slug> {
    let given = Mapping::front_matter(md)?.text("slug");
    Ok(names::slug(given.as_ref().map_or(names::subject(title), |(slug, _)| slug), Noun::Plan))
}

pub(super) fn read<'d, 'a>(draft: &'d mut Draft<'a>) -> Result<&'d mut Draft<'a>> {
    let md = draft.md;
    if let Some((title, _)) = md.title() {
        draft.take(title);
        let is_aside =
            |&at: &usize| matches!(md.blocks[at].kind, Kind::Quote | Kind::Rule | Kind::Other);
        let mut opening = (title + 1..md.blocks.len())
            .filter(|at| !is_aside(at))
            .take_while(|&at| md.blocks[at].is_paragraph())
            .peekable();
        let is_metadata =
            |&at: &usize| md.source(&md.blocks[at]).first().is_some_and(|line| has_label(line));
        let found = match opening.next_if(|at| !is_metadata(at)) {
            Some(at) => intent(&md.joined(&md.blocks[at])).map(|text| (text, Some(at))),
            None => opening.take_while(is_metadata).find_map(|at| goal(md, at)),
        };
        if let Some((intent, whole)) = found {
            draft.parsed.plan.intent = intent;
            whole.into_iter().for_each(|at| draft.take(at));
        }
    }
    let mut front = Mapping::front_matter(md)?;
    if let Some((slug, line)) = front.text("slug") {
        draft.parsed.set_plan_slug(&slug, line);
    }
    if let Some((intent, _)) = front.text("intent") {
        let under_title = std::mem::replace(&mut draft.parsed.plan.intent, intent);
        if Some(&under_title) != draft.parsed.plan.title.as_ref() && md.title().is_some() {
            draft.append(Owner::Notes, &under_title);
        }
    }
    draft.append(Owner::Notes, &front.rest());
    Ok(draft)
}

/// Whether `line` opens with `**Label**:` or `**Label:**`.
fn has_label(line: &str) -> bool {
    let bold = line.trim_start().strip_prefix("**").and_then(|rest| rest.split_once("**"));
    bold.is_some_and(|(label, rest)| label.ends_with([':', '：']) || rest.starts_with([':', '：']))
}

/// The `**Goal:**` in the metadata paragraph `at`, and `at` if it holds nothing else.
fn goal(md: &Markdown, at: usize) -> Option<(String, Option<usize>)> {
    let lines = md.source(&md.blocks[at]);
    let mut entries = lines.chunk_by(|_, next| !has_label(next));
    let entry = entries.find(|entry| inline::plain(entry[0]).starts_with("Goal:"))?;
    let raw = join(entry.iter().copied());
    Some((intent(&raw)?, (entry.len() == lines.len()).then_some(at)))
}

/// What the paragraph `raw` says, unless it is a table or an image.
fn intent(raw: &str) -> Option<String> {
    let text = inline::plain(raw);
    let text = text.strip_prefix("Goal:").unwrap_or(&text).trim();
    let is_prose = !["|", "![", "[!["].iter().any(|start| text.starts_with(start));
    (is_prose && !text.is_empty()).then(|| text.to_owned())
}
