//! Converts between plans and the text of plan files. This module does no I/O and runs nothing.
//!
//! ```
//! use planstack::formats::{Format, read};
//!
//! let document = read("# Limits\n\n## Token bucket\n- [ ] Refill\n", None, None)?;
//! assert_eq!(document.format, Format::Outline);
//! assert_eq!(&*document.plan.tickets[0].slug, "token-bucket");
//! # Ok::<(), planstack::Error>(())
//! ```

mod checks;
mod decode;
mod document;
mod field;
pub(crate) mod forge_text;
pub mod graph;
mod json;
mod json_builder;
mod limits;
mod markdown;
mod names;
mod order;
mod outline;
mod parsed;
pub(crate) mod parts;
mod read;
mod read_only;
pub(crate) mod review;
mod rules;
pub(crate) mod scope;
pub(crate) mod ticks;
mod update;
mod write;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::error::{Code, Error, Result};
use crate::model::Plan;
pub use decode::decode;
pub use document::{Document, Finding, Severity};
pub use limits::MAX_BYTES;
pub(crate) use markdown::inline::{code_span, is_unsafe, json_string, printable_json};
pub(crate) use markdown::quote::{fenced, fenced_as};
pub use outline::{Outline, Ready, Step, StepId};
pub(crate) use read::read_several;
pub(crate) use read::readers::{Place, places};
pub use read::{ReadOptions, read, read_with};
pub(crate) use update::progress::progress;
pub(crate) use update::{planner_ids, update};
pub use write::stack::render;

/// The format of a plan file.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// What `stack plan render` and `stack plan export` write.
    Stack,
    /// Front matter, and `## Task N:` sections that each have a YAML block.
    Tasks,
    /// A spec-kit `tasks.md`: checkboxes that begin `T001`.
    SpecKit,
    /// A superpowers plan: `Task N` headings with `Step N` checkboxes or bold paragraphs.
    Superpowers,
    /// A Kiro `tasks.md`: numbered checkboxes with `_Requirements:`.
    Kiro,
    /// An OpenSpec `tasks.md`: `## N.` headings with `N.M` checkboxes.
    Openspec,
    /// Any other markdown.
    Outline,
    /// What `stack plan export --format json` writes.
    Json,
    /// Task Master's `tasks.json`.
    TaskMaster,
    /// beads' `issues.jsonl`.
    Beads,
    /// Ralph's `prd.json`.
    Ralph,
    /// A GSD `PLAN.md`: front matter, and `<task>` tags.
    Gsd,
    /// A BMAD story.
    Bmad,
    /// A Cursor plan: `todos` in the front matter.
    Cursor,
    /// A Codex ExecPlan.
    Execplan,
    /// A task of Backlog.md.
    Backlog,
}

/// The plan as a file. [`read`] gives the same plan back, without its git state and statuses.
///
/// Only [`Format::Stack`], [`Format::Tasks`] and [`Format::Json`] can hold a whole plan.
pub fn export(plan: &Plan, format: Format) -> Result<String> {
    match format {
        Format::Stack => Ok(write::stack::export(plan)),
        Format::Tasks => Ok(write::tasks::export(plan)),
        Format::Json => json::export(plan),
        _ => Err(Error::new(
            Code::Usage,
            format!("{format} files can be read, but not written"),
            "export as `stack`, `tasks` or `json`",
        )),
    }
}

/// The errors and warnings for a plan. Line numbers are those of its [`Format::Stack`] [`export`].
///
/// `single_owner` holds globs for more files that only one ticket may change.
pub fn check(plan: &Plan, single_owner: &[String]) -> Vec<Finding> {
    let (format, single_owner) = (Some(Format::Stack), single_owner.to_vec());
    let options = ReadOptions { format, single_owner, ..ReadOptions::default() };
    match read::read_any_size(&write::stack::export(plan), &options) {
        Ok(document) => document.findings,
        Err(error) => vec![Finding::error(1, format!("{error}; {}", error.hint))],
    }
}

/// Compiles a regular expression that is written in this crate.
fn pattern(source: &'static str) -> regex::Regex {
    regex::Regex::new(source).expect("a fixed pattern is valid")
}

/// Where `part`, which is a slice of `whole`, begins in it.
fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

#[cfg(test)]
mod tests;
