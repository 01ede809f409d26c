//! Turns a change of shape into the branches to create, move, rebuild and delete.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::layout::PickAt;
use super::{OldBranch, Shape, committed_phases};
use crate::engine::branch_name::{new_branch, require_no_plan_on};
use crate::engine::checkout::busy_elsewhere;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::RewriteOptions;
use crate::engine::script::{Job, JobKind, Parent, Pick};
use crate::engine::survey::branch_missing;
use crate::engine::upstream::push_remote;
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, Repo, TreeId, Worktree};
use crate::hint::{Command, hint};
use crate::model::{CommitId, Plan, TicketStatus, TrackedBranch};

/// A commit and a set of picks on it, in any order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Content(CommitId, u64);

impl Content {
    fn with(self, pick: PickAt) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(pick);
        Self(self.0, self.1.wrapping_add(hash))
    }
}

/// A ticket's branch after the change. Its tip is not known yet if it is rebuilt.
#[derive(Clone, Copy)]
struct NewBranch {
    content: Content,
    tip: Option<CommitId>,
}

impl Shape {
    /// Adds to `options` what makes the branches match the edited plan.
    pub fn follow(self, edit: &mut Edit, options: &mut RewriteOptions) -> Result<()> {
        let repo = &edit.ws.repo;
        self.start_tickets(edit, options)?;
        let layout = self.layout(&edit.stack.plan)?;
        self.carry_scopes(repo, edit.plan(), &layout)?;
        let (trees, worktrees) = (self.known_trees(), repo.worktrees()?);
        let plan = &mut edit.stack.plan;
        for old in &self.branches {
            if plan.tickets[plan.require_ticket(old.ticket)?].tracked.is_none() && old.exists {
                require_movable(repo, plan, old, &worktrees)?;
                require_no_plan_on(edit.ws, &old.tracked.branch)?;
                if !old.picks.iter().all(|pick| self.deleted.contains(&pick.commit)) {
                    require_pulled(repo, &edit.before, old)?;
                }
                options.jobs.push(Job::delete(
                    old.ticket,
                    old.tracked.branch.clone(),
                    old.tracked.tip,
                ));
            }
        }
        let mut done: HashMap<usize, NewBranch> = HashMap::new();
        for index in plan.stack_order() {
            let (ticket, picks) = (plan.tickets[index].id, &layout[index]);
            let old = self.branch_of(ticket).map(|at| &self.branches[at]);
            let parent = plan.parent(index).map(|at| (plan.tickets[at].id, done[&at]));
            let stays_on = old.filter(|old| {
                let was = old.parent.map(|at| &self.branches[at]);
                let is_unmoved = was.map(|it| (it.ticket, Some(it.tracked.tip)))
                    == parent.map(|(id, it)| (id, it.tip));
                is_unmoved && (!old.is_stacked || parent.is_none())
            });
            let on = |base| {
                (Parent::Commit(base), NewBranch { content: Content(base, 0), tip: Some(base) })
            };
            let (onto, base) = match (stays_on, parent) {
                (Some(old), _) => on(old.tracked.base),
                (None, Some((id, parent))) => (Parent::Ticket(id), parent),
                (None, None) => {
                    on(self.bottom_base(self.branch_of(ticket).or(picks.first().map(|it| it.0))))
                }
            };
            let (tip, mut content) = (self.tip_in_place(repo, old, base.tip, picks)?, base.content);
            let mut with_tree = |&at: &PickAt| {
                content = content.with(at);
                Pick { tree: trees.get(&content).copied(), ..self.pick(at).clone() }
            };
            let picks = picks.iter().map(&mut with_tree).collect();
            done.insert(index, NewBranch { content, tip });
            let (branch, old_tip) =
                (plan.require_live(index)?.branch.clone(), old.map(|it| it.tracked.tip));
            if let Some(old) = old.filter(|_| tip != old_tip) {
                require_movable(repo, plan, old, &worktrees)?;
            }
            if let Some((base, tip)) = base.tip.zip(tip) {
                let step = RefMove { branch: branch.clone(), old: old_tip, new: Some(tip) };
                options.refs.extend((step.old != step.new).then_some(step));
                plan.tickets[index].tracked = Some(TrackedBranch { branch, base, tip });
            } else {
                options.jobs.push(Job {
                    ticket,
                    branch,
                    old_tip,
                    kind: JobKind::Replay { onto, picks },
                });
            }
        }
        if let (Some(old), Some(new)) = (self.only_top(), only_top(plan)) {
            options.same_tree = Some((plan.tickets[new].id, repo.tree_of(old.tracked.tip)?));
        }
        options.switch_to = self.new_head(edit, &layout)?;
        Ok(())
    }

    /// Starts each ticket that has gained its first commit.
    fn start_tickets(&self, edit: &mut Edit, options: &mut RewriteOptions) -> Result<()> {
        let Some(tip) = self.branches.first().map(|it| it.tracked.base) else { return Ok(()) };
        for index in 0..edit.stack.plan.tickets.len() {
            let (ws, plan) = (edit.ws, &edit.stack.plan);
            let ticket = &plan.tickets[index];
            if ticket.status == TicketStatus::Pending && !committed_phases(ticket).is_empty() {
                plan.require_approved(index)?;
                let branch = new_branch(ws, plan, index)?;
                edit.start(index, TrackedBranch { branch, base: tip, tip })?;
                options.report.created.push(TicketSummary::of(&edit.stack.plan, index));
            }
        }
        edit.stack.plan.check_parents()
    }

