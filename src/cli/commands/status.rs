//! `stack status` and `stack next`.

use console::style;

use crate::cli::reply::NextStep;
use crate::cli::style::safe;
use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::commands::next::Next;
use crate::error::Result;

fn first_command(next: &Next) -> Option<String> {
    next.ready.first().map(|step| step.command.to_string())
}

pub(in crate::cli) fn status(cx: &Context) -> Result<Reply> {
    let status = commands::status(cx.workspace()?)?;
    let mut lines =
        screens::stack::picture(&status.stack, status.current.as_ref(), status.trunk.as_deref());
    if let Some(conflict) = &status.conflict {
        lines.push(String::new());
        lines.extend(screens::conflict::screen(conflict));
    }
    lines.extend((!status.failed_hooks.is_empty()).then(String::new));
    lines.extend(status.failed_hooks.iter().map(super::hooks::failed_line));
    lines.extend(status.next.of_runs().flat_map(|news| [String::new(), safe(news)]));
    let next = first_command(&status.next);
    lines.extend(
        status
            .next
            .waiting()
            .into_iter()
            .flat_map(|hold| [String::new(), format!("waiting: {}", safe(&hold))]),
    );
    lines.extend(next.iter().flat_map(|command| [String::new(), format!("next: {command}")]));
    Ok(Reply::answer(lines, status).then(NextStep::Shown(next)))
}

pub(in crate::cli) fn next(cx: &Context) -> Result<Reply> {
    let next = commands::next(cx.workspace()?)?;
    let mut lines = Vec::new();
    for (step, is_first) in
        next.ready.iter().zip([true].into_iter().chain(std::iter::repeat(false)))
    {
        lines.extend((!is_first).then(String::new));
        lines.push(style(safe(&step.summary)).bold().to_string());
        lines.extend(
            step.tasks
                .iter()
                .map(|task| format!("  [ ] {} {}", style(&task.task).dim(), safe(&task.text))),
        );
        lines.push(format!("  {}: {}", if is_first { "next" } else { "also" }, step.command));
    }
    if next.ready.is_empty() {
        lines.push(
            if next.held.is_empty() { "Nothing to do" } else { "Nothing can be done yet" }.into(),
        );
    }
    let held = next.held.iter().map(|hold| {
        hold.approve
            .as_ref()
            .map_or(hold.summary.clone(), |command| format!("{}: `{command}`", hold.summary))
    });
    for (title, items) in [("Held", held.collect()), ("Decided", next.closed_decisions.clone())] {
        if !items.is_empty() {
            lines.extend([String::new(), format!("{title}:")]);
            lines.extend(items.iter().map(|item| format!("  {}", safe(item))));
        }
    }
    let command = first_command(&next);
    Ok(Reply::answer(lines, next).then(NextStep::Shown(command)))
}
