//! Where a plan and its branches disagree.

use super::{Diagnosis, Health};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::{Stack, link_phase, makes_change_of};
use crate::error::Result;
use crate::git::{Commit, RefMove, Repo};
use crate::hint::{Arguments, Command, hint};
use crate::model::{CommitId, Link, PhaseAt, PlanId};
use crate::txn::Txn;

pub(super) fn check_plan_against_git(
    ws: &Workspace,
    id: PlanId,
    found: &mut Diagnosis,
) -> Result<()> {
    let txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    let mut edit = Edit::new(ws, txn, ws.survey(id)?);
    let mut request = edit.request(format!("repair plan {}", edit.stack.plan.slug));
    let mut renamed = false;
    for index in edit.stack.plan.stack_order() {
        let stack = &mut edit.stack;
        let label = format!("{} of {}", stack.plan.label(index), stack.plan.slug);
        let tracked = stack.plan.require_live(index)?.clone();
        let stored = stack.stored.as_ref().and_then(|stored| stored.tickets[index].branch());
        if let Some(old) = stored.filter(|old| **old != tracked.branch) {
            let message =
                format!("the branch of {label} was renamed from {old} to {}", tracked.branch);
            found.add(Health::Note, message, "stack follows it");
            renamed = true;
        }
        if stack.is_missing(index) {
            let message = format!("the branch {} of {label} has been deleted", tracked.branch);
            let Some(tip) = last_tip(&ws.repo, stack, index)? else {
                let abandon = Command::TicketAbandon.arg(index + 1);
                found.add(Health::Broken, message, hint!("its commits are gone too: {}", abandon));
                continue;
            };
            found.add(Health::Fixable, message, format!("restore it at {}", tip.short()));
            request.change.refs.push(RefMove { branch: tracked.branch, old: None, new: Some(tip) });
            stack.reload_ticket(&ws.repo, index, Some(tip), true)?;
        }
        check_phases(&ws.repo, stack, index, found)?;
    }
    if found.fixing && (renamed || edit.is_changed() || !request.change.refs.is_empty()) {
        edit.commit(request)?;
    }
    Ok(())
}

/// The last known tip of a deleted branch.
fn last_tip(repo: &Repo, stack: &Stack, index: usize) -> Result<Option<CommitId>> {
    let tracked = stack.plan.require_live(index)?;
    let mut best = repo.has_commit(tracked.tip)?.then_some(tracked.tip);
    // Commits made by hand since it was last seen are only in HEAD's reflog.
    if let Some(left_at) = repo.head_when_last_left(&tracked.branch)?
        && repo.is_ancestor(tracked.tip, left_at)?
    {
        best = Some(left_at);
    }
    Ok(best.or(repo.remote_tips(stack.plan.require_remote_branch(index)?)?.first().copied()))
}

fn check_phases(
    repo: &Repo,
    stack: &mut Stack,
    ticket: usize,
    found: &mut Diagnosis,
) -> Result<()> {
    for phase in 0..stack.plan.tickets[ticket].phases.len() {
        let at = PhaseAt { ticket, phase };
        let Some(old) = stack.plan.phase(at).linked(Link::Missing) else { continue };
        let (id, label) = (old.short(), stack.plan.phase_label(at));
        let remedy = if let Some(new) = squashed_into(repo, stack.commits(ticket), old)? {
            link_phase(stack.plan.phase_mut(at), &new, Link::Own);
            format!("link the phase to {}, which has its change", new.id.short())
        } else {
            stack.plan.phase_mut(at).commit = None;
            let back = format!("; `git cherry-pick {id}` brings its change back");
            format!(
                "mark the phase as uncommitted{}",
                if repo.has_commit(old)? { &back } else { "" }
            )
        };
        found.add(
            Health::Fixable,
            format!("the commit {id} of {label} has left its branch"),
            remedy,
        );
    }
    Ok(())
}

/// The commit that contains the change of `old`, as after a `fixup` in `git rebase -i`.
fn squashed_into(repo: &Repo, commits: &[Commit], old: CommitId) -> Result<Option<Commit>> {
    if !repo.has_commit(old)? {
        return Ok(None);
    }
    let old = repo.commit(old)?;

    for commit in commits {
        if makes_change_of(repo, commit, &old)? {
            return Ok(Some(commit.clone()));
        }
    }
    Ok(None)
}
