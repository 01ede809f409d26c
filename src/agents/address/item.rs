//! Takes one item of feedback from wherever it was left to a change in the stack.

use super::worker::call_worker;
use super::{AddressedItem, ItemResult, Session};
use crate::commands::amend::amend_with_patch;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::rewrite::Outcome;
use crate::engine::survey::{Stack, StackCommit};
use crate::error::{Code, Result};
use crate::hint::{Arguments, Command, hint};
use crate::model::CommitId;
use crate::model::feedback::{Feedback, FeedbackKind};
use crate::model::text::count;
use crate::team::feedback::progress::{Progress, Work};
use crate::team::feedback::{FeedbackView, written_by};

/// How often one item goes to the worker, unless `stack.addressRounds` says otherwise.
const ROUNDS: u32 = 3;

pub(super) fn address_item(session: &Session, item: &Feedback) -> Result<Outcome<AddressedItem>> {
    let ws = session.ws;
    work_on(session, item)?.try_map(|(result, reason)| {
        let mut feedback = FeedbackView::of(&ws.repo, &ws.stack()?, item)?;
        let can_be_posted = result == ItemResult::Held && item.kind != FeedbackKind::Check;
        feedback.draft = can_be_posted.then(|| reason.clone());
        Ok(AddressedItem { feedback, result, reason, replied: false })
    })
}

fn work_on(session: &Session, item: &Feedback) -> Result<Outcome<(ItemResult, String)>> {
    let (ws, stack) = (session.ws, session.ws.stack()?);
    let done = |result, reason: &str| Ok(Outcome::Done((result, reason.to_owned())));
    let Some(request) = item.trusted_request() else {
        return done(ItemResult::Skipped, "its author may not push, so no worker reads it");
    };
    let Some(target) = written_by(&ws.repo, &stack, item)? else {
        return done(ItemResult::Skipped, "its ticket has no commit");
    };
    if stack.plan.tickets[target.ticket].frozen {
        return done(ItemResult::Skipped, "it is about a frozen ticket");
    }
    let earlier = Progress::of(ws, stack.plan.id, item)?;
    let mut rounds = earlier.as_ref().map_or(0, |it| it.rounds);
    let mut progress = earlier.filter(|it| it.is_current(item));
    if let Some(Work::Applied(patch)) = progress.as_ref().map(|it| it.work)
        && lacks(ws, &stack, &target, patch)?
    {
        // The user has undone it.
        (progress, rounds) = (None, rounds.saturating_sub(1));
    }
    let mut progress = match progress {
        Some(progress) => progress,
        None if rounds >= ws.repo.config()?.number("stack.addressRounds", ROUNDS)? => {
            return done(
                ItemResult::GaveUp,
                &format!("it is still open after {}", count(rounds as usize, "round")),
            );
        }
        None if ws.dry_run => return done(ItemResult::Planned, ""),
        None => match call_worker(session, &stack, item, &target) {
            Ok((work, words)) => {
                Progress { remark: request.id.clone(), rounds: rounds + 1, work, words }
            }
            Err(error) if error.code == Code::WorkerFailed => {
                return done(ItemResult::Failed, &error.message);
            }
            Err(error) => return Err(error),
        },
    };
    if let (Work::Proposed(patch), false) = (progress.work, ws.dry_run) {
        progress.write(ws, stack.plan.id, item)?;
        match apply(ws, item, patch) {
            Ok(Outcome::Done(())) => warn_if_emptied(ws, item)?,
            Ok(Outcome::Stopped(conflict)) => return Ok(Outcome::Stopped(conflict)),
            Err(error) if error.code == Code::DirtyWorktree => {
                return done(ItemResult::Failed, &format!("{error}; {}", error.hint));
            }
            Err(error) => return Err(error),
        }
        progress.work = Work::Applied(patch);
    }
    if !ws.dry_run {
        progress.write(ws, stack.plan.id, item)?;
    }
    let result = match progress.work {
        Work::Proposed(_) => ItemResult::Planned,
        Work::Applied(_) => ItemResult::Changed,
        Work::AwaitsPush => ItemResult::AwaitsPush,
        Work::Held => ItemResult::Held,
    };
    done(result, &progress.words)
}

/// Amends the item's phase, unless a command that was killed, or `continue`, has done so.
fn apply(ws: &Workspace, item: &Feedback, patch: CommitId) -> Result<Outcome<()>> {
    let edit = Edit::begin_rewrite(ws)?;
    let Some(target) = written_by(&ws.repo, &edit.stack, item)? else {
        return Ok(Outcome::Done(()));
    };
    let change = ws.repo.commit(patch)?;
    let tip = ws.repo.tree_of(edit.stack.require_branch(target.ticket)?.tip)?;
    if ws.repo.merge(ws.repo.tree_before(&change)?, tip, change.tree)?.clean() == Some(tip) {
        return Ok(Outcome::Done(()));
    }
    Ok(amend_with_patch(edit, &target, patch)?.map(drop))
}

fn warn_if_emptied(ws: &Workspace, item: &Feedback) -> Result<()> {
    let stack = ws.stack()?;
    if let Some(target) = written_by(&ws.repo, &stack, item)?
        && ws.repo.tree_before(&target.commit)? == target.commit.tree
    {
        let (label, delete) =
            (stack.commit_label(&target), Command::PhaseDelete.arg(target.commit.id.short()));
        ws.warn(hint!("{label} now changes nothing; {} removes it", delete));
    }
    Ok(())
}

/// Whether the ticket plainly does not have the change. One that conflicts was edited further.
fn lacks(ws: &Workspace, stack: &Stack, target: &StackCommit, patch: CommitId) -> Result<bool> {
    let (repo, Ok(change)) = (&ws.repo, ws.repo.commit(patch)) else { return Ok(false) };
    let tip = repo.tree_of(stack.require_branch(target.ticket)?.tip)?;
    Ok(repo
        .merge(repo.tree_before(&change)?, tip, change.tree)?
        .clean()
        .is_some_and(|it| it != tip))
}
