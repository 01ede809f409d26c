//! From text to a plan: detects the format, runs its reader, and applies the shared rules.

mod acceptance;
mod backlog;
mod beads;
mod bmad;
mod bold_steps;
mod builder;
mod criteria;
mod cursor;
mod doubts;
mod execplan;
mod fields;
mod gsd;
pub(super) mod hidden_by_fence;
mod ignored_fields;
mod kiro;
mod openspec;
pub(super) mod outline;
pub(super) mod preamble;
mod ralph;
pub(super) mod readers;
pub(super) mod sections;
mod spec_kit;
mod stack;
mod superpowers;
mod tags;
mod task_master;
mod task_tables;
mod tasks;
mod wrapper;
mod yaml;

use std::path::Path;

use builder::PlanBuilder;
use readers::{FORMATS, Reader};

use super::json_builder::JsonBuilder;
use super::limits::{self, invalid};
use super::markdown::{Markdown, fence};
use super::parsed::{Owner, Parsed};
use super::parts::Became;
use super::{Document, Finding, Format, decode, rules, ticks};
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
    /// The one Task Master tag, or beads epic, to read.
    pub part: Option<&'a str>,
}

/// Reads a plan in `format`, or else in the format detected from its content.
///
/// Fails only for content that is unreadable or over a limit. Other problems are findings, so check
/// [`Finding::blocks_import`] before using the plan.
pub fn read(text: &str, file_name: Option<&str>, format: Option<Format>) -> Result<Document> {
    read_with(text, &ReadOptions { file_name, format, ..ReadOptions::default() })
}

/// As [`read`], with more options.
pub fn read_with(text: &str, options: &ReadOptions) -> Result<Document> {
    // Decoding may have made a file longer in bytes, never in characters.
    limits::bytes(text.chars().count())?;
    read_any_size(text, options)
}

pub(super) fn read_any_size(text: &str, options: &ReadOptions) -> Result<Document> {
    let (format, parsed) = parse(text, options)?;
    Ok(finish(format, parsed, options))
}

/// Reads `files`, each a path and its text, as one plan whose title is `options.file_name`.
pub(crate) fn read_several(files: &[(String, &str)], options: &ReadOptions) -> Result<Document> {
    let mut whole = Parsed::new(options.file_name.map(str::to_owned));
    let (mut first_format, mut offsets) = (None, vec![0]);
    for (at, (path, text)) in files.iter().enumerate() {
        let file_name = Path::new(path).file_name().and_then(|name| name.to_str());
        let own = ReadOptions { file_name, ..options.clone() };
        let (format, parsed) =
            parse(text, &own).map_err(|error| error.prefixed(format!("{path}: ")))?;
        first_format.get_or_insert(format);
        whole.join(parsed, at, offsets[at]);
        offsets.push(offsets[at] + text.split('\n').count());
    }
    whole.order_stages();
    let mut document = finish(first_format.unwrap_or(Format::Outline), whole, options);
    for finding in &mut document.findings {
        let at = offsets[..files.len()]
            .partition_point(|&offset| offset < finding.line)
            .saturating_sub(1);
        (finding.file, finding.line) = (Some(files[at].0.clone()), finding.line - offsets[at]);
    }
    Ok(document)
}

fn finish(format: Format, mut parsed: Parsed, options: &ReadOptions) -> Document {
    parsed.resolve();
    rules::apply(&mut parsed, format, &options.single_owner);
    let Parsed {
        plan,
        mut findings,
        is_export,
        has_records,
        read_only,
        commits,
        mut parts,
        marks,
        ids,
        ..
    } = parsed;
    findings.sort_by_key(|finding| finding.line);
    parts.sort_by_key(|part| (part.file, part.line));
    parts.dedup();
    Document {
        plan,
        format,
        findings,
        is_export,
        has_records,
        read_only,
        commits,
        parts,
        marks,
        ids,
        is_current: false,
    }
}

