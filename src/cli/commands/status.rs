//! `stack status` and `stack next`.

use std::time::Duration;

use console::style;

use crate::cli::style::safe;
use crate::cli::{Context, NextStep, Reply, screens, terminal};
use crate::commands;
use crate::commands::all_plans::has_only_stacks;
use crate::commands::next::Next;
use crate::engine::run_state::{is_being_run, read_activity};
use crate::error::{Code, Result};

fn first_step(next: &Next) -> NextStep {
    next.ready.first().map_or(NextStep::None, |step| NextStep::Shown(step.command.clone()))
}

/// Draws the run's lines again and again, or prints each change where there is no terminal.
fn watch_run(cx: &Context) -> Result<()> {
    let (ws, term) = (cx.workspace()?, console::Term::stdout());
    let (plan, mut shown) = (ws.current_plan()?, Vec::<String>::new());
    while is_being_run(ws, &plan) {
        let lines = screens::run::activity(&read_activity(ws, &plan), term.is_term());
        if !cx.globals.json && lines != shown {
            let mut new: Vec<_> =
                lines.iter().filter(|it| term.is_term() || !shown.contains(it)).collect();
            if term.is_term() {
                let room = usize::from(term.size().0).saturating_sub(1);
                let _ = term.clear_last_lines(shown.len().min(room));
                new.drain(..new.len().saturating_sub(room));
            }
            terminal::print(&new.into_iter().map(|it| format!("{it}\n")).collect::<String>());
            shown = lines;
        }
        std::thread::sleep(Duration::from_millis(250));
    }
    Ok(())
}

pub(in crate::cli) fn status(cx: &Context, watch: bool) -> Result<Reply> {
    if has_only_stacks(cx.workspace()?)? {
        return super::log::run(cx);
    }
    if watch {
        watch_run(cx)?;
    }
    let status = commands::status(cx.workspace()?)?;
    let mut lines =
        screens::stack::draw(&status.stack, status.current.as_ref(), status.trunk.as_deref());
    if let Some(conflict) = &status.conflict {
        lines.push(String::new());
        lines.extend(screens::conflict::screen(conflict));
    }
    lines.extend((!status.running.is_empty()).then(String::new));
    lines.extend(screens::run::activity(&status.running, true));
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

pub(in crate::cli) fn short(cx: &Context) -> Result<Reply> {
    // A prompt is drawn in every folder.
    let found = match cx.workspace() {
        Err(error) if error.code == Code::NotARepository => None,
        ws => commands::short_status(ws?)?,
    };
    let line = found.as_ref().map(|it| {
        let flags =
            [(it.needs_restack, " restack"), (it.needs_push, " push"), (it.conflict, " conflict")];
        let flags: String =
            flags.into_iter().filter_map(|(is_on, word)| is_on.then_some(word)).collect();
        format!(
            "{} {}/{} [{}/{}]{flags}",
            it.ticket, it.position, it.tickets, it.committed, it.phases
        )
    });
    Ok(Reply::answer(Vec::from_iter(line), serde_json::json!({ "current": found }))
        .then(NextStep::None))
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
