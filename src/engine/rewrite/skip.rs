//! Leaves a ticket that conflicts where it is, with the tickets above it.

use super::replay::PatchConflict;
use crate::engine::edit::Edit;
use crate::engine::report::{Skipped, TicketSummary};
use crate::engine::script::{Job, JobKind, Script};
use crate::error::Result;

/// Takes the job that stopped out of the script, and those that depend on it. Does nothing and says
/// no if one of the `needed` tickets is among them.
pub(super) fn skip(
    edit: &Edit,
    script: &mut Script,
    stop: &PatchConflict,
    needed: &[usize],
) -> Result<bool> {
    let (plan, stopped) = (&edit.stack.plan, script.position()?.1);
    let index_of = |job: &Job| {
        let index =
            plan.index_of(job.ticket).filter(|_| matches!(job.kind, JobKind::Replay { .. }));
        index.filter(|&index| plan.downstack(index).contains(&stopped))
    };
    let left: Vec<usize> = script.jobs.iter().filter_map(index_of).collect();
    if left.iter().any(|index| needed.contains(index)) {
        return Ok(false);
    }
    script.jobs.retain(|job| index_of(job).is_none());
    script.cursor = None;
    script.replaced.retain(|(old, _)| edit.stack.commits(stopped).iter().all(|it| it.id != *old));
    for index in left {
        // What was pulled in is forgotten, so that the next sync pulls it again.
        let pulled = script.report.taken_in.extract_if(.., |it| it.position == index + 1).count();
        let source = &(if pulled > 0 { &edit.before } else { plan }).tickets[index];
        let ticket = &mut script.plan.tickets[index];
        (ticket.tracked, ticket.pushed) = (source.tracked.clone(), source.pushed);
        ticket.phases.clone_from(&source.phases);
        let reason = match plan.parent(index).filter(|_| index != stopped) {
            Some(parent) => format!("it is based on {}", plan.label(parent)),
            None => format!("it {}", stop.in_words()),
        };
        script.report.skipped.push(Skipped { ticket: TicketSummary::of(plan, index), reason });
    }
    Ok(true)
}
