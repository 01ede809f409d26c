//! spec-kit's `tasks.md`: `## Phase N` sections of checkboxes that begin `T001`.

use super::builder::PlanBuilder;
use super::sections::{self, Layout, Steps};
use super::{outline, preamble};
use crate::error::Result;
use crate::formats::markdown::{Heading, Item, Markdown};
use crate::formats::names;

pub(super) fn recognises(md: &Markdown) -> bool {
    let has_id = |item: &Item| {
        let id = item.raw.trim_start_matches(['*', '[', '`']).strip_prefix('T');
        id.is_some_and(|id| id.bytes().take_while(u8::is_ascii_digit).count() >= 3)
    };
    sections::is_typical(md, has_id)
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    preamble::read(builder)?;
    let md = builder.md;
    let is_phase = |heading: &Heading| names::split_numbered("phase", &heading.raw).is_some();
    let at_level = |level| {
        sections::with_steps(md, Steps::Checkboxes, |heading| {
            heading.level == level && is_phase(heading)
        })
    };
    let phases = [2, 3, 1].into_iter().map(at_level).find(|sections| !sections.is_empty());
    // A translated file has another word for it.
    let tickets = phases.unwrap_or_else(|| outline::tickets(md, Steps::Checkboxes));
    Layout::Phases.read(builder, tickets);
    Ok(())
}
