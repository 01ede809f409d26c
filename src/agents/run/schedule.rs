//! Decides which tickets can be worked on now. It reads and writes nothing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::ending::{Awaited, Ending, TicketRun};
use crate::engine::report::TicketSummary;
use crate::formats::scope::may_overlap;
use crate::hint::{Arguments, Command, hint};
use crate::model::text::list;
use crate::model::{PhaseAt, Plan, Ticket, TicketId, TicketKind, TicketStatus};

/// What this run has done with the tickets so far.
#[derive(Default)]
pub(super) struct Schedule {
    running: HashSet<TicketId>,
    ended: HashMap<TicketId, TicketRun>,
}

impl Schedule {
    pub fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn end(&mut self, id: TicketId, run: TicketRun) {
        self.running.remove(&id);
        self.ended.insert(id, run);
    }

    /// The result of a ticket that this run has worked on.
    pub fn run_of(&self, id: TicketId) -> Option<&TicketRun> {
        self.ended.get(&id)
    }

    pub fn awaiting(&self, what: Awaited) -> Vec<TicketId> {
        self.ended.iter().filter(|(_, run)| run.awaits == Some(what)).map(|(&id, _)| id).collect()
    }

    /// Lets a ticket that has stopped be taken again.
    pub fn reopen(&mut self, id: TicketId) {
        self.ended.remove(&id);
    }

    /// Keeps an unfinished ticket out of this run.
    pub fn leave_out(&mut self, plan: &Plan, index: usize, reason: String) {
        if !plan.tickets[index].is_finished() {
            self.end(
                plan.tickets[index].id,
                TicketRun::new(TicketSummary::of(plan, index), Ending::Blocked { reason }),
            );
        }
    }

    /// Whether hooks have been told how the ticket ended, or it was left out.
    pub fn is_announced(&self, slug: &str) -> bool {
        self.ended
            .values()
            .any(|run| *run.ticket.slug == *slug && run.awaits != Some(Awaited::Restack))
    }

    /// The tickets whose work others can start from.
    pub fn finished(&self, plan: &Plan) -> Vec<TicketId> {
        let is_finished = |ticket: &&Ticket| {
            matches!(self.ending(ticket), Some(Ending::Done | Ending::Unreviewed { .. }))
        };
        plan.tickets.iter().filter(is_finished).map(|ticket| ticket.id).collect()
    }

    /// How a ticket has ended, in this run or before it. A status that a person set wins.
    fn ending(&self, ticket: &Ticket) -> Option<&Ending> {
        let is_submitted = match ticket.status {
            TicketStatus::Reviewed | TicketStatus::Completed => true,
            TicketStatus::ReadyForReview => !ticket.milestone,
            _ => false,
        };
        match is_submitted
            && ticket.is_finished()
            && ticket.next_phase().is_none()
            && !self.running.contains(&ticket.id)
        {
            true => Some(&Ending::Done),
            false => self.ended.get(&ticket.id).map(|run| &run.ending),
        }
    }

    fn is_done(&self, plan: &Plan, index: usize) -> bool {
        self.ending(&plan.tickets[index]) == Some(&Ending::Done)
    }

    /// Marks as running the tickets to begin now, so that at most `jobs` run.
    pub fn take_ready(&mut self, plan: &Plan, jobs: usize) -> Vec<usize> {
        let remaining = self.remaining(plan);
        let overlap = |a: usize, b: usize| {
            may_overlap(&plan.tickets[a].write_scope, &plan.tickets[b].write_scope)
        };
        let (mut busy, mut ready): (Vec<usize>, Vec<usize>) =
            remaining.iter().partition(|&&index| self.running.contains(&plan.tickets[index].id));
        ready
            .retain(|&index| plan.dependencies(index).into_iter().all(|at| self.is_done(plan, at)));
        let chains = chains(plan, &remaining);
        let first = ready.first().copied();
        // A ticket goes after an earlier one with files in common, since it will be stacked on it.
        ready.retain(|&index| {
            remaining.iter().take_while(|&&at| at < index).all(|&at| !overlap(at, index))
        });
        // Unless that one waits for it in turn.
        ready.extend(first.filter(|_| ready.is_empty() && !self.is_busy()));
        ready.sort_by_key(|&index| Reverse(chains[index]));
        let mut taken = Vec::new();
        for index in ready {
            if self.running.len() < jobs && busy.iter().all(|&at| !overlap(at, index)) {
                self.running.insert(plan.tickets[index].id);
                busy.push(index);
                taken.push(index);
            }
        }
        taken.sort_unstable();
        taken
    }

