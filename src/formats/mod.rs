//! Plan files in and out. Nothing here reads a file, writes one or runs anything.
//!
//! ```
//! use planstack::formats::{Format, read};
//!
//! let document = read("# Limits\n\n## Token bucket\n- [ ] Refill\n", None, None)?;
//! assert_eq!(document.format, Format::Outline);
//! assert_eq!(&*document.plan.tickets[0].slug, "token-bucket");
//! # Ok::<(), planstack::Error>(())
//! ```

mod decode;
mod document;
mod field;
mod limits;
mod markdown;
mod order;
mod read;
mod write;

use serde::Serialize;

pub use decode::decode;
pub use document::{Document, Finding, Severity};
pub use limits::MAX_BYTES;
pub use read::read;
pub use write::stack::render;

/// A way of writing a plan down.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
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
    /// A superpowers plan: `Task N` headings with `Step N` checkboxes.
    Superpowers,
    /// A Kiro `tasks.md`: numbered checkboxes with `_Requirements:`.
    Kiro,
    /// An OpenSpec `tasks.md`: `## N.` headings with `N.M` checkboxes.
    Openspec,
    /// Any other markdown.
    Outline,
    /// What `stack plan export --format json` writes.
    Json,
}

/// Compiles a regular expression that is written in this crate.
fn pattern(source: &'static str) -> regex::Regex {
    regex::Regex::new(source).expect("a fixed pattern is valid")
}
