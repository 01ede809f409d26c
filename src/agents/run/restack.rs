//! Makes one stack of tickets that were worked on side by side.

use super::Run;
use super::announce::announce_stop;
use super::dependency_base::is_on_trunk;
use super::ending::{Ending, TicketRun};
use super::job::run_job;
use super::schedule::Schedule;
use crate::commands::verify::{VerifyOptions, verify, verify_failure};
use crate::engine::Workspace;
use crate::engine::conversation::Conversation;
use crate::engine::edit::Edit;
use crate::engine::records::CheckSequence;
use crate::engine::report::{Report, TicketSummary};
use crate::engine::rewrite::{Outcome, RewriteOptions, rewrite};
use crate::engine::run_state::worktrees_folder;
use crate::error::Result;
use crate::hint::{Arguments, Command, hint};
use crate::model::{Plan, Ticket, TicketKind};
use crate::sys::is_interrupted;

/// Restacks, then checks each ticket on the work below it: two that pass alone may fail together.
/// A conflict or a failure goes to the ticket's worker.
pub(super) fn restack_and_verify(
    ws: &Workspace,
    run: &Run,
    schedule: &mut Schedule,
) -> Result<Report> {
    let mut report = restack(ws)?;
    let plan = ws.current_plan()?;
    for id in plan.stack_order().into_iter().map(|index| plan.tickets[index].id) {
        if is_interrupted() {
            break;
        }
        let mut plan = ws.current_plan()?;
        let (index, finished) = (plan.require_ticket(id)?, schedule.finished(&plan));
        let submitted = || TicketRun::new(TicketSummary::of(&plan, index), Ending::Done);
        let earlier = schedule.run_of(id).cloned().unwrap_or_else(submitted);
        let is_skipped = |report: &Report, at: usize| {
            report.skipped.iter().any(|it| it.ticket.position == at + 1)
        };
        let below = plan.downstack(index);
        let is_ready = finished.contains(&id)
            && below.iter().all(|&at| at == index || !is_skipped(&report, at));
        // Half-done work below may be what conflicts or fails, and this worker cannot fix that.
        let is_half_done = |it: &&Ticket| {
            !finished.contains(&it.id) && it.live().is_some_and(|it| it.base != it.tip)
        };
        let half_done =
            below.iter().map(|&at| &plan.tickets[at]).find(is_half_done).map(|it| it.slug.clone());
        if is_ready
            && half_done.is_none()
            && is_skipped(&report, index)
            && plan.tickets[index].kind == TicketKind::Auto
            && held_elsewhere(ws, &plan, index)?.is_none()
        {
            run.watcher.step(&earlier.ticket, "resolving a conflict");
            let summary = format!("resolve the conflict of {}", plan.label(index));
            let options = || RewriteOptions {
                summary: summary.clone(),
                retarget: vec![index],
                only: Some(index),
                ..RewriteOptions::default()
            };
            if run.resolve(ws, &plan, index, options)? {
                (report, plan) = (restack(ws)?, ws.current_plan()?);
            } else if let Some(words) = Conversation::read(ws, id)?.question {
                let answer = Command::Answer.arg(index + 1).arg("TEXT");
                let hint =
                    hint!("answer it with {}, or resolve it with {}", answer, Command::Restack);
                let ending =
                    Ending::waiting(format!("at a conflict, the worker says: {words}"), hint);
                let stopped = TicketRun { ending, ..earlier };
                run.watcher.ended(&stopped);
                announce_stop(ws, run.watcher, &stopped)?;
                schedule.end(id, stopped);
                continue;
            }
            run.watcher.ended(&earlier);
        }
        let is_stacked = is_ready && !is_skipped(&report, index);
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
        if let Some(slug) = half_done {
            let reason = format!("its checks fail on top of {slug}, which is not finished");
            let blocked = TicketRun { ending: Ending::Blocked { reason }, ..earlier };
            run.watcher.ended(&blocked);
            schedule.end(id, blocked);
            continue;
        }
        let (mut again, side_effects) = run_job(run, id, earlier.ticket, &finished);
        again.logs.splice(..0, earlier.logs);
        run.watcher.ended(&again);
        ws.add_side_effects(side_effects);
        announce_stop(ws, run.watcher, &again)?;
        schedule.end(id, again);
        report = restack(ws)?;
    }
    Ok(report)
}

/// A restack that leaves the user's own checkouts alone, and the stack where it is on trunk.
fn restack(ws: &Workspace) -> Result<Report> {
    let edit = Edit::begin(ws)?;
    let (stack, plan) = (&edit.stack, &edit.stack.plan);
    let summary = "restack after a run".into();
    let mut options = RewriteOptions { summary, skip_conflicts: true, ..RewriteOptions::default() };
    for index in plan.live_tickets() {
        let live = plan.require_live(index)?;
        if plan.parent(index).is_some() || !is_on_trunk(&ws.repo, stack, live.base)? {
            options.retarget.push(index);
        }
        options.leave.extend(held_elsewhere(ws, plan, index)?.map(|reason| (index, reason)));
    }
    Ok(match rewrite(ws, edit, options)? {
        Outcome::Done(done) => done.report,
        Outcome::Stopped(_) => Report::default(),
    })
}

/// Why the ticket must not move, if one of the user's own worktrees has it.
fn held_elsewhere(ws: &Workspace, plan: &Plan, index: usize) -> Result<Option<String>> {
    let (branch, run_folder) =
        (&plan.require_live(index)?.branch, worktrees_folder(&ws.repo, plan)?);
    let mut own = ws.repo.worktrees()?.into_iter().filter(|it| !it.root.starts_with(&run_folder));
    Ok(own
        .find(|it| it.holds(branch))
        .map(|it| format!("it is checked out in {}", it.root.display())))
}
