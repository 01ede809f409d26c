//! `stack status` and `stack next`.

use console::style;

use crate::cli::style::safe;
use crate::cli::{Context, NextStep, Reply, screens};
use crate::commands;
use crate::commands::all_plans::has_only_stacks;
use crate::commands::next::Next;
use crate::error::Result;

fn first_step(next: &Next) -> NextStep {
    next.ready.first().map_or(NextStep::None, |step| NextStep::Shown(step.command.clone()))
}

pub(in crate::cli) fn status(cx: &Context) -> Result<Reply> {
    if has_only_stacks(cx.workspace()?)? {
        return super::log::run(cx);
    }
    let status = commands::status(cx.workspace()?)?;
    let mut lines =
        screens::stack::draw(&status.stack, status.current.as_ref(), status.trunk.as_deref());
    if let Some(conflict) = &status.conflict {
        lines.push(String::new());
        lines.extend(screens::conflict::screen(conflict));
    }
    lines.extend((!status.failed_hooks.is_empty()).then(String::new));
    lines.extend(status.failed_hooks.iter().map(super::hooks::failed_line));
    let next = &status.next;
    let waiting = next.waiting().map(|hold| format!("waiting: {}", safe(&hold.to_string())));
    let first =
        next.ready.first().map(|it| format!("next: {}", it.command.command_line(&cx.program)));
    let notes = next.run_summaries().map(|it| safe(&it)).chain(waiting).chain(first);
    lines.extend(notes.flat_map(|note| [String::new(), note]));
    let next = first_step(next);
    Ok(Reply::answer(lines, status).then(next))
}

pub(in crate::cli) fn next(cx: &Context) -> Result<Reply> {
    let next = commands::next(cx.workspace()?)?;
    let mut lines = Vec::new();
    for step in &next.ready {
        let is_first = lines.is_empty();
        lines.extend((!is_first).then(String::new));
        lines.push(style(safe(&step.summary.to_string())).bold().to_string());
        for task in &step.tasks {
            lines.push(format!("  [ ] {} {}", style(&task.task).dim(), safe(&task.text)));
        }
        let label = if is_first { "next" } else { "also" };
        lines.push(format!("  {label}: {}", step.command.command_line(&cx.program)));
    }
    let note = if next.held.is_empty() { "Nothing to do" } else { "Nothing can be done yet" };
    let mut lines = screens::or_note(lines, note);
    let held = next.held.iter().map(|hold| match &hold.approve {
        Some(command) => format!("{}: `{command}`", hold.summary),
        None => hold.summary.clone(),
    });
    for (title, items) in [("Blocked", held.collect()), ("Decided", next.closed_decisions.clone())]
    {
        if !items.is_empty() {
            lines.extend([String::new(), format!("{title}:")]);
            lines.extend(items.iter().map(|item| format!("  {}", safe(item))));
        }
    }
    let first = first_step(&next);
    Ok(Reply::answer(lines, next).then(first))
}
