//! Keeps in the stack what was amended into a ticket after the version that was merged.
//!
//! ```text
//!   t---s        trunk, with a squash of `a`
//!   |\
//!   | a          ticket 1 as it was pushed
//!    \
//!     a'---b     ticket 1 amended, and ticket 2: it gets `a..a'` as its first commit
//! ```
//!
//! With no ticket above, a new one takes that commit.

use std::collections::BTreeMap;
use std::iter::repeat;

use super::detect::Merge;
use crate::engine::branch_name::new_branch;
use crate::engine::edit::Edit;
use crate::engine::rewrite::{Revision, RewriteOptions};
use crate::engine::script::Pick;
use crate::engine::survey::own_commits;
use crate::error::Result;
use crate::git::{Commit, Repo, TreeId, message};
use crate::model::text::{list, one_line};
use crate::model::{On, Span, Ticket, TrackedBranch};

/// The changes that trunk lacks, each with the merged ticket that it is from.
#[derive(Default)]
pub(super) struct Amendments(BTreeMap<usize, Vec<(usize, Pick)>>);

/// The ticket's changes since the version that was merged, if `merge` lacks them. Commits that were
/// only added count if `with_added`.
pub(super) fn amendment(
    edit: &Edit,
    index: usize,
    merge: &Merge,
    with_added: bool,
) -> Result<Option<Pick>> {
    let (repo, Some(ticket)) = (&edit.ws.repo, edit.before.tickets.get(index)) else {
        return Ok(None);
    };
    let (Some(pushed), Some(tracked)) = (merge.version.or(ticket.pushed), ticket.live()) else {
        return Ok(None);
    };
    let last = edit.stack.commits(index).iter().rfind(|commit| !commit.is_merge());
    let Some(last) = last.filter(|_| repo.has_commit(pushed.tip) == Ok(true)) else {
        return Ok(None);
    };
    let Some(pushed) = without_moved_commits(edit, index, pushed)? else { return Ok(None) };
    // On top of the merge, every commit that it still has is one that trunk lacks, pushed or not.
    let before =
        match !with_added && merge.commits == 0 && repo.is_ancestor(merge.at, tracked.base)? {
            true => repo.tree_of(tracked.base)?,
            false => on_base(repo, pushed, tracked.span())?,
        };
    let now = repo.tree_of(tracked.tip)?;
    if before == now || (!with_added && repo.is_ancestor(pushed.tip, tracked.tip)?) {
        return Ok(None);
    }
    let merged = repo.tree_of(merge.at)?;
    let is_lacking = match repo.merge(before, merged, now)?.clean() {
        Some(tree) => tree != merged,
        None => merge.commits < edit.stack.commits(index).len(),
    };
    if !is_lacking {
        return Ok(None);
    }
    let subject = follow_up_name(ticket);
    let patch = repo.scratch_patch(before, now, &subject)?;
    let message = Some(format!("{subject}\n").into_bytes());
    Ok(Some(Pick { patches: [patch].into(), message, ..Pick::of(last) }))
}

/// `pushed`, less the commits that have moved to other tickets since: nobody amended those away.
/// `None` if the rest conflict without them.
fn without_moved_commits(edit: &Edit, index: usize, pushed: Span) -> Result<Option<Span>> {
    let (repo, tickets) = (&edit.ws.repo, edit.before.tickets.iter().enumerate());
    let others =
        tickets.filter(|(at, it)| *at != index && !it.merged).flat_map(|(_, it)| &it.phases);
    let has_moved = |commit: &Commit| {
        others.clone().any(|phase| {
            let known = phase.commit.as_ref().map(|it| (it.author_time, it.subject.clone()));
            message::phases(&commit.message).any(|id| id == phase.id)
                || known == Some((commit.author.time(), commit.subject()))
        })
    };
    let commits = own_commits(repo, pushed)?;
    if !commits.iter().any(has_moved) {
        return Ok(Some(pushed));
    }
    let mut tree = repo.tree_of(pushed.base)?;
    for commit in commits.iter().filter(|commit| !has_moved(commit)) {
        let Some(next) = repo.merge(repo.tree_before(commit)?, tree, commit.tree)?.clean() else {
            return Ok(None);
        };
        tree = next;
    }
    Ok(Some(Span {
        tip: repo.scratch_commit(tree, &[pushed.base], "stack: what stayed")?,
        ..pushed
    }))
}

/// The tree of `pushed`, had it been restacked as `now` was.
fn on_base(repo: &Repo, pushed: Span, now: Span) -> Result<TreeId> {
    let tree = |id| repo.tree_of(id);
    let (old, new, tip) = (tree(pushed.base)?, tree(now.base)?, tree(pushed.tip)?);
    // A file that conflicted in that restack stays as it was pushed.
    Ok(repo.merge_around_conflicts(old, tip, new)?.0)
}

/// Starts a ticket on the one at `index`, in its place under the tickets that are planned there.
fn start_follow_up(edit: &mut Edit, index: usize, options: &mut RewriteOptions) -> Result<usize> {
    let (ws, plan) = (edit.ws, &mut edit.stack.plan);
    let planned: Vec<_> = (0..plan.tickets.len())
        .filter(|&at| plan.tickets[at].tracked.is_none() && plan.planned_parent(at) == Some(index))
        .collect();
    let (merged, tip) = (plan.tickets[index].id, plan.require_live(index)?.tip);
    let new = plan.add_ticket(&follow_up_name(&plan.tickets[index]), None, edit.now)?;
    (plan.tickets[new].on, plan.tickets[new].depends_on) = (On::Ticket(merged), Some(vec![merged]));
    for at in planned {
        plan.tickets[at].on = On::Ticket(plan.tickets[new].id);
    }
    let branch = new_branch(ws, plan, new)?;
    edit.start(new, TrackedBranch { branch, base: tip, tip })?;
    options.revisions.insert(new, Revision { old_tip: None, picks: Vec::new() });
    edit.stack.refresh(&ws.repo, &[]).map(|()| new)
}

fn follow_up_name(ticket: &Ticket) -> String {
    format!("Follow up on {}", one_line(&ticket.name))
}

impl Amendments {
    /// Passes what a ticket that is about to leave the stack has, and its `own`, to its children.
    pub fn pass_up(
        &mut self,
        edit: &mut Edit,
        index: usize,
        own: Option<Pick>,
        options: &mut RewriteOptions,
    ) -> Result<()> {
        let mut picks = self.0.remove(&index).unwrap_or_default();
        picks.extend(own.map(|pick| (index, pick)));
        let mut children = edit.stack.plan.children(Some(index));
        if children.is_empty() && !picks.is_empty() {
            children.push(start_follow_up(edit, index, options)?);
        }
        children
            .into_iter()
            .for_each(|child| self.0.entry(child).or_default().extend(picks.clone()));
        Ok(())
    }

    /// Says where each amendment is, and returns the picks for each ticket that takes any.
    pub fn into_picks(self, edit: &Edit) -> BTreeMap<usize, Vec<Pick>> {
        let (plan, mut picks) = (&edit.stack.plan, BTreeMap::<_, Vec<_>>::new());
        for (holder, (from, pick)) in self.0.into_iter().flat_map(|(at, all)| repeat(at).zip(all)) {
            picks.entry(holder).or_default().push(pick);
            let (label, branch) = (plan.label(from), list(plan.tickets[from].branch()));
            edit.ws.warn(format!(
                "{label} was merged without your later changes; they are now a commit of {}, and also kept on {branch}",
                plan.label(holder)
            ));
        }
        picks
    }
}
