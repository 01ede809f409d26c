//! What an import created or changed.

use std::collections::HashSet;

use crate::cli::style::safe;
use crate::formats::Format;
use crate::formats::parts::{Became, Part};
use crate::model::text::count;
use crate::plans::import::Imported;

/// How many acceptance commands an import lists.
const SHOWN: usize = 10;

pub(in crate::cli) fn lines(imported: &Imported, dry_run: bool) -> Vec<String> {
    let Imported { stack, format, changes, skipped, .. } = imported;
    let slug = &stack.plan.slug;
    let mut lines = vec![match changes {
        Some(changes) if changes.is_empty() => format!("Plan {slug} already matches the file"),
        Some(_) => format!("Updated plan {slug}"),
        None => {
            let phases = || stack.tickets.iter().flat_map(|ticket| &ticket.phases);
            let tasks = count(phases().map(|phase| phase.tasks.len()).sum(), "task");
            let (tickets, phases) =
                (count(stack.tickets.len(), "ticket"), count(phases().count(), "phase"));
            format!("Imported plan {slug} ({format} format): {tickets}, {phases}, {tasks}")
        }
    }];
    lines.extend(changes.iter().flatten().map(|change| format!("  {}", safe(change))));
    lines.extend(imported.restack.iter().flat_map(super::report::rewrite));
    if *skipped > 0 {
        lines.push(format!("Left out {} with every task ticked", count(*skipped, "ticket")));
    }
    let commands: usize = stack.tickets.iter().map(|ticket| ticket.acceptance.len()).sum();
    if commands > 0 && changes.is_none() {
        let commands = count(commands, "acceptance command");
        lines.push(format!("It has {commands}, which `stack verify` and `stack submit` will run"));
        let all = stack.tickets.iter().flat_map(|ticket| &ticket.acceptance);
        let mut seen = HashSet::new();
        let distinct = Vec::from_iter(all.filter(|command| seen.insert(*command)));
        lines.extend(distinct.iter().take(SHOWN).map(|command| format!("  {}", safe(command))));
        lines.extend(
            (distinct.len() > SHOWN).then(|| "  and more, which `stack plan show` lists".into()),
        );
    }
    if dry_run && changes.is_none() {
        lines.push(String::new());
        lines.extend(super::outline::outline(stack, &imported.branches));
    }
    lines
}

/// A line for each part of the files, in 80 columns. Neighbouring prose of one ticket shares a line.
pub(in crate::cli) fn explanation(parts: &[Part], files: &[String], format: Format) -> Vec<String> {
    let is_prose = |part: &Part| {
        matches!(part.became, Became::Detail | Became::Notes | Became::Field | Became::LeftOut)
    };
    let mut lines = Vec::new();
    for parts in parts.chunk_by(|a, b| a.file == b.file) {
        let name = safe(&files[parts[0].file]);
        lines.push(String::new());
        lines.push(if files.len() == 1 { format!("{name}, read as {format}") } else { name });
        lines.push(format!("{:>9}  {:<8}  ticket  text", "lines", "became"));
        for run in
            parts.chunk_by(|a, b| is_prose(a) && (a.became, a.ticket) == (b.became, b.ticket))
        {
            let Part { line, became, ticket, text, .. } = &run[0];
            let last = run.iter().map(|part| part.last_line).max().filter(|last| last > line);
            let place = last.map_or(line.to_string(), |last| format!("{line}-{last}"));
            let (became, ticket) =
                (became.to_string(), ticket.map(|it| it.to_string()).unwrap_or_default());
            let row = format!("{place:>9}  {became:<8}  {ticket:>6}  {}", safe(text.trim_end()));
            lines.push(console::truncate_str(&row, 80, "…").into_owned());
        }
    }
    lines
}
