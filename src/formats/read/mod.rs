//! From text to a plan: detects the format, runs its reader, and applies the shared rules.

mod acceptance;
mod bold_steps;
mod builder;
pub(super) mod hidden_by_fence;
mod ignored_fields;
mod kiro;
mod openspec;
pub(super) mod outline;
pub(super) mod preamble;
pub(super) mod sections;
mod spec_kit;
mod stack;
mod superpowers;
mod tasks;
mod yaml;

use builder::PlanBuilder;

use super::markdown::Markdown;
use super::parsed::Parsed;
use super::{Document, Finding, Format, decode, json, limits, rules};
use crate::error::Result;

/// How to read a plan file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions<'a> {
    /// The file's name, which is the title of a plan that has no H1.
    pub file_name: Option<&'a str>,
    /// The format. `None` detects it from the content.
    pub format: Option<Format>,
    /// Globs for more files that only one ticket may change.
    pub single_owner: Vec<String>,
}

/// Reads a plan in `format`, or else in the format detected from its content.
///
/// Fails only for content that is unreadable or over a limit. Other problems are findings, so check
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
    let Parsed { plan, mut findings, is_export, read_only, commits, .. } = parsed;
    findings.sort_by_key(|finding| finding.line);
    Ok(Document { plan, format, findings, is_export, read_only, commits, is_current: false })
}

fn read_markdown(text: &str, options: &ReadOptions) -> Result<(Format, Parsed)> {
    let text = decode::markdown_text(text)?;
    let mut md = Markdown::parse(&text)?;
    let format = options.format.unwrap_or_else(|| detect(&md));
    if format == Format::Superpowers {
        bold_steps::to_checkboxes(&mut md);
    }
    let mut builder = PlanBuilder::new(&md, Parsed::new(preamble::title(&md, options.file_name)));
    match format {
        Format::Stack => stack::read(&mut builder),
        Format::Tasks => tasks::read(&mut builder)?,
        Format::SpecKit => spec_kit::read(preamble::read(&mut builder)?),
        Format::Superpowers => superpowers::read(preamble::read(&mut builder)?),
        Format::Kiro => kiro::read(preamble::read(&mut builder)?),
        Format::Openspec => openspec::read(preamble::read(&mut builder)?),
        Format::Outline | Format::Json => outline::read(preamble::read(&mut builder)?),
    }
    let mut parsed = builder.finish();
    parsed.findings.extend(hidden_by_fence::findings(&md));
    if parsed.plan.tickets.is_empty() && !parsed.is_export {
        let message = format!(
            "read as {format}, the file has no tasks; list tasks under a heading for each ticket"
        );
        parsed.findings.push(Finding::warning(1, message));
    }
    Ok((format, parsed))
}

fn detect(md: &Markdown) -> Format {
    type Detector = fn(&Markdown) -> bool;
    let detectors: [(Format, Detector); 6] = [
        (Format::Stack, stack::recognises),
        (Format::Tasks, tasks::recognises),
        (Format::SpecKit, spec_kit::recognises),
        (Format::Superpowers, superpowers::recognises),
        (Format::Kiro, kiro::recognises),
        (Format::Openspec, openspec::recognises),
    ];
    let known = detectors.into_iter().find(|(_, recognises)| recognises(md));
    known.map_or(Format::Outline, |(format, _)| format)
}
