//! Decides which tickets can be worked on now. It reads and writes nothing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::ending::{Ending, TicketRun};
use crate::formats::scope::may_overlap;
use crate::hint::{Arguments, Command, hint};
use crate::model::text::list;
use crate::model::{PhaseAt, Plan, Ticket, TicketId, TicketKind, TicketStatus};

/// What this run has done with the tickets so far.
#[derive(Default)]
pub(crate) struct Board {
    running: HashSet<TicketId>,
    ended: HashMap<TicketId, TicketRun>,
}

impl Board {
    pub fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn end(&mut self, id: TicketId, run: TicketRun) {
        self.running.remove(&id);
        self.ended.insert(id, run);
    }

    /// The tickets whose work others can be cut on.
    pub fn finished(&self, plan: &Plan) -> Vec<TicketId> {
        let is_finished = |ticket: &&Ticket| {
            matches!(self.ending(ticket), Some(Ending::Done | Ending::Unreviewed { .. }))
        };
        plan.tickets.iter().filter(is_finished).map(|ticket| ticket.id).collect()
    }

    /// How a ticket has ended, in this run or before it. A person's word outranks the run's.
    fn ending(&self, ticket: &Ticket) -> Option<&Ending> {
        let is_out = match ticket.status {
            TicketStatus::Reviewed | TicketStatus::Completed => true,
            TicketStatus::ReadyForReview => !ticket.milestone,
            _ => false,
        };
        match is_out && ticket.is_finished() && !self.running.contains(&ticket.id) {
            true => Some(&Ending::Done),
            false => self.ended.get(&ticket.id).map(|run| &run.ending),
        }
    }

    fn is_done(&self, plan: &Plan, index: usize) -> bool {
        self.ending(&plan.tickets[index]) == Some(&Ending::Done)
    }

    /// Marks as running the tickets to begin now, so that at most `jobs` run.
    pub fn take_ready(&mut self, plan: &Plan, jobs: usize) -> Vec<usize> {
        let ahead = self.ahead(plan);
        let overlap = |a: usize, b: usize| {
            may_overlap(&plan.tickets[a].write_scope, &plan.tickets[b].write_scope)
        };
        let (mut busy, mut ready): (Vec<usize>, Vec<usize>) =
            ahead.iter().partition(|&&index| self.running.contains(&plan.tickets[index].id));
        ready
            .retain(|&index| plan.dependencies(index).into_iter().all(|at| self.is_done(plan, at)));
        let chains = chains(plan, &ahead);
        let first = ready.first().copied();
        // A ticket goes after an earlier one with files in common, since it will be stacked on it.
        ready.retain(|&index| {
            ahead.iter().take_while(|&&at| at < index).all(|&at| !overlap(at, index))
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
    fn ahead(&self, plan: &Plan) -> Vec<usize> {
        let mut ahead: Vec<usize> = (0..plan.tickets.len()).collect();
        ahead.retain(|&index| {
            let ticket = &plan.tickets[index];
            self.running.contains(&ticket.id)
                || (ticket.counts() && self.ending(ticket).is_none() && hold(plan, index).is_none())
        });
        let mut reachable: HashSet<usize> = ahead.iter().copied().collect();
        loop {
            let before = ahead.len();
            ahead.retain(|index| {
                let stays = self.running.contains(&plan.tickets[*index].id)
                    || plan
                        .dependencies(*index)
                        .iter()
                        .all(|at| reachable.contains(at) || self.is_done(plan, *at));
                stays || !reachable.remove(index)
            });
            if ahead.len() == before {
                return ahead;
            }
        }
    }

    /// Where each ticket stands, once nothing runs.
    pub fn runs(&self, plan: &Plan) -> Vec<TicketRun> {
        let counted = (0..plan.tickets.len()).filter(|&index| plan.tickets[index].counts());
        let runs = counted.map(|index| {
            let mut blockers = plan.dependencies(index);
            blockers.retain(|&at| !self.is_done(plan, at));
            let blocked = (!blockers.is_empty()).then(|| Ending::Blocked {
                reason: format!(
                    "it needs {}",
                    list(blockers.iter().map(|&at| &plan.tickets[at].slug))
                ),
            });
            let ending = self
                .ending(&plan.tickets[index])
                .cloned()
                .or(blocked)
                .or_else(|| hold(plan, index));
            let run = TicketRun::new(plan, index, ending.unwrap_or(Ending::Interrupted));
            match self.ended.get(&plan.tickets[index].id).cloned() {
                Some(TicketRun { worktree, logs, .. }) => TicketRun { worktree, logs, ..run },
                None => run,
            }
        });
        runs.collect()
    }
}

/// Why no worker may have the ticket's next phase.
pub(super) fn hold(plan: &Plan, index: usize) -> Option<Ending> {
    let (ticket, position) = (&plan.tickets[index], index + 1);
    let next = ticket.open_phases().next().map(|phase| PhaseAt { ticket: index, phase });
    let approved = match next.and_then(|at| plan.held_tasks(at).next()) {
        Some(task) => plan.require_task_approved(task),
        None => plan.require_approved(index),
    };
    match approved {
        Err(error) => Some(Ending::of(&error)),
        Ok(()) if ticket.kind != TicketKind::Auto && !ticket.is_finished() => {
            let command = if ticket.cut.is_some() { Command::Switch } else { Command::Start };
            let hint = hint!("{}, and commit its phases", command.arg(position));
            Some(Ending::waiting(format!("it is a {} ticket", ticket.kind), hint))
        }
        Ok(()) if ticket.kind == TicketKind::Auto && ticket.cut.is_none() && next.is_none() => {
            let hint = hint!("give it one with {}", Command::PhaseAdd.arg(position).arg("NAME"));
            Some(Ending::waiting("it has no phase", hint))
        }
        Ok(()) => None,
    }
}

/// For each ticket, the phases in the longest chain of work that it begins.
fn chains(plan: &Plan, ahead: &[usize]) -> Vec<usize> {
    let mut chains = vec![0; plan.tickets.len()];
    // Dependencies nearly always come first, and this only breaks ties for a free job.
    for &index in ahead.iter().rev() {
        chains[index] += plan.tickets[index].open_phases().count();
        for at in plan.dependencies(index).into_iter().filter(|&at| at < index) {
            chains[at] = chains[at].max(chains[index]);
        }
    }
    chains
}
