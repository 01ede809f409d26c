//! What an import created or changed.

use crate::cli::style::safe;
use crate::model::text::count;
use crate::plans::import::Imported;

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
    }
    if dry_run && changes.is_none() {
        lines.push(String::new());
        lines.extend(super::outline::outline(stack, &imported.branches));
    }
    lines
}
