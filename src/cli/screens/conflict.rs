//! The conflict screen: what stopped, which files, where in the stack, and the two ways on.

use console::style;

use super::mention;
use crate::cli::style::{safe, table};
use crate::engine::rewrite::Conflict;

/// The ticket, and the phase or commit, that did not apply.
pub(in crate::cli) fn place(conflict: &Conflict) -> String {
    let ticket = format!("ticket {} \"{}\"", conflict.ticket.position, safe(&conflict.ticket.name));
    match (&conflict.phase, &conflict.phase_name) {
        (Some(selector), Some(name)) => format!("{ticket}, phase {selector} \"{}\"", safe(name)),
        _ => format!(
            "{ticket}, commit {} \"{}\"",
            conflict.commit.commit.short(),
            safe(&conflict.commit.subject)
        ),
    }
}

pub(in crate::cli) fn screen(conflict: &Conflict) -> Vec<String> {
    let mut lines = vec![
        format!("{} in {}", style("Conflict").red().bold(), place(conflict)),
        format!("during: {}", safe(&conflict.operation)),
        String::new(),
    ];
    lines.extend(conflict.files.iter().map(|file| format!("    {}", style(safe(file)).red())));
    lines.extend(
        conflict.marked.iter().map(|file| {
            format!("    {}   staged with its conflict markers", style(safe(file)).red())
        }),
    );
    if conflict.files.is_empty() && conflict.marked.is_empty() {
        lines.push("    every file is resolved".into());
    }
    lines.push(String::new());
    let waiting =
        conflict.remaining.iter().rev().map(|ticket| {
            vec![format!("{} {}", style("○").dim(), mention(ticket)), "waiting".into()]
        });
    let here =
        vec![format!("{} {}", style("✗").red(), mention(&conflict.ticket)), "stopped here".into()];
    let done = conflict.done.iter().rev().map(|ticket| {
        vec![format!("{} {}", style("✓").green(), mention(ticket)), "replayed".into()]
    });
    lines.extend(table(&waiting.chain([here]).chain(done).collect::<Vec<_>>()));
    if conflict.is_rehearsed {
        lines.extend([
            String::new(),
            "Without `--dry-run` it stops there, for you to resolve it.".into(),
        ]);
        return lines;
    }
    let aside = if conflict.edits_set_aside {
        " Your other edits are set aside, and come back either way."
    } else {
        ""
    };
    lines.extend([
        String::new(),
        format!("No branch has moved yet.{aside}"),
        "Resolve the files, `git add` them and run `stack continue`, or give up with `stack abort`.".into(),
    ]);
    lines.extend(conflict.then.iter().map(|command| {
        format!("After `stack continue`, run `{}` again to land the rest.", safe(command))
    }));
    lines.extend(conflict.may_be_merged.then(|| {
        format!("Its branch has left the remote. If it was merged with changes: `stack abort`, then `stack ticket edit {} --merged`.", conflict.ticket.position)
    }));
    lines
}
