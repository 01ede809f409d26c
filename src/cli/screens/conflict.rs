//! The conflict screen: what stopped, which files, where in the stack, and what to do next.

use console::style;

use crate::cli::style::{clipped, safe, screen_width, table};
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::Conflict;
use crate::engine::script::CheckedOut;

/// The ticket, and the phase or commit, that did not apply.
pub(in crate::cli) fn place(conflict: &Conflict) -> String {
    let Conflict { ticket, commit, .. } = conflict;
    let what = match (&conflict.phase, &conflict.phase_name) {
        (Some(selector), Some(name)) => format!("phase {selector} \"{}\"", safe(name)),
        _ if conflict.is_new_commit => format!("the new commit \"{}\"", safe(&commit.subject)),
        _ => format!("commit {} \"{}\"", commit.commit.short(), safe(&commit.subject)),
    };
    format!("ticket {} \"{}\", {what}", ticket.position, safe(&ticket.name))
}

pub(in crate::cli) fn screen(conflict: &Conflict) -> Vec<String> {
    let mut lines = vec![
        format!("{} in {}", style("Conflict").red().bold(), place(conflict)),
        format!("during: {}", safe(&conflict.operation)),
        String::new(),
    ];
    let way_on = match conflict.checked_out {
        CheckedOut::Conflict => None,
        CheckedOut::NotYet => Some([
            "The command was interrupted before it had checked the conflict out.",
            "Run `stack continue` to do that, or `stack abort` to cancel.",
        ]),
        CheckedOut::Other => Some([
            "Something else was checked out since, so it cannot be continued.",
            "No branch has moved. Run `stack abort`, then start again.",
        ]),
    };
    if let Some(way_on) = way_on {
        lines.extend(way_on.map(String::from));
        return lines;
    }
    for (files, note) in
        [(&conflict.files, ""), (&conflict.marked, "   staged with its conflict markers")]
    {
        lines.extend(files.iter().map(|file| format!("    {}{note}", style(safe(file)).red())));
    }
    if conflict.files.is_empty() && conflict.marked.is_empty() {
        lines.push("    every file is resolved".into());
    }
    lines.push(String::new());
    let room = screen_width().saturating_sub(24).max(12);
    let row = |mark, ticket: &TicketSummary, state: &str| {
        vec![format!("{mark} {} {}", ticket.position, clipped(&ticket.name, room)), state.into()]
    };
    let waiting = conflict.remaining.iter().rev().map(|it| row(style("○").dim(), it, "waiting"));
    let here = row(style("✗").red(), &conflict.ticket, "stopped here");
    let done = conflict.done.iter().rev().map(|it| row(style("✓").green(), it, "restacked"));
    lines.extend(table(waiting.chain([here]).chain(done)));
    lines.push(String::new());
    if conflict.is_dry_run {
        lines.push("Without `--dry-run` it stops there, for you to resolve it.".into());
        return lines;
    }
    let stashed = " Your other edits are saved, and will be restored when you continue or abort.";
    lines.extend([
        format!("No branch has moved yet.{}", if conflict.edits_set_aside { stashed } else { "" }),
        "Resolve the files, `git add` them and run `stack continue`.".into(),
        "To cancel, run `stack abort`.".into(),
    ]);
    lines.extend(conflict.then.iter().map(|command| {
        format!("After `stack continue`, run `{}` again to finish landing.", safe(command))
    }));
    lines.extend(conflict.may_be_merged.then(|| {
        format!("Its branch was deleted on the remote. If it was merged with changes: `stack abort`, then `stack ticket edit {} --merged`.", conflict.ticket.position)
    }));
    lines
}