    /// The tree that each commit of the stack has, by what is in it.
    fn known_trees(&self) -> HashMap<Content, TreeId> {
        let (mut trees, mut tips) = (HashMap::new(), Vec::new());
        for (index, branch) in self.branches.iter().enumerate() {
            let parent = branch.parent.filter(|_| branch.is_stacked);
            let mut content = parent.map_or(Content(branch.tracked.base, 0), |at| tips[at]);
            for (at, pick) in branch.picks.iter().enumerate() {
                content = content.with((index, at));
                trees.extend(pick.tree.map(|tree| (content, tree)));
            }
            tips.push(content);
        }
        trees
    }

    /// The commit of trunk that a branch's stack is on.
    fn bottom_base(&self, branch: Option<usize>) -> CommitId {
        let below = std::iter::successors(branch, |&at| self.branches[at].parent);
        self.branches[below.last().unwrap_or(0)].tracked.base
    }

    /// The tip of `picks` on `base`, if they are there already.
    fn tip_in_place(
        &self,
        repo: &Repo,
        old: Option<&OldBranch>,
        base: Option<CommitId>,
        picks: &[PickAt],
    ) -> Result<Option<CommitId>> {
        let picks: Vec<&Pick> = picks.iter().map(|&at| self.pick(at)).collect();
        if base.is_none() || !picks.iter().all(|pick| pick.is_unchanged()) {
            return Ok(None);
        }
        let has_them = |old: &&OldBranch| {
            let commits = old.picks.iter().map(|pick| pick.commit);
            base == Some(old.tracked.base) && commits.eq(picks.iter().map(|pick| pick.commit))
        };
        if let Some(old) = old.filter(has_them) {
            return Ok(Some(old.tracked.tip));
        }
        let mut tip = base;
        for pick in picks {
            if repo.commit(pick.commit)?.parent() != tip {
                return Ok(None);
            }
            tip = Some(pick.commit);
        }
        Ok(tip)
    }

    /// The top branch, if it has every commit and is to keep them all.
    fn only_top(&self) -> Option<&OldBranch> {
        let mut all = self.branches.iter().enumerate();
        let is_line = all.all(|(at, it)| it.is_stacked && it.parent == at.checked_sub(1));
        self.branches.last().filter(|_| is_line && self.deleted.is_empty())
    }

    /// Where HEAD goes: with its commit into a new ticket, or off a branch that is deleted.
    fn new_head(&self, edit: &Edit, layout: &[Vec<PickAt>]) -> Result<Option<Head>> {
        let (plan, head) = (&edit.stack.plan, edit.stack.head.as_ref());
        let Some(here) = self.branches.iter().position(|it| Some(&it.tracked.branch) == head)
        else {
            return Ok(None);
        };
        let live = |ticket| plan.tickets[plan.index_of(ticket)?].live().map(|it| it.branch.clone());
        let last = self.branches[here].picks.len().checked_sub(1).map(|at| (here, at));
        let holder = last.and_then(|last| layout.iter().position(|picks| picks.contains(&last)));
        let holder = holder.map(|index| plan.tickets[index].id);
        if live(self.branches[here].ticket).is_some() {
            return Ok(holder
                .filter(|&it| self.branch_of(it).is_none())
                .and_then(live)
                .map(Head::Branch));
        }
        let below = std::iter::successors(Some(here), |&at| self.branches[at].parent);
        let places = holder.into_iter().chain(below.map(|at| self.branches[at].ticket));
        let trunk = plan.base_branch.clone().filter(|_| edit.stack.trunk.local.is_some());
        let exists = |id: &_| self.branch_of(*id).is_none_or(|at| self.branches[at].exists);
        let branch = places.filter(exists).find_map(live).or(trunk);
        Ok(Some(branch.map_or(Head::Detached(self.bottom_base(Some(here))), Head::Branch)))
    }
}

fn only_top(plan: &Plan) -> Option<usize> {
    let order = plan.stack_order();
    let is_line = order.windows(2).all(|pair| plan.parent(pair[1]) == Some(pair[0]));
    order.last().copied().filter(|_| is_line)
}

fn require_movable(
    repo: &Repo,
    plan: &Plan,
    old: &OldBranch,
    worktrees: &[Worktree],
) -> Result<()> {
    if !old.exists {
        return Err(branch_missing(
            &old.tracked.branch,
            &plan.label(plan.require_ticket(old.ticket)?),
        ));
    }
    busy_elsewhere(repo, &old.tracked.branch, worktrees)?.map_or(Ok(()), Err)
}

/// A sync looks only at live tickets, so it would never bring in what is on a joined one's remote branch.
fn require_pulled(repo: &Repo, plan: &Plan, old: &OldBranch) -> Result<()> {
    let index = plan.require_ticket(old.ticket)?;
    let (Some(pushed), Ok(remote)) = (plan.tickets[index].pushed, push_remote(repo, plan)) else {
        return Ok(());
    };
    let branch = plan.require_remote_branch(index)?;
    match repo.remote_tip(remote, branch)? {
        Some(there) if there != pushed.tip && !repo.is_ancestor(there, old.tracked.tip)? => {
            let message = format!("{remote}/{branch} has commits that {} lacks", plan.label(index));
            Err(Error::new(Code::RemoteChanged, message, hint!("run {} first", Command::Sync)))
        }
        _ => Ok(()),
    }
}
