//! Makes one stack of tickets that were worked on side by side.

use super::Run;
use super::dependency_base::is_on_trunk;
use super::job::run_job;
use super::schedule::Schedule;
use crate::commands::verify::{VerifyOptions, verify, verify_failure};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::records::CheckSequence;
use crate::engine::report::Report;
use crate::engine::rewrite::{Outcome, RewriteOptions, rewrite};
use crate::engine::run_state::worktrees_folder;
use crate::error::Result;
use crate::sys::is_interrupted;

/// Restacks, then checks each ticket on the work below it: two that pass alone may fail together.
/// A failure goes to the ticket's worker.
pub(super) fn restack_and_verify(
    ws: &Workspace,
    run: &Run,
    schedule: &mut Schedule,
) -> Result<Report> {
    let mut report = restack(ws)?;
    let plan = ws.current_plan()?;
    for id in plan.stack_order().into_iter().map(|index| plan.tickets[index].id) {
        let Some(earlier) = schedule.run_of(id).cloned().filter(|_| !is_interrupted()) else {
            continue;
        };
        let plan = ws.current_plan()?;
        let (index, finished) = (plan.require_ticket(id)?, schedule.finished(&plan));
        let is_stacked = plan.downstack(index).into_iter().all(|at| {
            finished.contains(&plan.tickets[at].id)
                && report.skipped.iter().all(|skipped| skipped.ticket.position != at + 1)
        });
        let sequence = CheckSequence::of(ws, &plan.tickets[index])?;
        if !is_stacked || sequence.has_passed(ws, plan.require_live(index)?.tip)? {
            continue;
        }
        run.watcher.step(&earlier.ticket, "verifying on the tickets below");
        let ticket = Some(plan.tickets[index].slug.to_string());
        let results = verify(ws, &VerifyOptions { ticket, ..VerifyOptions::default() })?;
        if verify_failure(&results, false).is_none() {
            run.watcher.ended(&earlier);
            continue;
        }
        let (mut again, side_effects) = run_job(run, id, earlier.ticket, &finished);
        again.logs.splice(..0, earlier.logs);
        run.watcher.ended(&again);
        ws.add_side_effects(side_effects);
        schedule.end(id, again);
        report = restack(ws)?;
    }
    Ok(report)
}

/// A restack that leaves the user's own checkouts alone, and the stack where it is on trunk.
fn restack(ws: &Workspace) -> Result<Report> {
    let edit = Edit::begin(ws)?;
    let (stack, plan, worktrees) = (&edit.stack, &edit.stack.plan, ws.repo.worktrees()?);
    let run_folder = worktrees_folder(&ws.repo, plan)?;
    let summary = "restack after a run".into();
    let mut options = RewriteOptions { summary, skip_conflicts: true, ..RewriteOptions::default() };
    for index in plan.live_tickets() {
        let live = plan.require_live(index)?;
        if plan.parent(index).is_some() || !is_on_trunk(&ws.repo, stack, live.base)? {
            options.retarget.push(index);
        }
        let holder = worktrees.iter().find(|worktree| worktree.holds(&live.branch));
        if let Some(holder) = holder.filter(|holder| !holder.root.starts_with(&run_folder)) {
            let reason = format!("it is checked out in {}", holder.root.display());
            options.leave.insert(index, reason);
        }
    }
    Ok(match rewrite(ws, edit, options)? {
        Outcome::Done(done) => done.report,
        Outcome::Stopped(_) => Report::default(),
    })
}
