//! Someone else pushes to trunk or to a ticket, merges a ticket, or works on the shared plan.

use super::{one_of, some_slug, some_ticket};
use crate::random_use::hints;
use crate::random_use::state::text;
use crate::random_use::team::RESOLVE;
use crate::random_use::trial::Trial;
use crate::random_use::words::Author;

/// Brings the teammate's clone up to date.
const ELSEWHERE: &str = "cd ../other; git reset -q --hard; git fetch -qp";

fn edit(trial: &mut Trial) -> String {
    let word = trial.dice.word(Author::Theirs);
    let file = if trial.dice.one_in(3) { "shared".into() } else { format!("f{}", word.1) };
    format!("echo {word} >>{file}; git add {file}")
}

pub fn push_or_merge(trial: &mut Trial) {
    let ticket = some_ticket(trial);
    let branch = text(&ticket, "remote_branch");
    match trial.dice.below(6) {
        0..2 => squash_the_bottom_ticket(trial),
        2 if trial.state.origin.contains_key(branch) => commit_on(trial, branch),
        3 if trial.state.origin.contains_key(branch) => merge_trunk_into(trial, branch),
        _ => commit_on(trial, "main"),
    }
    match trial.dice.below(6) {
        0..2 => hints::run(trial, "sync"),
        2 => hints::run(trial, "sync --push"),
        // Leaves a restack to be done.
        3 => trial.git("git fetch -q origin main:main"),
        _ => {}
    }
}

fn commit_on(trial: &mut Trial, branch: &str) {
    let (edit, n) = (edit(trial), trial.dice.unique());
    trial.git(&format!(
        "({ELSEWHERE}; git switch -qd origin/{branch}; {edit}; git commit -qm teammate-{n}; \
         git push -q origin HEAD:{branch})"
    ));
}

/// As a forge's button does. Both sides of a conflict are kept.
fn merge_trunk_into(trial: &mut Trial, branch: &str) {
    commit_on(trial, "main");
    trial.git(&format!(
        "({ELSEWHERE}; git switch -qd origin/{branch}; \
         git merge -q --no-edit origin/main || {{ {RESOLVE}; git commit -q --no-edit; }}; \
         git push -q origin HEAD:{branch})"
    ));
}

fn squash_the_bottom_ticket(trial: &mut Trial) {
    let Some(bottom) = trial.state.started().next().cloned() else { return };
    let (slug, branch) = (text(&bottom, "slug"), text(&bottom, "remote_branch"));
    if !trial.state.origin.contains_key(branch) || trial.dice.one_in(2) {
        trial.stack(&format!("submit {slug} --draft"));
    }
    let message = trial.dice.pick(&["--no-edit", "-m squashed"]);
    let delete = if trial.dice.one_in(2) { format!(" :{branch}") } else { String::new() };
    trial.git(&format!(
        "({ELSEWHERE}; git switch -qd origin/main; git merge -q --squash origin/{branch}; \
         git commit -q {message}; git push -q origin HEAD:main{delete})"
    ));
    // The user has not heard of the merge.
    if trial.dice.one_in(3) {
        trial.edit_something();
        hints::run(trial, &format!("amend {slug}"));
    }
}

pub fn use_stack(trial: &mut Trial) {
    let (slug, edit) = (some_slug(trial), edit(trial));
    let work = trial.dice.pick(&["amend", "commit-phase"]);
    trial.stack("submit --all --draft");
    trial.stack("plan push");
    trial.git(&format!(
        "({ELSEWHERE}; trap 'stack abort' EXIT; stack plan pull p --theirs; stack sync; \
         stack switch {slug}; {edit}; stack {work}; stack submit --all --draft; stack plan push; \
         trap - EXIT)"
    ));
    let line = one_of(trial, "plan pull, plan pull --theirs, plan push, sync");
    hints::run(trial, &line);
}
