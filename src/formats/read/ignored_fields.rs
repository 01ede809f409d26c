//! Warns of fields in the `stack` format that someone typed and that have no effect.

use std::ops::Range;

use super::builder::PlanBuilder;
use crate::formats::Finding;
use crate::formats::field::{Field, field, is_dropped};

/// Reports the fields of the plan, or of a ticket, that will have no effect.
///
/// The view that `plan render` writes has statuses and branches that nobody typed.
pub(super) fn warn(
    builder: &mut PlanBuilder,
    blocks: Range<usize>,
    of_ticket: bool,
    is_view: bool,
) {
    use Field::*;
    let md = builder.md;
    let mut seen = Vec::new();
    for block in md.blocks[blocks].iter().rev() {
        let Some((field, raw)) = field(block).filter(|(_, raw)| !raw.is_empty()) else { continue };
        let why = match field {
            Status if of_ticket && is_dropped(raw) => continue,
            Status if !is_view => "is set by commands, so a file cannot set it",
            Branch if of_ticket && !is_view => {
                "is derived from the ticket's slug, so a file cannot set it"
            }
            StacksOn if of_ticket && !is_view => "is only shown; set it with `On`",
            Title | Type | Source | Branch | Base | Slug | On | Milestone | Kind | Approval => {
                if !seen.contains(&field) {
                    seen.push(field);
                    continue;
                }
                "is given again below, and the last one is used; remove one"
            }
            _ => continue,
        };
        builder.report(Finding::warning(block.line(), format!("`{field}` {why}")));
    }
}
