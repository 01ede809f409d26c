//! Builds a rewrite's script: which branches are rebuilt, on which parents, from which commits.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::merges::{has_merged, replace_merges};
use super::method::{merge_of_parent, merge_of_push, only_adds, rewritten_push};
use crate::engine::Workspace;
use crate::engine::checkout::why_unmovable;
use crate::engine::edit::Edit;
use crate::engine::report::{Report, Skipped, TicketSummary};
use crate::engine::script::{FollowUp, Job, JobKind, Parent, Pick, Purpose, Script};
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::git::{Head, RefMove, TreeId};
use crate::hint::{Command, hint};
use crate::model::text::count;
use crate::model::{CommitId, TicketId};
use crate::txn::CommittedChanges;

/// What a rewrite must do. The tickets above a ticket that moves are restacked too.
#[derive(Default)]
pub(crate) struct RewriteOptions {
    pub summary: String,
    /// Tickets to put on their parents.
    pub retarget: Vec<usize>,
    /// Tickets whose commits change.
    pub revisions: HashMap<usize, Revision>,
    /// Commits to put before a ticket's own.
    pub first_picks: BTreeMap<usize, Vec<Pick>>,
    /// The one ticket that may move: nothing above it follows, and a conflict is an error.
    pub only: Option<usize>,
    /// Where that ticket goes, in place of its parent's tip.
    pub onto: Option<CommitId>,
    /// Tickets that must not move, each with the reason.
    pub leave: HashMap<usize, String>,
    /// Whether a ticket that conflicts is left where it is too.
    pub skip_conflicts: bool,
    /// Whether it changes the stack's shape or a message, which no added commit can do.
    pub must_rewrite: bool,
    /// The trees that tickets must end with, if their parents are merged into them.
    pub merged_trees: HashMap<usize, TreeId>,
    /// Jobs that come before those for the tickets above.
    pub jobs: Vec<Job>,
    pub same_tree: Option<(TicketId, TreeId)>,
    /// Other branches to move in the same change.
    pub refs: Vec<RefMove>,
    pub taken: Option<CommittedChanges>,
    pub taken_stays: bool,
    pub switch_to: Option<Head>,
    pub follow_up: FollowUp,
    pub report: Report,
}

impl RewriteOptions {
    pub fn moves_branches(&self) -> bool {
        !(self.retarget.is_empty() && self.jobs.is_empty() && self.refs.is_empty())
    }
}

/// A ticket's new commits.
pub(crate) struct Revision {
    /// Where its branch is now. `None` creates the branch.
    pub old_tip: Option<CommitId>,
    pub picks: Vec<Pick>,
}

/// What happens to a ticket, which decides what happens to those above it.
#[derive(Clone, Copy, PartialEq)]
enum Decision {
    Untouched,
    InPlace,
    Moves,
    Skipped,
}

