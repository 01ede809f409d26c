//! A planner's section of acceptance criteria, in whatever layout, as checks.

use std::ops::Range;

use super::builder::PlanBuilder;
use crate::formats::checks::{command_line, criterion};
use crate::formats::markdown::{Block, Kind, Markdown};
use crate::formats::names::{section_name, without_criterion_number};
use crate::formats::parts::Became;

/// The blocks under the heading, or the bold label, whose name begins with one of `names`.
pub(super) fn section(md: &Markdown, names: &[&str]) -> Option<Range<usize>> {
    let is_named = |raw: &str| names.iter().any(|name| section_name(raw).starts_with(name));
    let heading = md.headings().find(|(_, it)| it.level > 1 && is_named(&it.raw));
    heading.map(|(at, _)| md.section(at)).or_else(|| {
        let is_label = |block: &Block| {
            let last = md.source(block).last().filter(|_| block.is_paragraph());
            last.is_some_and(|line| line.starts_with("**") && is_named(line))
        };
        Some(md.until(md.blocks.iter().position(is_label)?, |_| true))
    })
}

/// Reads that section. The blocks that become checks are marked as used.
pub(super) fn read(builder: &mut PlanBuilder, ticket: usize, names: &[&str]) {
    let md = builder.md;
    let Some(section) = section(md, names) else { return };
    let blocks = Vec::from_iter(section.clone().filter(|&at| !builder.is_used(at)));
    let block = |at: &usize| &md.blocks[*at];
    let has_headings = blocks.iter().any(|at| block(at).heading().is_some());
    let has_items = blocks.iter().any(|at| block(at).item().is_some());
    let has_own_heading = md.blocks[section.start - 1].heading().is_some();
    // A criterion is an item with all that is nested in it or, with no list, a subsection or a paragraph.
    let by_heading = has_headings && !has_items;
    for group in blocks
        .chunk_by(|_, next| block(next).depth > 0 || by_heading && block(next).heading().is_none())
    {
        let text = |at: &usize| match &block(at).kind {
            Kind::Item(item) => without_criterion_number(&item.raw).to_owned(),
            Kind::Heading(heading) => format!("{}:", heading.raw),
            _ => md.joined(block(at)),
        };
        let first = block(&group[0]);
        let checks = match &first.kind {
            Kind::Fence { .. } | Kind::Other if group.len() == 1 => {
                let is_fence = matches!(first.kind, Kind::Fence { .. });
                let lines = if is_fence { md.inside_fence(first) } else { first.lines.clone() };
                let lines = md.lines[lines].iter().filter(|line| !line.trim().is_empty());
                let commands: Option<Vec<_>> = lines.map(|line| command_line(line)).collect();
                // Each check has a shell of its own, so a `cd` would not last.
                commands
                    .filter(|_| !md.joined(first).contains("cd ") && !is_excepted(md, group[0]))
                    .unwrap_or_default()
            }
            Kind::Paragraph if has_items || text(&group[0]).ends_with(':') => Vec::new(),
            Kind::Heading(_) if !by_heading => Vec::new(),
            Kind::Rule | Kind::Quote => Vec::new(),
            _ => criterion(&group.iter().map(text).collect::<Vec<_>>().join(" ")),
        };
        if !checks.is_empty() {
            builder.parsed.add_checks(ticket, checks);
            group.iter().for_each(|&at| builder.take(at, Became::Check, Some(ticket)));
        }
    }
    let heading = section.start - 1;
    if has_own_heading
        && blocks.iter().all(|&at| builder.is_used(at))
        && names.contains(&&*section_name(&md.joined(&md.blocks[heading])))
    {
        builder.mark_used(heading);
    }
}

/// Whether the text before the code block `at` may say that it is not to be run, or should fail.
fn is_excepted(md: &Markdown, at: usize) -> bool {
    const WORDS: [&str; 10] =
        ["not", "never", "t", "avoid", "fail", "fails", "before", "optional", "optionally", "if"];
    section_name(&md.joined(&md.blocks[at - 1])).split(' ').any(|word| WORDS.contains(&word))
}
