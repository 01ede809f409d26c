//! The user edits files and runs git, without `stack`.

use super::some_ticket;
use crate::random_use::action::Edit;
use crate::random_use::state::text;
use crate::random_use::trial::Trial;

/// Leaves an edit for later commands to meet: staged, unstaged or untracked.
pub fn leave_an_edit(trial: &mut Trial) {
    let mut edit = trial.choose_edit();
    if trial.dice.one_in(12) {
        // Outside every ticket's write scope.
        edit = Edit { path: format!("notes{}", edit.word.1), ..edit };
    }
    trial.edit(&edit);
    if trial.dice.one_in(2) && !trial.state.unmerged.contains(&edit.path) {
        trial.git(&format!("git add {}", edit.path));
    }
}

pub fn change_history(trial: &mut Trial) {
    let (n, other) = (trial.dice.unique(), some_ticket(trial));
    let branch = text(&other, "branch");
    let here = trial.state.here();
    let (is_on_a_ticket, has_commits) =
        (here.is_some(), here.is_some_and(|ticket| ticket["head_sha"] != ticket["base_sha"]));
    let movable: Vec<_> = trial.state.index.keys().filter(|it| it.starts_with('f')).collect();
    match trial.dice.below(14) {
        0..3 if is_on_a_ticket => {
            let path = trial.edit_something();
            trial.git(&format!("git add {path}; git commit -qm by-hand-{n}"));
        }
        3..6 if has_commits => {
            let path = trial.edit_something();
            let message =
                trial.dice.pick(&["--no-edit", "--no-edit", &format!("-m amended-{n}")]).to_owned();
            trial.git(&format!("git add {path}; git commit -q --amend {message}"));
        }
        6..8 if has_commits => trial.discard("git reset -q --soft HEAD~1"),
        8 if is_on_a_ticket => trial.git("git rebase -q main || git rebase --abort"),
        9..11 if !movable.is_empty() => {
            let path = trial.dice.pick(&movable).clone();
            trial.git(&format!("git mv {path} f{n}"));
        }
        11 if trial.state.branch.as_deref() != Some(branch) => {
            trial.discard(&format!("git branch -qD {branch}"));
        }
        _ => trial.git(&format!("git switch -q {branch}")),
    }
}