pub(super) fn schedule(
    ws: &Workspace,
    edit: &mut Edit,
    mut options: RewriteOptions,
) -> Result<Script> {
    let (stack, plan) = (&edit.stack, &edit.stack.plan);
    let worktrees = ws.repo.worktrees()?;
    let mut decisions = vec![Decision::Untouched; plan.tickets.len()];
    let mut jobs: VecDeque<Job> = std::mem::take(&mut options.jobs).into();
    for index in plan.stack_order() {
        let (Some(tracked), Some(state)) = (plan.tickets[index].live(), stack.branch_state(index))
        else {
            continue;
        };
        if options.only.is_some_and(|only| only != index) {
            continue;
        }
        let (parent, target) = (plan.parent(index), options.onto.unwrap_or(state.target));
        let below = parent.map_or(Decision::Untouched, |parent| decisions[parent]);
        let unchanged = || Revision {
            old_tip: Some(tracked.tip),
            picks: state.commits.iter().map(Pick::of).collect(),
        };
        let mut revision = options.revisions.remove(&index);
        let first = options.first_picks.remove(&index);
        let (follows, is_frozen) = (
            options.retarget.contains(&index) || below != Decision::Untouched,
            plan.tickets[index].frozen,
        );
        let adds = !options.must_rewrite && only_adds(ws, plan, index)?;
        let lacks_push = adds
            && follows
            && !is_frozen
            && why_unmovable(&ws.repo, stack, index, &worktrees)?.is_none()
            && rewritten_push(&ws.repo, plan, index, tracked.tip)?.is_some()
            && merge_of_push(&ws.repo, stack, index)?.is_some();
        if first.is_some() || lacks_push {
            revision.get_or_insert_with(unchanged);
        }
        let rebases = follows
            && !is_frozen
            && below != Decision::Skipped
            && (below == Decision::Moves || target != tracked.base);
        let mut skip = |reason: String| {
            options.report.skipped.push(Skipped { ticket: TicketSummary::of(plan, index), reason });
            Decision::Skipped
        };
        decisions[index] = if !rebases && revision.is_none() {
            match parent {
                Some(parent) if below == Decision::Skipped => {
                    skip(format!("it is based on {}", plan.label(parent)))
                }
                _ if follows => Decision::InPlace,
                _ => Decision::Untouched,
            }
        } else if let Some(reason) = options.leave.remove(&index) {
            skip(reason)
        } else if let Some(error) = why_unmovable(&ws.repo, stack, index, &worktrees)? {
            if revision.is_some() {
                return Err(error);
            }
            skip(format!("{error}; {}", error.hint))
        } else {
            let Revision { old_tip, mut picks } = revision.unwrap_or_else(unchanged);
            let is_picked = |job: &Job| job.picks().any(|pick| pick.commit == tracked.base);
            if rebases && !jobs.iter().any(is_picked) {
                warn_of_rewind(ws, stack, index, target)?;
            }
            let stays = Parent::Commit(tracked.base);
            let mut onto = match parent.filter(|_| options.onto.is_none()) {
                _ if !rebases => stays,
                Some(parent) => Parent::Ticket(plan.tickets[parent].id),
                None => Parent::Commit(target),
            };
            let is_merged = rebases
                && below != Decision::Moves
                && first.is_none()
                && has_merged(&ws.repo, stack, index, &picks, target)?;
            if rebases && (adds || is_merged) {
                let merge =
                    merge_of_parent(&ws.repo, plan, index, std::mem::replace(&mut onto, stays))?;
                picks.push(Pick { tree: options.merged_trees.remove(&index), ..merge });
            }
            let first = first.into_iter().flatten();
            if adds {
                picks.extend(first.map(|pick| Pick { purpose: Purpose::Add, ..pick }));
                picks.extend(merge_of_push(&ws.repo, stack, index)?);
            } else {
                picks.splice(..0, first);
            }
            jobs.push_back(Job::replay(
                &plan.tickets[index],
                tracked.branch.clone(),
                old_tip,
                onto,
                picks,
            ));
            Decision::Moves
        };
    }
    for job in &mut jobs {
        if matches!(job.kind, JobKind::Replay { .. }) {
            plan.require_unfrozen(plan.require_ticket(job.ticket)?)?;
        }
        replace_merges(&ws.repo, stack, job)?;
    }
    let RewriteOptions { summary, refs, taken, taken_stays, switch_to, follow_up, report, .. } =
        options;
    Ok(Script {
        summary,
        plan: plan.clone(),
        jobs,
        old_jobs: Vec::new(),
        cursor: None,
        refs,
        replaced: Vec::new(),
        amended: Vec::new(),
        fired: std::mem::take(&mut edit.fired),
        taken,
        taken_stays,
        switch_to,
        same_tree: options.same_tree,
        follow_up,
        report,
    })
}

fn warn_of_rewind(ws: &Workspace, stack: &Stack, index: usize, target: CommitId) -> Result<()> {
    let (plan, tracked) = (&stack.plan, stack.plan.require_live(index)?);
    // If the parent was reset to an earlier commit, restacking drops the commits after that one.
    if target != tracked.base
        && plan.tickets.iter().all(|other| other.branch().is_none() || other.live().is_some())
    {
        let is_owned = |id: CommitId| {
            plan.live_tickets()
                .any(|other| stack.commits(other).iter().any(|commit| commit.id == id))
        };
        if ws.repo.linear_commits(target, tracked.base)?.is_some() && !is_owned(tracked.base) {
            let (label, newest) = (plan.label(index), tracked.base.short());
            let dropped = count(ws.repo.commits(&[target], tracked.base)?.len(), "commit");
            ws.warn(hint!("{label} was based on {dropped} that its parent no longer has, up to {newest}; they are dropped ({} brings them back)", Command::Undo));
        }
    }
    Ok(())
}
