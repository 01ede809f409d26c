//! `stack run --dry-run`.

use super::RunOptions;
use super::ending::{Ending, TicketRun};
use super::job::milestone;
use super::prompt::{Work, for_worker};
use super::report::{RunReport, TicketPrompt};
use crate::engine::Workspace;
use crate::engine::report::TicketSummary;
use crate::engine::run_state::TicketRecord;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::model::PhaseAt;
use crate::team::share::pull_if_shared;

/// The order that a run would take, if every ticket took as long and none failed. With
/// `prompted`, also the next prompt of that ticket, or else of the first tickets with work to do.
pub(crate) fn dry_run(
    ws: &Workspace,
    options: &RunOptions,
    prompted: Option<Option<&str>>,
) -> Result<RunReport> {
    let stack = pull_if_shared(ws)?;
    let plan = &stack.plan;
    let (jobs, reviewer) = (options.jobs(ws)?, options.reviewer(ws)?);
    plan.require_open()?;
    let (mut schedule, mut waves) = (options.schedule(plan), Vec::new());
    let mut prompts = Vec::new();
    if let Some(selector) = prompted.flatten() {
        prompts.extend(next_prompt(ws, &stack, plan.find_ticket(selector)?)?);
    }
    loop {
        let wave = schedule.take_ready(plan, jobs);
        if wave.is_empty() {
            return Ok(RunReport { waves, prompts, ..RunReport::of(plan, &schedule) });
        }
        if prompted == Some(None) && prompts.is_empty() {
            for &index in &wave {
                prompts.extend(next_prompt(ws, &stack, index)?);
            }
        }
        let mut summaries = Vec::new();
        for index in wave {
            let (ticket, summary) = (&plan.tickets[index], TicketSummary::of(plan, index));
            let is_open = ticket.open_phases().next().is_some();
            let needs_person = reviewer.is_none()
                && ticket.milestone
                && (is_open || !TicketRecord::read(ws, ticket.id)?.approved);
            let ending = match plan.require_all_approved(index) {
                Err(error) => Ending::of(&error),
                Ok(()) if needs_person => milestone::unreviewed(index, milestone::NO_REVIEWER),
                Ok(()) => Ending::Done,
            };
            schedule.end(ticket.id, TicketRun::new(summary.clone(), ending));
            summaries.push(summary);
        }
        waves.push(summaries);
    }
}

fn next_prompt(ws: &Workspace, stack: &Stack, ticket: usize) -> Result<Option<TicketPrompt>> {
    let plan = &stack.plan;
    let Some(phase) = plan.tickets[ticket].next_phase() else {
        ws.warn(format!("{} has no open phase, and so no prompt", plan.label(ticket)));
        return Ok(None);
    };
    let at = PhaseAt { ticket, phase };
    let free: Vec<_> = plan.free_tasks(at).into_iter().map(|it| plan.task(it).id).collect();
    let work = match plan.held_tasks(at).next() {
        Some(_) => Work::Tasks(plan.phase(at).id, &free),
        None => Work::Phase(plan.phase(at).id),
    };
    let prompt = for_worker(ws, stack, ticket, work, None, false)?;
    Ok(Some(TicketPrompt { ticket: plan.tickets[ticket].slug.clone(), prompt }))
}
