//! From text to a plan: tells the format, runs its reader, and applies the rules that all share.

mod acceptance;
mod bold_steps;
mod draft;
mod kiro;
mod openspec;
pub(super) mod outline;
pub(super) mod preamble;
pub(super) mod sections;
mod spec_kit;
mod stack;
mod superpowers;
pub(super) mod swallowed;
mod tasks;
mod unread;
mod yaml;

use super::markdown::Markdown;
use super::parsed::Parsed;
use super::{Document, Finding, Format, decode, json, limits, rules};
use crate::error::Result;
use draft::Draft;

/// How to read a plan file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions<'a> {
    /// The file's name, which is the title of a plan that has no H1.
    pub file_name: Option<&'a str>,
    /// The format, where it is not to be told from the content.
    pub format: Option<Format>,
    /// Globs for more files that only one ticket may change.
    pub single_owner: Vec<String>,
}

/// Reads a plan, in `format` or else in the one that its content shows.
///
/// Fails only for content that is unreadable or past a limit. All else is a finding, so look for
/// [`Finding::blocks_import`] before using the plan.
pub fn read(text: &str, file_name: Option<&str>, format: Option<Format>) -> Result<Document> {
    read_with(text, &ReadOptions { file_name, format, single_owner: Vec::new() })
}

/// As [`read`], with more options.
pub fn read_with(text: &str, options: &ReadOptions) -> Result<Document> {
    // Decoding may have made a file longer in bytes, never in characters.
    limits::bytes(text.chars().count())?;
    read_any_size(text, options)
}

pub(super) fn read_any_size(text: &str, options: &ReadOptions) -> Result<Document> {
    let (format, mut parsed) = match options.format {
        Some(Format::Json) => (Format::Json, json::read(text)?),
        None if json::recognises(text) => (Format::Json, json::read(text)?),
        _ => read_markdown(text, options)?,
    };
    parsed.resolve();
    rules::apply(&mut parsed, format, &options.single_owner);
    let Parsed { plan, mut findings, complete, shown, .. } = parsed;
    findings.sort_by_key(|finding| finding.line);
    Ok(Document { plan, format, findings, complete, shown, is_current: false })
}

fn read_markdown(text: &str, options: &ReadOptions) -> Result<(Format, Parsed)> {
    let text = decode::markdown_text(text)?;
    let mut md = Markdown::parse(&text)?;
    let format = options.format.unwrap_or_else(|| detect(&md));
    if format == Format::Superpowers {
        bold_steps::lift(&mut md);
    }
    let mut draft = Draft::new(&md, Parsed::new(preamble::title(&md, options.file_name)));
    match format {
        Format::Stack => stack::read(&mut draft),
        Format::Tasks => tasks::read(&mut draft)?,
        Format::SpecKit => spec_kit::read(preamble::read(&mut draft)?),
        Format::Superpowers => superpowers::read(preamble::read(&mut draft)?),
        Format::Kiro => kiro::read(preamble::read(&mut draft)?),
        Format::Openspec => openspec::read(preamble::read(&mut draft)?),
        Format::Outline | Format::Json => outline::read(preamble::read(&mut draft)?),
    }
    let mut parsed = draft.finish();
    parsed.findings.extend(swallowed::findings(&md));
    if parsed.plan.tickets.is_empty() && !parsed.complete {
        let message = format!(
            "read as {format}, the file has nothing to do; list tasks under a heading for each ticket"
        );
        parsed.findings.push(Finding::warning(1, message));
    }
    Ok((format, parsed))
}

fn detect(md: &Markdown) -> Format {
    type Sign = fn(&Markdown) -> bool;
    let signs: [(Format, Sign); 6] = [
        (Format::Stack, stack::recognises),
        (Format::Tasks, tasks::recognises),
        (Format::SpecKit, spec_kit::recognises),
        (Format::Superpowers, superpowers::recognises),
        (Format::Kiro, kiro::recognises),
        (Format::Openspec, openspec::recognises),
    ];
    let known = signs.into_iter().find(|(_, recognises)| recognises(md));
    known.map_or(Format::Outline, |(format, _)| format)
}
