//! `stack restack`: puts every ticket back on its parent.

use super::Workspace;
use super::rewrite::{Orders, Outcome, Report};
use crate::error::Result;

impl Workspace {
    pub(crate) fn restack(&self) -> Result<Outcome<Report>> {
        let mut edit = self.edit_history()?;
        let mut orders = Orders { summary: "restack".into(), ..Orders::default() };
        self.revive_unmerged(&mut edit)?;
        // Replaying a ticket that trunk has as a squash would only make conflicts.
        self.mark_merged(&mut edit, &mut orders)?;
        orders.retarget = edit.stack.plan.live_tickets().collect();
        Ok(self.rewrite(edit, orders)?.map(|(_, report)| report))
    }
}
