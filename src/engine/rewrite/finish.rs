//! Ends a rewrite: moves every branch and the work tree in one transaction.

use super::worktree::restore_worktree;
use crate::engine::Workspace;
use crate::engine::checkout::{after_checkout, warn_of_submodules};
use crate::engine::edit::Edit;
use crate::engine::report::Report;
use crate::engine::script::{FollowUp, SavedWorktree, Script};
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{TreeId, list_paths};
use crate::hint::{Command, hint};
use crate::model::CommitId;
use crate::txn::{CommittedChanges, FileMove, MatchedEdits, Switch};

/// A rewrite that has ended.
pub(crate) struct Rewritten {
    pub stack: Stack,
    pub report: Report,
    pub follow_up: FollowUp,
}

/// `resumed` is the pause that this ends, and the tree that its last resolution left checked out.
pub(super) fn finish(
    ws: &Workspace,
    mut edit: Edit,
    mut script: Script,
    resumed: Option<(&SavedWorktree, TreeId)>,
) -> Result<Rewritten> {
    require_same_tree(ws, &script)?;
    // `plan use` may have chosen another plan during a pause.
    script.plan.chosen &= edit.stack.stored.as_ref().is_none_or(|stored| stored.chosen);
    edit.stack.plan = script.plan.clone();
    edit.fired = std::mem::take(&mut script.fired);
    let mut request = edit.request(&script.summary);
    let mut checkout = None;
    if let Ok(here) = ws.repo.worktree() {
        let before = resumed.map_or(&here.head, |(saved, _)| &saved.head).clone();
        let after = script.switch_to.clone().unwrap_or_else(|| before.clone());
        let moved = script
            .refs
            .iter()
            .find(|step| Some(&step.branch) == after.branch())
            .and_then(|step| step.new);
        let new_head = moved.map_or_else(|| ws.repo.head_commit(&after), |id| Ok(Some(id)))?;
        let new_tree = new_head.map_or_else(|| ws.repo.empty_tree(), |id| ws.repo.tree_of(id))?;
        let old_tree =
            resumed.map_or_else(|| ws.repo.head_tree(&before), |(saved, _)| Ok(saved.base))?;
        let (used, wanted) = match &script.taken {
            Some(taken) => {
                (taken.tree, with_unused(ws, taken, script.taken_stays, old_tree, new_tree)?)
            }
            None => (old_tree, new_tree),
        };
        warn_of_submodules(ws, &here.root, old_tree, new_tree)?;
        request.files = match resumed {
            Some((saved, from)) => {
                request.keep.extend(saved.commit);
                let files = restore_worktree(ws, saved, &here, from, used, wanted)?;
                let still_edited = ws.repo.changed_paths(wanted, files.to)?;
                let mut matched = ws.repo.changed_paths(used, saved.files)?;
                matched.retain(|path| !still_edited.contains(path));
                request.change.matched.extend(MatchedEdits::new(&here.root, used, matched));
                Some(files)
            }
            None => script.taken.is_some().then(|| FileMove {
                root: here.root.clone(),
                from: used,
                to: wanted,
                index: None,
            }),
        };
        if resumed.is_some() || before != after {
            checkout = ws
                .repo
                .head_commit(&here.head)?
                .zip(new_head)
                .map(|(old, new)| (here.root.clone(), old, new));
            script.report.switched_to = script.switch_to.clone();
            request.change.switch = Some(Switch { root: here.root, before, after });
        }
    }
    request.ends_pause = resumed.is_some();
    request.change.taken = script.taken.take();
    request.change.refs = std::mem::take(&mut script.refs);

    let stack = if request.ends_pause || !request.change.refs.is_empty() || edit.is_changed() {
        edit.commit_then(request, |_| {
            after_rewrite(ws, &script);
            if let Some((root, old, new)) = checkout {
                after_checkout(ws, &root, Some(old), new);
            }
        })?
    } else {
        edit.into_stack()
    };
    let mut report = script.report;
    for amended in report.amended.iter_mut().filter(|it| !ws.dry_run && !it.added) {
        let replaced = script.replaced.iter().find(|(old, _)| old.short() == amended.phase);
        let at = stack.plan.find_phase(&amended.phase).ok();
        amended.commit =
            at.and_then(|at| stack.plan.phase(at).commit()).or(replaced.map(|it| it.1));
    }
    Ok(Rewritten { stack, report, follow_up: script.follow_up })
}

fn require_same_tree(ws: &Workspace, script: &Script) -> Result<()> {
    let Some((ticket, tree)) = script.same_tree else { return Ok(()) };
    let top = script.plan.require_live(script.plan.require_ticket(ticket)?)?;
    let differing = ws.repo.changed_paths(tree, ws.repo.tree_of(top.tip)?)?;
    if differing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the top of the stack would change in {}, so no branch was moved",
        list_paths(&differing)
    );
    let hint = hint!(
        "run {} if a conflict waits, and make this change with `git rebase -i`",
        Command::Abort
    );
    Err(Error::new(Code::InvalidTransition, message, hint))
}

/// The files that the work tree should have: those of the new tip, plus any of the user's changes
/// that a later commit overwrote, so that they are not lost.
fn with_unused(
    ws: &Workspace,
    taken: &CommittedChanges,
    stays: bool,
    old: TreeId,
    new: TreeId,
) -> Result<TreeId> {
    let wanted =
        if stays { ws.repo.merge(old, new, taken.tree)?.clean().unwrap_or(new) } else { new };
    if wanted != new {
        ws.warn("some of your changes did not reach this branch's tip, and are still staged");
    }
    Ok(wanted)
}

fn after_rewrite(ws: &Workspace, script: &Script) {
    let (amended, rebased): (Vec<(CommitId, CommitId)>, Vec<_>) =
        script.replaced.iter().partition(|(old, _)| script.amended.contains(old));
    let hooks = [("amend", amended), ("rebase", rebased)]
        .iter()
        .filter(|(_, pairs)| !pairs.is_empty())
        .try_for_each(|(command, pairs)| ws.repo.post_rewrite(command, pairs));
    let config =
        script.report.deleted.iter().try_for_each(|branch| ws.repo.remove_branch_config(branch));
    if let Err(error) = hooks.and(config) {
        ws.warn(error.message);
    }
}
