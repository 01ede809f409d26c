//! What a landing would do, going by the reviews as they are now.

use super::branches::has_moved;
use super::gates::{require_mergeable, warn_before_merge};
use super::unreviewed::pushed_by_others;
use super::{Landed, Landing};
use crate::engine::report::TicketSummary;
use crate::engine::restacked::needless_pushes;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::forge::Method;
use crate::model::Obstacle;

pub(super) fn dry_run(landing: &Landing, stack: &Stack) -> Result<Landed> {
    let (plan, mut landed) = (&stack.plan, Landed::default());
    let (tickets, mut is_first) = (landing.unmerged_tickets(plan), true);
    for &index in &tickets {
        let (summary, seen) = (TicketSummary::of(plan, index), stack.review_snapshot(index));
        let obstacles = require_mergeable(landing, stack, index)?;
        let open = seen.filter(|it| it.state.is_open());
        if let Some((head, pushed)) =
            open.and_then(|it| it.head_sha).zip(plan.tickets[index].pushed)
            && is_first
            && !landing.ws.repo.has_commit(head)?
            && head != pushed.tip
        {
            return Err(pushed_by_others(landing, &plan.label(index)));
        }
        warn_before_merge(landing, stack, index);
        let is_pushed = match is_first {
            true => {
                obstacles
                    .iter()
                    .any(|it| *it == Obstacle::Behind || (it.is_about_head() && !it.is_passing()))
                    || (has_moved(stack, index)
                        && needless_pushes(&landing.ws.repo, stack, &[index])?.is_empty())
            }
            false => {
                landing.method != Method::Merge
                    || open.is_some_and(|it| it.readiness.must_be_current)
            }
        };
        landed.pushed.extend(summary.branch.clone().filter(|_| is_pushed && open.is_some()));
        match obstacles.iter().all(|it| matches!(it, Obstacle::Behind | Obstacle::Checking))
            && landed.waiting.is_empty()
        {
            true => landed.merged.push(summary),
            false if landing.options.auto => landed.scheduled.push(summary),
            false => landed.waiting.push(summary),
        }
        is_first = false;
    }
    // A squash or a rebase leaves the reviews above with commits that trunk will not have.
    if landing.method != Method::Merge && landed.scheduled.is_empty() {
        let is_above = |&index: &usize| {
            !tickets.contains(&index) && plan.downstack(index).iter().any(|it| tickets.contains(it))
        };
        let above =
            plan.stack_order().into_iter().filter(is_above).map(|index| &plan.tickets[index]);
        landed
            .pushed
            .extend(above.filter(|it| it.pushed.is_some()).filter_map(|it| it.branch().cloned()));
    }
    Ok(landed)
}