fn parse(text: &str, options: &ReadOptions) -> Result<(Format, Parsed)> {
    let (format, mut parsed) = match is_json(text, options.format) {
        true => parse_json(text, options)?,
        false => {
            let text = decode::markdown_text(text)?;
            let md = Markdown::parse(&text)?;
            match wrapper::inside(&md) {
                Some(lines) => parse_wrapped(&md, lines, options)?,
                None => parse_markdown(md, options)?,
            }
        }
    };
    if options.part.is_some() && !matches!(format, Format::TaskMaster | Format::Beads) {
        let message = format!("a file in the {format} format has no parts to choose from");
        return Err(invalid(message, "only Task Master's tags and beads' epics can be chosen"));
    }
    if parsed.plan.tickets.is_empty() && !parsed.is_export {
        let message = format!(
            "read as {format}, the file has no tasks; list tasks under a heading for each ticket"
        );
        parsed.findings.insert(0, Finding::blocker(1, message));
    }
    Ok((format, parsed))
}

fn is_json(text: &str, format: Option<Format>) -> bool {
    let reader = FORMATS.iter().find(|row| Some(row.0) == format).map(|row| &row.1);
    match reader {
        Some(Reader::Markdown(..)) => false,
        Some(Reader::Json(..)) => wrapper::is_json(text) || !text.contains("```"),
        None => wrapper::is_json(text),
    }
}

fn parse_wrapped(
    md: &Markdown,
    lines: std::ops::Range<usize>,
    options: &ReadOptions,
) -> Result<(Format, Parsed)> {
    let text = wrapper::only(md, &lines);
    let (format, mut parsed) = match is_json(&text, options.format) {
        true => parse_json(&text, options)?,
        false => parse_markdown(Markdown::parse(&text)?, options)?,
    };
    for (at, line) in md
        .lines
        .iter()
        .enumerate()
        .filter(|(at, line)| !lines.contains(at) && !line.trim().is_empty())
    {
        let is_fence = fence(line).is_some();
        parsed.account(
            at..at + 1,
            if is_fence { Became::Field } else { Became::Notes },
            None,
            line,
        );
        parsed.append(Owner::Notes, if is_fence { "" } else { line.trim() });
    }
    Ok((format, parsed))
}

fn parse_json(text: &str, options: &ReadOptions) -> Result<(Format, Parsed)> {
    let text = decode::json_text(text)?;
    let parsed = Parsed::new(preamble::file_title(options.file_name));
    let mut json = JsonBuilder::new(&text, parsed, options.part)?;
    let found = FORMATS.iter().find_map(|(format, reader, _)| match reader {
        Reader::Json(recognises, read)
            if options.format.map_or_else(|| recognises(&json), |it| it == *format) =>
        {
            Some((*format, read))
        }
        _ => None,
    });
    let (format, read) = found.ok_or_else(|| {
        let message = "the file is not a plan in JSON: it has no `stack_plan`, `tasks` or `userStories`, and no issues";
        invalid(message, "give a JSON export, or a file of Task Master, Ralph or beads")
    })?;
    read(&mut json)?;
    ticks::count_characters(&mut json.parsed.marks, &text);
    Ok((format, json.parsed))
}

fn parse_markdown(mut md: Markdown, options: &ReadOptions) -> Result<(Format, Parsed)> {
    let found = FORMATS.iter().find_map(|(format, reader, _)| match reader {
        Reader::Markdown(recognises, read)
            if options.format.map_or_else(|| recognises(&md), |it| it == *format) =>
        {
            Some((*format, read))
        }
        _ => None,
    });
    let (format, read) = found.ok_or_else(|| {
        invalid("the file is not a plan in JSON", "leave its format to be detected")
    })?;
    match format {
        Format::Superpowers => bold_steps::to_checkboxes(&mut md),
        Format::Outline => task_tables::to_items(&mut md),
        _ => {}
    }
    let parsed = Parsed::new(preamble::title(&md, options.file_name));
    let mut builder = PlanBuilder::new(&md, parsed, options.file_name);
    read(&mut builder)?;
    let mut parsed = builder.finish();
    // GSD's tags make its whole body HTML.
    if format != Format::Gsd {
        parsed.findings.extend(hidden_by_fence::findings(&md));
        doubts::work_left_as_prose(&md, &mut parsed);
    }
    ticks::count_characters(&mut parsed.marks, md.text);
    Ok((format, parsed))
}