    /// The tickets that are running, or that this run can still get to, in plan order.
    fn remaining(&self, plan: &Plan) -> Vec<usize> {
        let mut remaining: Vec<usize> = (0..plan.tickets.len()).collect();
        remaining.retain(|&index| {
            let ticket = &plan.tickets[index];
            self.running.contains(&ticket.id)
                || (ticket.is_in_plan()
                    && self.ending(ticket).is_none()
                    && needs_person(plan, index).is_none())
        });
        let mut reachable: HashSet<usize> = remaining.iter().copied().collect();
        loop {
            let before = remaining.len();
            remaining.retain(|index| {
                let is_met = |at: &usize| reachable.contains(at) || self.is_done(plan, *at);
                let stays = self.running.contains(&plan.tickets[*index].id)
                    || plan.dependencies(*index).iter().all(is_met);
                stays || !reachable.remove(index)
            });
            if remaining.len() == before {
                return remaining;
            }
        }
    }

    /// The result for each ticket, once nothing runs.
    pub fn runs(&self, plan: &Plan) -> Vec<TicketRun> {
        let in_plan = (0..plan.tickets.len()).filter(|&index| plan.tickets[index].is_in_plan());
        let runs = in_plan.map(|index| {
            let ticket = &plan.tickets[index];
            let blockers =
                plan.dependencies(index).into_iter().filter(|&at| !self.is_done(plan, at));
            let blockers = list(blockers.map(|at| &plan.tickets[at].slug));
            let reason = format!("it needs {blockers}");
            let blocked = (!blockers.is_empty()).then_some(Ending::Blocked { reason });
            let ending =
                self.ending(ticket).cloned().or(blocked).or_else(|| needs_person(plan, index));
            let summary = TicketSummary::of(plan, index);
            let run = TicketRun::new(summary, ending.unwrap_or(Ending::Interrupted));
            match self.ended.get(&ticket.id).cloned() {
                Some(TicketRun { worktree, logs, .. }) => TicketRun { worktree, logs, ..run },
                None => run,
            }
        });
        runs.collect()
    }
}

/// Why the ticket's next phase must wait for a person, if it must.
pub(super) fn needs_person(plan: &Plan, index: usize) -> Option<Ending> {
    let (ticket, position) = (&plan.tickets[index], index + 1);
    let next = ticket.next_phase().map(|phase| PhaseAt { ticket: index, phase });
    let is_stuck = |at: &PhaseAt| plan.free_tasks(*at).is_empty();
    let approved = match next.filter(is_stuck).and_then(|at| plan.held_tasks(at).next()) {
        Some(task) => plan.require_task_approved(task),
        None => plan.require_approved(index),
    };
    match approved {
        Err(error) => Some(Ending::of(&error)),
        Ok(()) if ticket.kind != TicketKind::Auto && !ticket.is_finished() => {
            let command = if ticket.tracked.is_some() { Command::Switch } else { Command::Start };
            let hint = hint!("{}, and commit its phases", command.arg(position));
            Some(Ending::waiting(format!("it is a {} ticket", ticket.kind), hint))
        }
        Ok(()) if ticket.kind == TicketKind::Auto && ticket.tracked.is_none() && next.is_none() => {
            let hint = hint!("give it one with {}", Command::PhaseAdd.arg(position).arg("NAME"));
            Some(Ending::waiting("it has no phase", hint))
        }
        Ok(()) => None,
    }
}

/// For each ticket, the phases in the longest chain of work that it begins.
fn chains(plan: &Plan, remaining: &[usize]) -> Vec<usize> {
    let mut chains = vec![0; plan.tickets.len()];
    // Dependencies nearly always come first, and this only breaks ties for a free job.
    for &index in remaining.iter().rev() {
        chains[index] += plan.tickets[index].open_phases().count();
        for at in plan.dependencies(index).into_iter().filter(|&at| at < index) {
            chains[at] = chains[at].max(chains[index]);
        }
    }
    chains
}
