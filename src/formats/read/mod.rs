//! From text to a plan: tells the format, and runs its reader.

pub(super) mod draft;
pub(super) mod names;
mod outline;
pub(super) mod sections;

use super::markdown::{Markdown, inline};
use super::{Document, Format, decode};
use crate::error::Result;
use draft::{Draft, Parsed};

/// Reads a plan.
pub fn read(text: &str, file_name: Option<&str>, format: Option<Format>) -> Result<Document> {
    let text = decode::markdown_text(text)?;
    let md = Markdown::parse(&text)?;
    let title = md.title().map(|(_, heading)| inline::plain(&heading.raw));
    let title = title.unwrap_or_else(|| file_name.unwrap_or("plan").to_owned());
    let mut draft = Draft::new(&md, Parsed::new(&title));
    draft.parsed.plan.title = Some(title);
    if let Some((at, _)) = md.title() {
        draft.take(at);
        if let Some(block) = md.blocks.get(at + 1).filter(|block| block.is_paragraph()) {
            draft.parsed.plan.intent = inline::plain(&md.joined(block));
            draft.take(at + 1);
        }
    }
    outline::read(&mut draft);
    let mut parsed = draft.finish();
    parsed.settle_slugs();
    let Parsed { plan, findings, complete, .. } = parsed;
    Ok(Document { plan, format: format.unwrap_or(Format::Outline), findings, complete })
}
