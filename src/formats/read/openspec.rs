//! OpenSpec's `tasks.md`: `## N.` sections of `N.M` checkboxes.

use super::builder::PlanBuilder;
use super::preamble;
use super::sections::{self, Layout, Steps};
use crate::error::Result;
use crate::formats::markdown::{Heading, Markdown};
use crate::formats::names::{is_numbered_work, leading_number};

pub(super) fn recognises(md: &Markdown) -> bool {
    md.headings().any(|(_, heading)| is_section(heading))
        && sections::is_typical(md, |item| {
            leading_number(&item.raw).is_some_and(|(number, _)| number.contains('.'))
        })
}

fn is_section(heading: &Heading) -> bool {
    heading.level == 2 && (leading_number(&heading.raw).is_some() || is_numbered_work(&heading.raw))
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    preamble::read(builder)?;
    let tickets = sections::with_steps(builder.md, Steps::Checkboxes, |heading| heading.level == 2);
    // OpenSpec's own sections, `## 1. Name`, are one commit each.
    let is_own =
        builder.md.headings().any(|(_, it)| it.level == 2 && leading_number(&it.raw).is_some());
    if is_own { Layout::Flat } else { Layout::Phases }.read(builder, tickets);
    Ok(())
}
