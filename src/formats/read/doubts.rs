//! Says so when a markdown file may have been misread.

use super::bold_steps;
use crate::formats::markdown::{Block, Markdown};
use crate::formats::names::is_numbered_work;
use crate::formats::parsed::Parsed;
use crate::formats::parts::Became;
use crate::model::text::count;

/// Warns if over a third of what looks like work has become prose.
pub(super) fn work_left_as_prose(md: &Markdown, parsed: &mut Parsed) {
    let mut became = vec![None; md.lines.len()];
    for part in parsed.parts.iter().rev() {
        became[part.line - 1..part.last_line].fill(Some(part.became));
    }
    let as_notes = |block: &Block| became.get(block.lines.start) == Some(&Some(Became::Notes));
    let as_prose = |block: &Block| {
        as_notes(block) || became.get(block.lines.start) == Some(&Some(Became::Detail))
    };
    let steps = md.blocks.iter().map(|block| match (block.heading(), block.item()) {
        (Some(heading), _) => usize::from(as_notes(block) && is_numbered_work(&heading.raw)),
        (_, Some(item)) if item.checkbox.is_some() || item.row.is_some() => {
            usize::from(as_prose(block))
        }
        (_, Some(item)) => usize::from(as_notes(block) && is_numbered_work(&item.raw)),
        _ if block.is_paragraph() && as_prose(block) => {
            let is_step = |line: &str| {
                bold_steps::is_step(line)
                    || line.starts_with("<task")
                    || ["[ ] ", "[x] ", "☐"].iter().any(|it| line.starts_with(it))
            };
            md.source(block).iter().filter(|line| is_step(line.trim_start())).count()
        }
        _ => 0,
    });
    let left: usize = steps.sum();
    let tasks: usize =
        parsed.plan.tickets.iter().flat_map(|it| &it.phases).map(|it| it.tasks.len().max(1)).sum();
    if left >= 3 && left * 2 > tasks {
        parsed
            .doubt(&format!("{} that look like work became notes or detail", count(left, "line")));
    }
}
