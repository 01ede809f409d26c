//! `stack sync`: fetch, see what was merged, take in what others pushed, restack on the remote's trunk.

mod combine;
mod incoming;
mod versions;

use std::collections::HashMap;

use super::Workspace;
use super::edit::Edit;
use super::rewrite::{Orders, Outcome, Report};
use super::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, Worktree};
use crate::model::{Branch, CommitId, Landed};

impl Workspace {
    pub(crate) fn sync(&self, then_push: bool) -> Result<Outcome<Report>> {
        self.sync_if(then_push, |_, _| Ok(()))
    }

    /// `admit` may refuse a ticket whose remote branch is about to be taken in. No branch has moved by then.
    pub(super) fn sync_if(
        &self,
        then_push: bool,
        admit: impl Fn(&Edit, usize) -> Result<()>,
    ) -> Result<Outcome<Report>> {
        let mut before = self.stack()?;
        self.require_can_rewrite()?;
        // Before the fetch, which then has any merge that the forge tells of.
        let has_forge = self.try_refresh_reviews(&mut before)?;
        let config = self.repo.config()?;
        let (upstream, fork) = (config.remote()?, config.push_remote()?);
        let trunk = before.plan.base_branch.clone().map_or_else(|| self.repo.trunk(), Ok)?;
        let branches =
            before.plan.tickets.iter().filter_map(|ticket| ticket.live()).map(|cut| &cut.branch);
        let mut wanted: Vec<&Branch> = branches.collect();
        let mut last_seen = HashMap::new();
        for &branch in &wanted {
            last_seen.extend(self.repo.remote_tip(fork, branch)?.map(|tip| (branch.clone(), tip)));
        }
        if fork != upstream && !wanted.is_empty() {
            self.repo.fetch(fork, &std::mem::take(&mut wanted), &*self.progress)?;
        }
        wanted.push(&trunk);
        self.repo.fetch(upstream, &wanted, &*self.progress)?;
        self.warn_of_newer_plan(&before.plan)?;

        let mut edit = self.edit_history()?;
        edit.stack.reviews = before.reviews.clone();
        let worktrees = self.repo.worktrees()?;
        let mut orders = Orders {
            summary: "sync".into(),
            then_push,
            then_retarget: has_forge,
            ..Orders::default()
        };
        let (local, remote) = (self.repo.tip(&trunk)?, self.repo.remote_tip(upstream, &trunk)?);
        match remote {
            Some(remote) => self.fast_forward(&trunk, local, remote, &worktrees, &mut orders)?,
            None if local.is_some() => self.warn(format!(
                "{upstream} has no branch {trunk}, so the stack stays on the local one"
            )),
            None => {
                return Err(Error::new(
                    Code::NoTrunk,
                    format!("the stack's base {trunk} is gone, here and on {upstream}"),
                    "move the stack to another branch: `stack plan edit --base BRANCH`",
                ));
            }
        }
        let tips: Vec<CommitId> = remote.into_iter().chain(local).collect();
        self.revive_unmerged(&mut edit)?;
        edit.stack.aim = self.trunk_with_merges(&edit.stack.plan, &tips)?;
        edit.stack.refresh(&self.repo, &[])?;

        self.take_in(&mut edit, fork, &last_seen, &worktrees, &mut orders)?;
        self.mark_merged(&mut edit, &mut orders)?;
        self.settle_incoming(&mut edit, &mut orders);
        orders.report.taken_in.iter().try_for_each(|ticket| admit(&edit, ticket.position - 1))?;
        self.remove_merged(&edit, (&trunk, tips[0]), &worktrees, &mut orders)?;
        if has_forge {
            orders.report.approved = self.mark_approved(&mut edit)?;
        }
        orders.retarget = edit.stack.plan.live_tickets().collect();
        let outcome = self.rewrite(edit, orders)?.map(|(_, report)| report);
        if has_forge {
            self.learn_shared_issues(&before.plan)?;
        }
        self.close_merged_issues(&before.plan)?;
        Ok(outcome)
    }

    fn fast_forward(
        &self,
        trunk: &Branch,
        local: Option<CommitId>,
        remote: CommitId,
        worktrees: &[Worktree],
        orders: &mut Orders,
    ) -> Result<()> {
        let Some(local) = local.filter(|&local| local != remote) else {
            return Ok(());
        };
        let mut obstacle = match self.repo.is_ancestor(local, remote)? {
            true => self.busy_elsewhere(trunk, worktrees)?.map(|error| error.message),
            false => Some("it has commits that the remote lacks".into()),
        };
        if let (None, Some(holder)) =
            (&obstacle, worktrees.iter().find(|worktree| worktree.holds(trunk)))
        {
            let rehearsal = self.repo.move_files(
                &holder.root,
                self.repo.tree_of(local)?,
                self.repo.tree_of(remote)?,
                true,
            );
            obstacle = rehearsal.err().map(|error| error.message);
        }
        match obstacle {
            Some(why) => self.warn(format!("local {trunk} stays where it is: {why}")),
            None => {
                let step = RefMove { branch: trunk.clone(), old: Some(local), new: Some(remote) };
                orders.report.trunk = Some(step.clone());
                orders.refs.push(step);
            }
        }
        Ok(())
    }

    /// Deletes the branches of merged tickets, where the `published` trunk has all that they hold.
    fn remove_merged(
        &self,
        edit: &Edit,
        (trunk, published): (&Branch, CommitId),
        worktrees: &[Worktree],
        orders: &mut Orders,
    ) -> Result<()> {
        let stack = &edit.stack;
        for (index, ticket) in stack.plan.tickets.iter().enumerate() {
            let (Some(branch), Some(Landed { at, tip: Some(landed) })) =
                (ticket.branch(), ticket.landed)
            else {
                continue;
            };
            let Some(tip) = self.repo.tip(branch)? else { continue };
            let was_just_merged =
                orders.report.merged.iter().any(|merged| merged.position == index + 1);
            // What was just taken in from the remote may be a newer version of the same work.
            let was = edit.found.tickets[index]
                .cut
                .as_ref()
                .map(|cut| cut.tip)
                .filter(|_| was_just_merged);
            if (tip != landed && Some(tip) != was) || !self.repo.is_ancestor(at, published)? {
                continue;
            }
            match worktrees.iter().find(|worktree| worktree.holds(branch)) {
                Some(holder) if self.repo.root() != Some(&holder.root) => {
                    self.warn(format!(
                        "{branch} is merged, but stays: it is checked out in {}",
                        holder.root.display()
                    ));
                    continue;
                }
                Some(_) => {
                    orders.leave_for = Some(
                        self.refuge(stack, index, trunk, worktrees)?
                            .unwrap_or(Head::Detached(stack.aim.unwrap_or(tip))),
                    )
                }
                None => {}
            }
            orders.refs.push(RefMove { branch: branch.clone(), old: Some(tip), new: None });
            orders.report.deleted.push(branch.clone());
        }
        Ok(())
    }

    /// Where to go from a merged ticket's branch: the next ticket, else trunk.
    fn refuge(
        &self,
        stack: &Stack,
        index: usize,
        trunk: &Branch,
        worktrees: &[Worktree],
    ) -> Result<Option<Head>> {
        let next = stack
            .plan
            .live_tickets()
            .find(|&other| other > index)
            .and_then(|other| stack.plan.tickets[other].branch());
        for branch in next.into_iter().chain([trunk]) {
            if self.repo.tip(branch)?.is_some()
                && !worktrees.iter().any(|worktree| worktree.holds(branch))
            {
                return Ok(Some(Head::Branch(branch.clone())));
            }
        }
        Ok(None)
    }
}
