//! Reads the front matter, title and intent, for formats that have no fields for them.

use std::path::Path;

use super::builder::PlanBuilder;
use super::yaml::Mapping;
use crate::error::Result;
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Kind, Markdown, inline, join};
use crate::formats::names;
use crate::formats::parsed::Owner;
use crate::model::Slug;
use crate::model::naming::Noun;

/// The first H1, else the file's name.
pub(in crate::formats) fn title(md: &Markdown, file_name: Option<&str>) -> Option<String> {
    let title = md.title().map(|(_, heading)| MarkedText::new(&heading.raw).text);
    title.filter(|title| !title.trim().is_empty()).or_else(|| file_title(file_name))
}

pub(super) fn file_title(file_name: Option<&str>) -> Option<String> {
    let stem = Path::new(file_name.filter(|&name| name != "-")?).file_stem()?.to_str()?;
    (!stem.trim().is_empty()).then(|| stem.into())
}

/// The slug in the front matter, else the title's.
pub(in crate::formats) fn slug(md: &Markdown, title: &str) -> Result<Slug> {
    let given = Mapping::front_matter(md)?.text("slug");
    Ok(names::slug(given.as_ref().map_or(names::subject(title), |(slug, _)| slug), Noun::Plan))
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    if let Some((title, _)) = md.title() {
        builder.mark_used(title);
        let is_skipped =
            |&at: &usize| matches!(md.blocks[at].kind, Kind::Quote | Kind::Rule | Kind::Other);
        let mut opening = (title + 1..md.blocks.len())
            .filter(|at| !is_skipped(at))
            .take_while(|&at| md.blocks[at].is_paragraph())
            .peekable();
        let is_metadata =
            |&at: &usize| md.source(&md.blocks[at]).first().is_some_and(|line| has_label(line));
        let found = match opening.next_if(|at| !is_metadata(at)) {
            Some(at) => intent(&md.joined(&md.blocks[at])).map(|text| (text, Some(at))),
            None => opening.take_while(is_metadata).find_map(|at| goal(md, at)),
        };
        if let Some((intent, whole)) = found {
            builder.parsed.plan.intent = intent;
            whole.into_iter().for_each(|at| builder.mark_used(at));
        }
    }
    let mut front = Mapping::front_matter(md)?;
    if let Some((slug, line)) = front.text("slug") {
        builder.parsed.set_plan_slug(&slug, line);
    }
    if let Some((intent, _)) = front.text("intent") {
        let under_title = std::mem::replace(&mut builder.parsed.plan.intent, intent);
        if Some(&under_title) != builder.parsed.plan.title.as_ref() && md.title().is_some() {
            builder.append(Owner::Notes, &under_title);
        }
    }
    builder.keep_unread(&front, Owner::Notes);
    Ok(())
}

/// Whether `line` starts with `**Label**:` or `**Label:**`.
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
