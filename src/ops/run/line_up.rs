//! Makes one stack of tickets that were worked on side by side.

use crate::error::Result;
use crate::ops::rewrite::Orders;
use crate::ops::{Report, Workspace};

impl Workspace {
    /// A restack that leaves the user's own checkouts alone, and the stack where it is on trunk.
    pub(crate) fn line_up(&self) -> Result<Report> {
        self.rewrite_around_conflicts(|stack| {
            let (plan, worktrees) = (&stack.plan, self.repo.worktrees()?);
            let desks = self.desks_folder(plan)?;
            let mut orders = Orders { summary: "restack after a run".into(), ..Orders::default() };
            for index in plan.live_tickets() {
                let cut = plan.require_live(index)?;
                if plan.parent(index).is_some() || !self.is_on_trunk(stack, cut.base)? {
                    orders.retarget.push(index);
                }
                let holder = worktrees.iter().find(|worktree| worktree.holds(&cut.branch));
                if let Some(holder) = holder.filter(|holder| !holder.root.starts_with(&desks)) {
                    orders
                        .leave
                        .insert(index, format!("it is checked out in {}", holder.root.display()));
                }
            }
            Ok(orders)
        })
    }
}
