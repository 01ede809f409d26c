//! The user runs a second command while the first is in a slow hook, filter, check or worker.

use super::{one_of, some_phase, some_slug, some_ticket};
use crate::random_use::action::Point::{self, *};
use crate::random_use::action::{Edit, Line, Overlap};
use crate::random_use::hints;
use crate::random_use::state::{has_open_phase, text};
use crate::random_use::trial::Trial;

/// The first command, and the points at which it may be slow.
fn first_command(trial: &mut Trial) -> (String, &'static [Point]) {
    let (slug, phase) = (some_slug(trial), some_phase(trial));
    let has_open_phase = trial.state.here().is_some_and(has_open_phase);
    let needs_restack = trial.state.started().any(|ticket| ticket["needs_restack"] == true);
    let (lines, points): (String, &[Point]) = match trial.dice.below(12) {
        0..4 if needs_restack => ("restack".into(), &[Smudge, Smudge, PostRewrite]),
        0..3 if has_open_phase => {
            trial.edit_something();
            let points = &[PreCommitPhase, Clean, PreCommit, PreCommit, CommitMsg, PostCommit];
            ("commit-phase, commit-phase --all".into(), points)
        }
        0..5 => {
            trial.edit_something();
            (format!("amend, amend {phase}, absorb"), &[Clean, PreCommit, PreCommit, PostRewrite])
        }
        5..7 if !has_open_phase => ("submit, submit, verify".into(), &[Check]),
        5..8 if !has_open_phase => ("submit".into(), &[PreSubmit, PrePush, ReferenceTransaction]),
        5..8 => ("submit --all --draft".into(), &[PreSubmit, PrePush, ReferenceTransaction]),
        8 => ("sync, sync --push".into(), &[ReferenceTransaction, Smudge]),
        9 => ("start --force".into(), &[PreStart, PostCheckout]),
        10 => ("undo".into(), &[Smudge, Clean]),
        _ => (format!("switch {slug}, down"), &[Smudge, Smudge, PostCheckout]),
    };
    (one_of(trial, &lines), points)
}

/// The second command, and the edit that is made for it.
fn second_command(trial: &mut Trial, point: Point) -> (Option<Edit>, Line) {
    let mut edit = trial.choose_edit();
    // git itself overwrites a file that is edited in the middle of a checkout.
    if matches!(point, Smudge | Clean) {
        edit.path = format!("f{}", edit.word.1);
    }
    let (path, n, other) = (edit.path.clone(), edit.word.1, some_ticket(trial));
    let (slug, branch) = (text(&other, "slug"), text(&other, "branch"));
    match trial.dice.below(12) {
        0..2 => (Some(edit), Line::Git(format!("git add {path}"))),
        2..5 => (Some(edit), Line::Git(format!("git add {path}; git commit -qm by-hand-{n}"))),
        5 => (None, Line::Git(format!("git switch -q {branch}"))),
        6..9 => (Some(edit), Line::Stack(one_of(trial, "commit-phase, amend, amend --all"))),
        _ => {
            let lines = format!(
                "restack, sync, undo, submit --all --draft, switch {slug}, start --force, status, \
                 phase add {slug} phase-{n}, ticket abandon {slug}, doctor --fix"
            );
            (None, Line::Stack(one_of(trial, &lines)))
        }
    }
}

pub fn two_commands(trial: &mut Trial) {
    let (first, points) = first_command(trial);
    let point = trial.dice.pick(points);
    interrupt(trial, first, point);
}

pub fn interrupt(trial: &mut Trial, first: String, point: Point) {
    let is_repeated = matches!(point, Smudge | Clean | Check | Worker | ReferenceTransaction);
    let passes = if is_repeated { trial.dice.pick(&[0, 0, 0, 1, 2]) } else { 0 };
    let (edit, second) = second_command(trial, point);
    let reply = trial.overlap(&Overlap { first, point, passes, edit, second });
    // The second command may have changed what the hint was about, so ask for a new one.
    if reply.code().is_some_and(|code| code != "conflict") {
        hints::run(trial, &reply.line);
    }
}
