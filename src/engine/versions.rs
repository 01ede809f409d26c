//! The versions of a ticket that were pushed, and what its own change has gained between two.

use std::collections::HashMap;

use super::Workspace;
use super::survey::{Stack, is_same_change, own_commits};
use crate::error::Result;
use crate::git::{Commit, Repo};
use crate::model::{CommitId, Plan, Span, TicketId};
use crate::store::RecordKind;
use crate::txn::pin;

/// How many earlier versions of a ticket are kept.
const KEPT: usize = 20;

type Versions = HashMap<TicketId, Vec<Span>>;

fn read(ws: &Workspace, plan: &Plan) -> Result<Versions> {
    Ok(ws.store.record(RecordKind::Versions, &plan.id.to_string())?.unwrap_or_default())
}

/// Keeps each pushed version that `after` replaces, whoever pushed the new one.
pub(super) fn record_replaced(ws: &Workspace, before: &Plan, after: &Plan) -> Result<()> {
    let replaced = before.tickets.iter().enumerate().filter_map(|(at, old)| {
        let same = after.tickets.get(at).filter(|it| it.id == old.id);
        let new = same.or_else(|| after.tickets.get(after.index_of(old.id)?));
        let (was, is) = (old.pushed?, new?.pushed?);
        (was.tip != is.tip).then_some((old.id, was))
    });
    let replaced: Vec<_> = replaced.collect();
    if replaced.is_empty() {
        return Ok(());
    }
    let mut versions = read(ws, after)?;
    for (ticket, span) in replaced {
        let own = versions.entry(ticket).or_default();
        own.retain(|it| it.tip != span.tip);
        own.push(span);
        own.drain(..own.len().saturating_sub(KEPT));
    }
    versions
        .retain(|&id, _| after.index_of(id).is_some_and(|at| after.tickets[at].live().is_some()));
    let tips = versions.values().flatten().map(|it| it.tip).collect();
    pin(&ws.repo, &format!("refs/stack/versions/{}", after.id), tips)?;
    ws.store.set_record(RecordKind::Versions, &after.id.to_string(), &versions)
}

/// The ticket's pushed versions before the present one, oldest first.
pub(crate) fn earlier_versions(ws: &Workspace, plan: &Plan, index: usize) -> Result<Vec<Span>> {
    let (ticket, mut all) = (&plan.tickets[index], read(ws, plan)?);
    let mut own = all.remove(&ticket.id).unwrap_or_default();
    own.retain(|it| {
        Some(it.tip) != ticket.pushed.map(|it| it.tip) && ws.repo.has_commit(it.tip) == Ok(true)
    });
    Ok(own)
}

/// The version of the ticket whose tip is `tip`, which this clone may never have tracked.
pub(crate) fn version_at(
    ws: &Workspace,
    stack: &Stack,
    index: usize,
    tip: CommitId,
) -> Result<Span> {
    let (repo, plan) = (&ws.repo, &stack.plan);
    let mut known =
        earlier_versions(ws, plan, index)?.into_iter().chain(plan.tickets[index].pushed);
    if let Some(span) = known.find(|it| it.tip == tip) {
        return Ok(span);
    }
    let base = stack.base_of(repo, index, plan.require_live(index)?.base, tip)?;
    let below = plan.downstack(index).into_iter().filter(|&it| it != index);
    let below: Vec<&Commit> = below.flat_map(|it| stack.commits(it)).collect();
    let commits = own_commits(repo, Span { base, tip })?;
    let last_below = commits.iter().rfind(|old| below.iter().any(|it| is_same_change(it, old)));
    Ok(Span { base: last_below.map_or(base, |it| it.id), tip })
}

/// A span whose diff is what `new` changes and `old` did not: from `old`, rebased onto the base of
/// `new`, to `new`. Where that rebase conflicts, the diff shows the conflict's resolution.
pub(crate) fn interdiff(repo: &Repo, old: Span, new: Span) -> Result<Span> {
    let rebased =
        repo.merge(repo.tree_of(old.base)?, repo.tree_of(new.base)?, repo.tree_of(old.tip)?)?;
    let base = match rebased.tree() {
        tree if tree == repo.tree_of(old.tip)? => old.tip,
        tree => repo.scratch_commit(tree, &[new.base], "stack: an earlier version, rebased")?,
    };
    Ok(Span { base, tip: new.tip })
}
