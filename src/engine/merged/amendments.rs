//! Keeps in the stack what was amended into a ticket after the version that was merged.
//!
//! ```text
//!   t---s        trunk, with a squash of `a`
//!   |\
//!   | a          ticket 1 as it was pushed
//!    \
//!     a'---b     ticket 1 amended, and ticket 2: it gets `a..a'` as its first commit
//! ```

use std::collections::BTreeMap;
use std::iter::repeat;

use super::detect::Merge;
use crate::engine::edit::Edit;
use crate::engine::script::Pick;
use crate::error::Result;
use crate::git::{Repo, TreeId};
use crate::model::text::{list, one_line};
use crate::model::{Plan, Span};

/// The changes that trunk lacks, each with the merged ticket that it is from.
#[derive(Default)]
pub(super) struct Amendments(BTreeMap<usize, Vec<(usize, Pick)>>);

/// The ticket's changes since its last push, if it has been rewritten and `merge` lacks them.
pub(super) fn unpushed_amendment(edit: &Edit, index: usize, merge: &Merge) -> Result<Option<Pick>> {
    let (repo, ticket) = (&edit.ws.repo, &edit.before.tickets[index]);
    let (Some(pushed), Some(tracked)) = (ticket.pushed, ticket.live()) else { return Ok(None) };
    let last = edit.stack.commits(index).iter().rfind(|commit| !commit.is_merge());
    let Some(last) = last.filter(|_| repo.has_commit(pushed.tip) == Ok(true)) else {
        return Ok(None);
    };
    let (before, now) = (on_base(repo, pushed, tracked.span())?, repo.tree_of(tracked.tip)?);
    if before == now || repo.is_ancestor(pushed.tip, tracked.tip)? {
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
    let subject = format!("Follow up on {}", one_line(&ticket.name));
    let parent = repo.scratch_commit(before, &[], "stack: the version that was pushed")?;
    let patch = repo.scratch_commit(now, &[parent], &subject)?;
    let message = Some(format!("{subject}\n").into_bytes());
    Ok(Some(Pick { patches: [patch].into(), message, ..Pick::of(last) }))
}

/// The tree of `pushed`, had it been restacked as `now` was.
fn on_base(repo: &Repo, pushed: Span, now: Span) -> Result<TreeId> {
    let tree = |id| repo.tree_of(id);
    let (old, new, tip) = (tree(pushed.base)?, tree(now.base)?, tree(pushed.tip)?);
    // A file that conflicted in that restack stays as it was pushed.
    Ok(repo.merge_around_conflicts(old, tip, new)?.0)
}

impl Amendments {
    /// Passes what a ticket that is about to leave the stack has, and its `own`, to its children.
    pub fn pass_up(&mut self, plan: &Plan, index: usize, own: Option<Pick>) {
        let mut picks = self.0.remove(&index).unwrap_or_default();
        picks.extend(own.map(|pick| (index, pick)));
        let children = plan.children(Some(index));
        for holder in children.iter().copied().chain(children.is_empty().then_some(index)) {
            self.0.entry(holder).or_default().extend(picks.clone());
        }
    }

    /// Says where each amendment is, and returns the picks for each ticket that takes any.
    pub fn into_picks(self, edit: &Edit) -> BTreeMap<usize, Vec<Pick>> {
        let (plan, mut picks) = (&edit.stack.plan, BTreeMap::<_, Vec<_>>::new());
        for (holder, (from, pick)) in self.0.into_iter().flat_map(|(at, all)| repeat(at).zip(all)) {
            let branch = list(plan.tickets[from].branch());
            let mut place = format!("kept on {branch}");
            if plan.tickets[holder].live().is_some() {
                place = format!("now a commit of {}, and also {place}", plan.label(holder));
                picks.entry(holder).or_default().push(pick);
            }
            let label = plan.label(from);
            edit.ws
                .warn(format!("{label} was merged without your later changes; they are {place}"));
        }
        picks
    }
}
