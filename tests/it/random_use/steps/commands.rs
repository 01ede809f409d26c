//! The user runs one `stack` command.

use super::{one_of, some_phase, some_slug};
use crate::random_use::action::Edit;
use crate::random_use::hints;
use crate::random_use::state::{has_open_phase, list};
use crate::random_use::trial::Trial;
use crate::random_use::world::GATES;

/// Runs a command, which is now and then a dry run.
fn run(trial: &mut Trial, line: &str) {
    let (command, paths) = line.split_at(line.find(" -- ").unwrap_or(line.len()));
    let flag = if trial.dice.one_in(15) { " --dry-run" } else { "" };
    hints::run(trial, &format!("{command}{flag}{paths}"));
}

/// Edits a file, and returns the arguments that choose which changes a command takes.
fn edit_and_choose(trial: &mut Trial) -> String {
    let path = trial.edit_something();
    match trial.dice.below(6) {
        // Half of a move would delete a file.
        0 if !trial.state.has_moved_files() => format!(" -- {path}"),
        1 => {
            trial.git(&format!("git add {path}"));
            trial.dice.pick(&["", " --staged"]).into()
        }
        2 => " --all".into(),
        _ => String::new(),
    }
}

pub fn add_ticket(trial: &mut Trial) {
    let name = format!("t{}", trial.dice.unique() + 4);
    hints::run(trial, &format!("ticket add {name} {GATES}"));
    hints::run(trial, &format!("phase add {name} first"));
}

pub fn start(trial: &mut Trial) {
    if trial.state.tickets().iter().all(|ticket| ticket["status"] != "pending") {
        return add_ticket(trial);
    }
    let line = one_of(trial, "start, start --force");
    run(trial, &line);
}

pub fn work_on_the_plan(trial: &mut Trial) {
    match trial.state.here().map(has_open_phase) {
        Some(true) => {
            let which = edit_and_choose(trial);
            run(trial, &format!("commit-phase{which}"));
        }
        None if trial.dice.one_in(2) => switch(trial),
        _ => start(trial),
    }
}

pub fn amend(trial: &mut Trial) {
    let (phase, n) = (some_phase(trial), trial.dice.unique());
    let line = one_of(trial, &format!("amend, amend {phase}, amend {phase} -m amended-{n}"));
    let which = edit_and_choose(trial);
    run(trial, &(line + &which));
}

pub fn absorb(trial: &mut Trial) {
    let edit = trial.choose_edit();
    let tracked: Vec<String> = trial.state.index.keys().cloned().collect();
    let path = trial.dice.pick(&tracked);
    trial.edit(&Edit { path, is_inline: true, ..edit });
    run(trial, "absorb");
}

pub fn submit(trial: &mut Trial) {
    let line = one_of(trial, "submit, submit --all, submit --all --draft");
    run(trial, &line);
}

pub fn restack_or_sync(trial: &mut Trial) {
    let line = one_of(trial, "restack, restack, sync, sync, sync --push");
    run(trial, &line);
}

pub fn undo_or_redo(trial: &mut Trial) {
    let line = one_of(trial, "undo, undo, redo");
    run(trial, &line);
}

pub fn switch(trial: &mut Trial) {
    let slug = some_slug(trial);
    let line = one_of(trial, &format!("switch {slug}, switch {slug}, up, down, top, bottom"));
    run(trial, &line);
}

pub fn resolve(trial: &mut Trial) {
    trial.resolve();
    hints::run(trial, "continue");
}

pub fn edit_the_plan(trial: &mut Trial) {
    let (n, tickets) = (trial.dice.unique(), trial.state.tickets());
    let [t, other] = [(); 2].map(|()| 1 + trial.dice.below(tickets.len()));
    let p = 1 + trial.dice.below(list(&tickets[t - 1], "phases").len().max(1));
    let mut choices = vec![
        format!("ticket add t{} {GATES}", n + 4),
        format!("ticket edit {t} --name name-{n}"),
        format!("ticket edit {t} --on {other}"),
        format!("ticket edit {t} --on trunk"),
        format!("ticket edit {t} --after ''"),
        format!("ticket edit {t} --approval"),
        format!("ticket move {t} {other}"),
        format!("phase add {t} phase-{n}"),
        format!("phase edit {t}/{p} --name phase-{n}"),
        format!("phase move {t}/{p} 1"),
        format!("task add {t}/{p} task-{n}"),
        format!("task edit {t}/{p}/1 --text task-{n}"),
        format!("plan edit --intent intent-{n}"),
    ];
    for (verbs, item) in [
        ("ticket drop,ticket restore,ticket abandon,ticket reopen", format!("{t}")),
        ("ticket approve,reviewed,complete", format!("{t}")),
        ("phase drop,phase restore", format!("{t}/{p}")),
        ("task start,task done,task drop,task reopen,task approve", format!("{t}/{p}/1")),
    ] {
        choices.extend(verbs.split(',').map(|verb| format!("{verb} {item}")));
    }
    let line = trial.dice.pick(&choices);
    run(trial, &line);
}

pub fn anything_else(trial: &mut Trial) {
    let slug = some_slug(trial);
    let lines = format!(
        "status, next, history, diff {slug}, verify --all, doctor, doctor --fix, land, continue, \
         abort, hooks retry, plan list, plan check, plan graph, plan render, plan export, \
         plan accept, plan complete, plan reopen, plan push, plan pull, commit-phase, undo, \
         plan import ../plan.md --update, adopt main, submit {slug} --complete"
    );
    let line = one_of(trial, &lines);
    hints::run(trial, &line);
}

pub fn work_with_no_plan(trial: &mut Trial) {
    // On trunk, `create` would begin a second plan.
    if trial.state.here().is_none() {
        return switch(trial);
    }
    let n = trial.dice.unique() + 4;
    let line = one_of(
        trial,
        &format!("commit -m c{n}, commit -m c{n}, create -m t{n}, create --insert -m t{n}"),
    );
    let which = edit_and_choose(trial);
    run(trial, &(line + &which));
}

pub fn reshape(trial: &mut Trial) {
    let (slug, [phase, other], n) =
        (some_slug(trial), [(); 2].map(|()| some_phase(trial)), trial.dice.unique());
    let position = 1 + trial.dice.below(trial.state.tickets().len());
    let lines = format!(
        "fold {slug}, split --at {phase}, split {phase} -m part-{n} -- shared, phase squash {phase}, \
         phase move {phase} {other}, phase move {phase} {other}, ticket move {slug} {position}, \
         ticket delete {slug}, phase delete {phase}, ticket edit {slug} --branch b{n}, reword {phase} -m r{n}"
    );
    let line = one_of(trial, &lines);
    run(trial, &line);
}
