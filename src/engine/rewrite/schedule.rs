//! Builds a rewrite's script: which branches are rebuilt, on which parents, from which commits.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::merges::require_replayable_merges;
use crate::engine::Workspace;
use crate::engine::checkout::why_unmovable;
use crate::engine::edit::Edit;
use crate::engine::report::{Report, Skipped, TicketSummary};
use crate::engine::script::{FollowUp, Job, Parent, Pick, Script};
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
        if let Some(first) = options.first_picks.remove(&index) {
            revision.get_or_insert_with(unchanged).picks.splice(..0, first);
        }
        let follows = options.retarget.contains(&index) || below != Decision::Untouched;
        let rebases = follows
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
            let Revision { old_tip, picks } = revision.unwrap_or_else(unchanged);
            let stay = if rebases {
                0
            } else {
                picks.iter().take_while(|pick| pick.is_unchanged()).count()
            };
            require_replayable_merges(
                &ws.repo,
                stack,
                index,
                old_tip.unwrap_or(tracked.tip),
                &picks[stay..],
            )?;
            let is_picked = |job: &Job| job.picks().any(|pick| pick.commit == tracked.base);
            if rebases && !jobs.iter().any(is_picked) {
                warn_of_rewind(ws, stack, index, target)?;
            }
            let onto = match parent.filter(|_| options.onto.is_none()) {
                _ if !rebases => Parent::Commit(tracked.base),
                Some(parent) => Parent::Ticket(plan.tickets[parent].id),
                None => Parent::Commit(target),
            };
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
