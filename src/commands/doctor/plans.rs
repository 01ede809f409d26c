//! Where a plan and its branches disagree.

use super::{Checkup, Health};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::{Stack, link_phase};
use crate::error::{Error, Result};
use crate::git::{Commit, RefMove, Repo};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{CommitId, Link, PhaseAt, PlanId};
use crate::txn::Txn;

pub(super) fn check_plan_against_git(
    ws: &Workspace,
    id: PlanId,
    checkup: &mut Checkup,
) -> Result<()> {
    let txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    let mut edit = Edit::new(ws, txn, ws.survey(id)?);
    let mut request = edit.request(format!("repair plan {}", edit.stack.plan.slug));
    let mut renamed = false;
    for index in edit.stack.plan.stack_order() {
        let stack = &mut edit.stack;
        let label = format!("{} of {}", stack.plan.label(index), stack.plan.slug);
        let cut = stack.plan.require_live(index)?.clone();
        if let Some(old) = stack
            .stored
            .as_ref()
            .and_then(|stored| stored.tickets[index].branch())
            .filter(|old| **old != cut.branch)
        {
            checkup.add(
                Health::Note,
                format!("the branch of {label} was renamed from {old} to {}", cut.branch),
                "stack follows it",
            );
            renamed = true;
        }
        if stack.is_missing(index) {
            let message = format!("the branch {} of {label} has been deleted", cut.branch);
            let Some(tip) = last_tip(&ws.repo, stack, index)? else {
                let abandon = Command::TicketAbandon.arg(index + 1);
                checkup.add(
                    Health::Broken,
                    message,
                    hint!("its commits are gone too: {}", abandon),
                );
                continue;
            };
            checkup.add(Health::Fixable, message, format!("restore it at {}", tip.short()));
            request.change.refs.push(RefMove { branch: cut.branch, old: None, new: Some(tip) });
            stack.reload_ticket(&ws.repo, index, Some(tip), true)?;
        }
        check_phases(&ws.repo, stack, index, checkup)?;
        for commit in stack.unowned(index) {
            let message =
                format!("no phase owns {} \"{}\" in {label}", commit.id.short(), commit.subject());
            let adopt = Command::CommitPhase.option(Flag::Adopt, "COMMIT");
            let remedy = hint!("it stays in the ticket; {} gives it a phase", adopt);
            checkup.add(Health::Note, message, remedy);
        }
    }
    if checkup.fixing && (renamed || edit.is_changed() || !request.change.refs.is_empty()) {
        edit.commit(request)?;
    }
    Ok(())
}

/// Where a deleted branch was, as far as anything here remembers.
fn last_tip(repo: &Repo, stack: &Stack, index: usize) -> Result<Option<CommitId>> {
    let cut = stack.plan.require_live(index)?;
    let mut best = repo.has_commit(cut.tip)?.then_some(cut.tip);
    // Commits made by hand since it was last seen are only in HEAD's reflog.
    if let Some(left_at) = repo.last_left(&cut.branch)?
        && repo.is_ancestor(cut.tip, left_at)?
    {
        best = Some(left_at);
    }
    Ok(best.or(repo.remote_tips(&cut.branch)?.first().copied()))
}

fn check_phases(
    repo: &Repo,
    stack: &mut Stack,
    ticket: usize,
    checkup: &mut Checkup,
) -> Result<()> {
    for phase in 0..stack.plan.tickets[ticket].phases.len() {
        let at = PhaseAt { ticket, phase };
        let Some(old) = stack.plan.phase(at).linked(Link::Missing) else { continue };
        let message = format!(
            "the commit {} of {} has left its branch",
            old.short(),
            stack.plan.phase_label(at)
        );
        match squashed_into(repo, stack.commits(ticket), old)?.cloned() {
            Some(commit) => {
                checkup.add(
                    Health::Fixable,
                    message,
                    format!("tie the phase to {}, which holds its change", commit.id.short()),
                );
                link_phase(stack.plan.phase_mut(at), &commit, Link::Own);
            }
            None => {
                checkup.add(Health::Fixable, message, format!("mark the phase as uncommitted; `git cherry-pick {}` brings its change back", old.short()));
                stack.plan.phase_mut(at).commit = None;
            }
        }
    }
    Ok(())
}

/// The commit that brings in the change of `old`, as after a `fixup` in `git rebase -i`.
fn squashed_into<'a>(
    repo: &Repo,
    commits: &'a [Commit],
    old: CommitId,
) -> Result<Option<&'a Commit>> {
    if !repo.has_commit(old)? {
        return Ok(None);
    }
    let old = repo.commit(old)?;
    let holds = |tree| {
        Ok::<_, Error>(repo.merge(repo.tree_before(&old)?, tree, old.tree)?.clean() == Some(tree))
    };
    for commit in commits {
        if holds(commit.tree)? && !holds(repo.tree_before(commit)?)? {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}
