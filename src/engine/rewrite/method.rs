//! `stack.syncMethod merge`: a branch that has been pushed only gains commits.

use crate::engine::Workspace;
use crate::engine::script::{JobKind, Parent, Pick, Purpose, Script};
use crate::engine::survey::{Stack, is_same_change};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Repo, SyncMethod};
use crate::hint::{Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, Plan};

/// Whether the ticket's commits must stay as they are, so that a change is a new commit.
pub(crate) fn only_adds(ws: &Workspace, plan: &Plan, index: usize) -> Result<bool> {
    Ok(plan.tickets[index].pushed.is_some() && ws.sync_method()? == SyncMethod::Merge)
}

/// The pick that merges a ticket's parent into it.
pub(super) fn merge_of_parent(
    repo: &Repo,
    plan: &Plan,
    index: usize,
    onto: Parent,
) -> Result<Pick> {
    let (from, into) = (list(plan.target_branch(index)), plan.require_remote_branch(index)?);
    let new = Pick::adding(repo, format!("Merge branch '{from}' into {into}\n").into_bytes())?;
    Ok(Pick { purpose: Purpose::MergeParent(onto), ..new })
}

/// The pushed tip, if the ticket's branch no longer contains it, as after a rebase.
pub(super) fn rewritten_push(
    repo: &Repo,
    plan: &Plan,
    index: usize,
    tip: CommitId,
) -> Result<Option<CommitId>> {
    match plan.tickets[index].pushed {
        Some(it) if repo.has_commit(it.tip)? && !repo.is_ancestor(it.tip, tip)? => Ok(Some(it.tip)),
        _ => Ok(None),
    }
}

/// The pick that makes the pushed tip an ancestor again, as `git merge -s ours` does. It makes no
/// commit if that is one already.
pub(super) fn merge_of_push(repo: &Repo, stack: &Stack, index: usize) -> Result<Option<Pick>> {
    let (plan, tip) = (&stack.plan, stack.plan.require_live(index)?.tip);
    let Some(pushed) = plan.tickets[index].pushed.filter(|it| repo.has_commit(it.tip) == Ok(true))
    else {
        return Ok(None);
    };
    if !repo.is_ancestor(pushed.tip, tip)? && has_others_commits(repo, stack, index, pushed.tip)? {
        return Ok(None);
    }
    let message = format!("Replace the pushed version of {}\n", plan.require_remote_branch(index)?);
    Ok(Some(Pick { other_parents: vec![pushed.tip], ..Pick::adding(repo, message.into_bytes())? }))
}

/// Whether `pushed` has commits of a ticket that is no longer below this one. Once this one was
/// merged, git would take them for merged too.
fn has_others_commits(repo: &Repo, stack: &Stack, index: usize, pushed: CommitId) -> Result<bool> {
    let below = stack.plan.downstack(index);
    let others = stack.plan.live_tickets().filter(|other| !below.contains(other));
    let others: Vec<&Commit> =
        others.flat_map(|at| stack.commits(at)).filter(|it| !it.is_merge()).collect();
    let commits = repo.commits(&stack.trunk.tips(), pushed)?;
    Ok(commits.iter().any(|old| others.iter().any(|other| is_same_change(old, other))))
}

/// Refuses a script after which a branch could only be force-pushed, until the user agrees.
pub(super) fn require_fast_forwards(ws: &Workspace, before: &Plan, script: &Script) -> Result<()> {
    if ws.sync_method()? == SyncMethod::Rebase {
        return Ok(());
    }
    let (repo, mut forced) = (&ws.repo, Vec::new());
    for index in before.live_tickets() {
        let (ticket, old) = (&before.tickets[index], before.require_live(index)?);
        let job = script.jobs.iter().find(|job| job.ticket == ticket.id);
        let kept = match job.map(|job| &job.kind) {
            Some(JobKind::Replay { picks, .. })
                if picks.back().is_some_and(|it| it.purpose == Purpose::Add) =>
            {
                continue;
            }
            Some(JobKind::Replay { onto, picks }) if *onto == Parent::Commit(old.base) => {
                let mut kept: Option<Commit> = None;
                for pick in picks.iter().take_while(|it| it.is_unchanged()) {
                    let commit = repo.commit(pick.commit)?;
                    if commit.parent() != Some(kept.as_ref().map_or(old.base, |it| it.id)) {
                        break;
                    }
                    kept = Some(commit);
                }
                kept.map_or(old.base, |it| it.id)
            }
            Some(JobKind::Replay { .. }) => old.base,
            Some(JobKind::Delete) => continue,
            None => match script.refs.iter().find(|it| it.branch == old.branch) {
                Some(step) => step.new.unwrap_or(old.tip),
                None => continue,
            },
        };
        let now = script.plan.require_ticket(ticket.id)?;
        if rewritten_push(repo, before, index, old.tip)?.is_none()
            && rewritten_push(repo, &script.plan, now, kept)?.is_some()
        {
            forced.extend(ticket.remote_branch());
        }
    }
    if forced.is_empty() {
        return Ok(());
    }
    let message =
        format!("this rewrites pushed commits, so {} will need a force-push", list(forced));
    if ws.may_rewrite_pushed || ws.dry_run {
        ws.warn(message);
        return Ok(());
    }
    let hint = hint!("stack.syncMethod is merge, so nothing was changed; {} goes ahead", Flag::Yes);
    Err(Error::new(Code::NeedsInput, message, hint))
}
