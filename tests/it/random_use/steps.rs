//! What might happen next. A step is a function, listed in a table with how often it is chosen.

mod at_once;
mod commands;
mod obstacles;
mod plain_git;
mod teammate;
mod workers;

use serde_json::Value;

use super::hints;
use super::state::text;
use super::trial::Trial;

type Step = fn(&mut Trial);

const USUAL: &[(usize, Step)] = &[
    (20, commands::work_on_the_plan),
    (6, commands::amend),
    (2, commands::absorb),
    (6, commands::submit),
    (5, commands::restack_or_sync),
    (5, commands::undo_or_redo),
    (5, commands::switch),
    (7, commands::edit_the_plan),
    (6, commands::reshape),
    (4, commands::work_with_no_plan),
    (4, commands::anything_else),
    (6, plain_git::leave_an_edit),
    (9, plain_git::change_history),
    (8, teammate::push_or_merge),
    (1, teammate::use_stack),
    (12, at_once::two_commands),
    (3, obstacles::meet_one),
    (2, workers::run),
];

const IN_A_CONFLICT: &[(usize, Step)] = &[
    (6, commands::resolve),
    (3, |trial| hints::run(trial, "abort")),
    (3, plain_git::leave_an_edit),
    (1, commands::anything_else),
    (1, commands::restack_or_sync),
];

pub fn take_one(trial: &mut Trial) {
    trial.log.push(String::new());
    if trial.state.tickets().is_empty() {
        return hints::run(trial, "redo");
    }
    if trial.state.started().next().is_none() && !trial.state.has_conflict {
        return commands::start(trial);
    }
    let table = if trial.state.has_conflict { IN_A_CONFLICT } else { USUAL };
    let steps = table.iter().flat_map(|&(weight, step)| std::iter::repeat_n(step, weight));
    let step = trial.dice.pick(&steps.collect::<Vec<_>>());
    let before = trial.state.clone();
    step(trial);
    let has_changed = before.difference(&trial.state, true).is_some();
    if trial.dice.one_in(5) && has_changed && !trial.state.has_conflict {
        trial.undo_and_redo();
    }
}

/// Any ticket that is in the stack, or else the first one.
fn some_ticket(trial: &mut Trial) -> Value {
    let started: Vec<&Value> = trial.state.started().collect();
    match started.is_empty() {
        true => trial.state.tickets()[0].clone(),
        false => trial.dice.pick(&started).clone(),
    }
}

fn some_slug(trial: &mut Trial) -> String {
    text(&some_ticket(trial), "slug").into()
}

/// A phase of a ticket in the stack, as `TICKET/N`.
fn some_phase(trial: &mut Trial) -> String {
    let ticket = some_ticket(trial);
    let count = ticket["phases"].as_array().unwrap().len();
    format!("{}/{}", text(&ticket, "slug"), 1 + trial.dice.below(count.max(1)))
}

/// One of the lines in a list that has commas between them.
fn one_of(trial: &mut Trial, lines: &str) -> String {
    trial.dice.pick(&lines.split(',').collect::<Vec<_>>()).trim().into()
}
