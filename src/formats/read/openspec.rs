//! OpenSpec's `tasks.md`: `## N.` sections of `N.M` checkboxes.

use super::builder::PlanBuilder;
use super::sections::{self, Layout, Steps};
use crate::formats::markdown::Markdown;
use crate::formats::names::leading_number;

pub(super) fn recognises(md: &Markdown) -> bool {
    md.headings().any(|(_, heading)| heading.level == 2 && leading_number(&heading.raw).is_some())
        && sections::is_typical(md, |item| {
            leading_number(&item.raw).is_some_and(|(number, _)| number.contains('.'))
        })
}

pub(super) fn read(builder: &mut PlanBuilder) {
    let tickets = sections::with_steps(builder.md, Steps::Checkboxes, |heading| heading.level == 2);
    Layout { steps: Steps::Checkboxes, phases: false, parallel_bullets: false }
        .read(builder, tickets);
}
