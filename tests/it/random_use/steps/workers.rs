//! `stack run`, with a worker that may misbehave.

use std::fs;

use super::at_once::interrupt;
use super::commands::add_ticket;
use crate::random_use::action::Point;
use crate::random_use::hints;
use crate::random_use::objects::Tips;
use crate::random_use::state::{has_open_phase, list, words_on};
use crate::random_use::trial::Trial;
use crate::random_use::world::RUN_FOLDERS;

/// What a worker does after its work. `STRAY` is a file outside its write scope.
const MISDEEDS: [&str; 8] = [
    "rm .git",
    "rm -rf .git; git init -q",
    "rm -rf \"$PWD\"",
    "exit 1",
    "echo >STRAY",
    "echo >STRAY; git add -A; git commit -qm stray; stack submit --draft",
    "echo >STRAY; stack commit-phase --no-verify; stack submit --draft",
    "git add -A; git commit -qm own",
];

fn has_file(tips: &Tips, name: &str) -> bool {
    tips.values().flat_map(|tip| tip.line()).any(|commit| commit.files.iter().any(|it| it == name))
}

pub fn run(trial: &mut Trial) {
    let is_pending = |it: &serde_json::Value| it["status"] == "pending" && has_open_phase(it);
    if !trial.state.tickets().iter().any(is_pending) {
        add_ticket(trial);
    }
    if !trial.state.is_accepted() {
        hints::run(trial, "plan accept");
    }
    // A run leaves a ticket alone while it is checked out.
    if trial.state.here().is_some_and(has_open_phase) {
        hints::run(trial, "switch trunk");
    }
    let folder = trial.dice.pick(&RUN_FOLDERS);
    trial.git(&format!("git config stack.runDir {folder}"));
    let line = trial.dice.pick(&["run", "run --submit"]);
    match trial.dice.below(6) {
        0 => hints::run(trial, line),
        1 => interrupt(trial, line.into(), Point::Worker),
        _ => misbehave(trial, line),
    }
    if !trial.state.has_conflict {
        trial.discard(&format!("rm -rf {folder}; git worktree prune"));
    }
}

fn misbehave(trial: &mut Trial, line: &str) {
    let stray = format!("x{}", trial.dice.unique());
    let misdeed = trial.dice.pick(&MISDEEDS).replace("STRAY", &stray);
    let is_repeated = trial.dice.one_in(2);
    let worker = match is_repeated {
        true => format!("model worker; {misdeed}"),
        false => {
            format!("model worker; rm -f {stray}; test $STACK_ATTEMPT = 1 || exit 0; {misdeed}")
        }
    };
    trial.log.push("echo >private".into());
    trial.repo().write("private", "\n");
    trial.state.files.insert("private".into(), "\n".into());
    let before = trial.state.clone();
    let reply = trial.stack(&format!("{line} --worker {}", shell_words::quote(&worker)));
    trial.world.fsck();

    let state = &trial.state;
    let has_scopes = state.tickets().iter().all(|ticket| !list(ticket, "write_scope").is_empty());
    assert!(
        !has_scopes || !has_file(&state.origin, &stray),
        "a worker pushed outside its scope: {stray}"
    );
    let uncommitted = &(&before.in_files() | &before.in_index()) - &words_on(&before.branches);
    let taken = &(&uncommitted - &*before.head.words) & &words_on(&state.branches);
    let has_private = has_file(&state.branches, "private") || has_file(&state.origin, "private");
    assert!(taken.is_empty() && !has_private, "a run committed the user's files: {taken:?}");
    let is_here = state.branch == before.branch && state.files.contains_key("private");
    assert!(is_here, "a run changed the user's checkout: now {:?}", state.branch);
    fs::remove_file(trial.repo().root.join("private")).unwrap();
    trial.state.files.remove("private");

    if reply.code() == Some("worker_failed") {
        resume(trial, line, &stray);
    }
}

/// Whatever the last worker did, `doctor` and a good worker can finish the run.
fn resume(trial: &mut Trial, line: &str, stray: &str) {
    if trial.dice.one_in(2) {
        return;
    }
    hints::run(trial, "doctor --fix");
    let reply = trial.stack(&format!("{line} --worker 'model worker; rm -f {stray}'"));
    for ticket in list(&reply.json, "tickets").iter().filter(|it| it["result"] == "failed") {
        // The user's own commits may be outside the scope too.
        let is_about_scope = ticket["reason"].as_str().unwrap().contains("may change only");
        assert!(is_about_scope, "a run cannot be resumed: {ticket}");
    }
}
