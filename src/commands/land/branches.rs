//! What a landing pushes to the remote, and deletes there.

use super::unreviewed::require_all_pushed;
use super::{Landed, Landing, merged_reviews};
use crate::commands::submit::{Selection, SubmitOptions, submit};
use crate::engine::restacked::{leave_unpushed, needless_pushes};
use crate::engine::survey::Stack;
use crate::engine::upstream::push_remote;
use crate::error::Result;
use crate::model::text::list;
use crate::model::{Branch, ReviewState};

/// Whether the ticket has been pushed, and has moved since, even if that was left unpushed.
pub(super) fn has_moved(stack: &Stack, index: usize) -> bool {
    stack.is_ahead_of_push(index) || stack.is_left_unpushed(index)
}

/// Pushes those of `tickets` whose reviews would otherwise be wrong, or could not be merged.
pub(super) fn push_if_needed(
    landing: &Landing,
    stack: &mut Stack,
    tickets: &[usize],
    landed: &mut Landed,
) -> Result<()> {
    let moved: Vec<_> = tickets.iter().copied().filter(|&it| has_moved(stack, it)).collect();
    let needless = needless_pushes(&landing.ws.repo, stack, &moved)?;
    leave_unpushed(landing.ws, stack, &needless)?;
    let needed: Vec<_> = moved.into_iter().filter(|it| !needless.contains(it)).collect();
    push(landing, stack, &needed, landed)
}

pub(super) fn push(
    landing: &Landing,
    stack: &mut Stack,
    tickets: &[usize],
    landed: &mut Landed,
) -> Result<()> {
    if tickets.is_empty() {
        return Ok(());
    }
    require_all_pushed(landing, stack, tickets.to_vec())?;
    let (ws, ids) = (landing.ws, tickets.iter().map(|&it| stack.plan.tickets[it].id).collect());
    let submitted = submit(ws, &SubmitOptions::of(Selection::Again(ids)))?;
    let moved = submitted.tickets.into_iter().filter(|sent| sent.pushed);
    let mut branches: Vec<Branch> = moved.filter_map(|sent| sent.ticket.branch).collect();
    if !branches.is_empty() {
        let line = format!("Pushed {} to {}\n", list(&branches), submitted.remote);
        ws.progress.output(line.as_bytes());
    }
    branches.retain(|branch| !landed.pushed.contains(branch));
    landed.pushed.extend(branches);
    landing.has_changed_reviews.set(true);
    ws.stack().map(|now| *stack = now)
}

/// Deletes on the remote the branches that are still at the merged commit, and that no review
/// targets: the forge would close it.
pub(super) fn delete_merged_branches(landing: &Landing, stack: &Stack) -> Result<Vec<Branch>> {
    let Landing { ws, forge, .. } = *landing;
    let merged: Vec<_> =
        merged_reviews(stack).filter(|it| it.state == ReviewState::Merged).collect();
    if merged.is_empty() {
        return Ok(Vec::new());
    }
    let remote = push_remote(&ws.repo, &stack.plan)?;
    let branches: Vec<_> = merged.iter().map(|seen| &seen.head).collect();
    let tips = ws.repo.ls_remote(remote, &branches, &*ws.progress)?;
    let mut deleted = Vec::new();
    for seen in merged {
        let Some(&tip) = tips.get(&seen.head).filter(|&&tip| Some(tip) == seen.head_sha) else {
            continue;
        };
        let others = forge.targeting(&seen.head)?;
        let why_not = match others.is_empty() {
            true => ws
                .repo
                .delete_on_remote(remote, &seen.head, tip, &*ws.progress)
                .err()
                .map(|it| it.message),
            false => Some(format!(
                "it is the base of {}",
                list(others.iter().map(|it| format!("#{}", it.number)))
            )),
        };
        match why_not {
            Some(why) => ws.warn(format!("{} stays on {remote}: {why}", seen.head)),
            None => deleted.push(seen.head.clone()),
        }
    }
    Ok(deleted)
}
