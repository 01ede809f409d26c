//! Changes which ticket is on which, and which ticket a phase is in. `engine::reshape` then makes
//! the branches follow.

use std::collections::HashMap;

use super::edit::shift;
use crate::error::Result;
use crate::model::{
    Approval, On, Phase, PhaseAt, PhaseStatus, Plan, TaskStatus, Ticket, TicketId, TicketKind,
    TicketStatus, Time,
};

/// The parent of each live ticket; `None` for trunk.
type Parents = HashMap<TicketId, Option<TicketId>>;

impl Plan {
    fn parents(&self) -> Parents {
        let id = |index: usize| self.tickets[index].id;
        self.live_tickets().map(|index| (id(index), self.parent(index).map(id))).collect()
    }

    /// Names a parent only where the order of the tickets does not give it.
    fn set_parents(&mut self, parents: &Parents) {
        let mut previous = None;
        for ticket in self.tickets.iter_mut().filter(|ticket| ticket.live().is_some()) {
            if let Some(&parent) = parents.get(&ticket.id) {
                let named = parent.map_or(On::Trunk, On::Ticket);
                if ticket.on != named {
                    ticket.on = if parent == previous { On::Previous } else { named };
                }
            }
            previous = Some(ticket.id);
        }
    }

    /// Reorders the live tickets, if one comes before its parent.
    pub(crate) fn number_in_stack_order(&mut self) {
        let (parents, old) = (self.parents(), self.tickets.clone());
        let places: Vec<_> = self.live_tickets().zip(self.stack_order()).collect();
        places.into_iter().for_each(|(to, from)| self.tickets[to] = old[from].clone());
        self.set_parents(&parents);
    }

    /// Moves a ticket to `position`, counted from 1, and returns its new index. A live ticket goes
    /// beneath the one that it now comes before, or onto the one that it now comes after.
    pub(crate) fn move_ticket(&mut self, index: usize, position: usize) -> Result<usize> {
        let (mut parents, id) = (self.parents(), self.tickets[index].id);
        let to = shift(&mut self.tickets, index, position, None)?;
        let passes_another =
            (index.min(to)..=index.max(to)).any(|at| at != to && self.tickets[at].live().is_some());
        if let Some(&old) = parents.get(&id).filter(|_| passes_another) {
            parents.values_mut().filter(|it| **it == Some(id)).for_each(|it| *it = old);
            let live = |ticket: &Ticket| ticket.live().map(|_| ticket.id);
            let next = self.tickets[to + 1..].iter().find_map(live);
            let parent = match next.filter(|_| to < index) {
                Some(next) => parents[&next],
                None => self.tickets[..to].iter().rev().find_map(live),
            };
            parents.extend(next.filter(|next| parents[next] == parent).map(|it| (it, Some(id))));
            parents.insert(id, parent);
        }
        self.set_parents(&parents);
        Ok(to)
    }

    /// Adds a ticket at `index`.
    pub(crate) fn insert_ticket(&mut self, index: usize, name: &str, now: Time) -> Result<usize> {
        self.add_ticket(name, None, now)?;
        self.tickets[index..].rotate_right(1);
        Ok(index)
    }

    /// Adds a ticket between this one and those that are on it, or wait for it.
    pub(crate) fn insert_above(&mut self, below: usize, name: &str, now: Time) -> Result<usize> {
        let index = self.insert_ticket(below + 1, name, now)?;
        let (old, new) = (self.tickets[below].id, self.tickets[index].id);
        for ticket in &mut self.tickets {
            if ticket.on == On::Ticket(old) {
                ticket.on = On::Ticket(new);
            }
            ticket
                .depends_on
                .iter_mut()
                .filter(|ids| ids.contains(&old))
                .for_each(|it| it.push(new));
        }
        Ok(index)
    }

    /// Adds a ticket on `parent` or on trunk, beside any that are there already.
    pub(crate) fn add_on(&mut self, parent: Option<usize>, name: &str, now: Time) -> Result<usize> {
        let is_above = |&at: &usize| parent.is_none_or(|it| self.downstack(at).contains(&it));
        let last = self.live_tickets().collect::<Vec<_>>().into_iter().rfind(is_above);
        let after = last.or(self.last_started());
        let index = self.insert_ticket(after.map_or(0, |last| last + 1), name, now)?;
        if last != parent {
            let parent = parent.map(|parent| self.tickets[parent].id);
            self.tickets[index].on = parent.map_or(On::Trunk, On::Ticket);
            // With no written plan, a dependency would only stand in the way of a later move.
            self.tickets[index].depends_on = (!self.implicit).then(|| Vec::from_iter(parent));
        }
        Ok(index)
    }

    /// Drops a ticket with its branch and commits, and returns its index. It goes last, so that the
    /// others are numbered without a gap.
    pub(crate) fn remove_ticket(&mut self, index: usize, now: Time) -> usize {
        let (mut parents, id) = (self.parents(), self.tickets[index].id);
        let parent = self.parent(index).map(|parent| self.tickets[parent].id);
        let needed = self.dependencies(index).into_iter().map(|at| self.tickets[at].id);
        let needed: Vec<_> = needed.chain(parent).collect();
        parents.values_mut().filter(|it| **it == Some(id)).for_each(|it| *it = parent);
        let mut gone = self.tickets.remove(index);
        for ticket in &mut self.tickets {
            if ticket.on == On::Ticket(id) {
                ticket.on = parent.map_or(On::Trunk, On::Ticket);
            }
            if let Some(ids) = ticket.depends_on.as_mut().filter(|ids| ids.contains(&id)) {
                add_missing(ids, &needed);
                ids.retain(|other| ![id, ticket.id].contains(other));
            }
        }
        (gone.status, gone.status_changed_at) = (TicketStatus::Dropped, now);
        (gone.tracked, gone.started_at, gone.on, gone.depends_on) =
            (None, None, On::Previous, None);
        gone.phases.iter_mut().for_each(Phase::forget_commit);
        self.tickets.push(gone);
        self.set_parents(&parents);
        self.tickets.len() - 1
    }

    /// Gives a ticket's phases and all that it asks of them to `into`.
    pub(crate) fn join_tickets(&mut self, from: usize, into: usize) {
        let needed = self.tickets[from].depends_on.is_some().then(|| self.dependencies(from));
        let mut needed = needed.unwrap_or_default();
        // It cannot wait for itself, or for what waits for it.
        needed.retain(|&at| at != into && !self.all_dependencies(at, |_| false).contains(&into));
        if !needed.is_empty() {
            let mut all = self.dependencies(into);
            add_missing(&mut all, &needed);
            self.tickets[into].depends_on =
                Some(all.iter().map(|&at| self.tickets[at].id).collect());
        }
        let phases = std::mem::take(&mut self.tickets[from].phases);
        let (from, into) = (self.tickets[from].clone(), &mut self.tickets[into]);
        into.phases.extend(phases);
        into.phases.sort_by_key(|phase| (!phase.is_active(), phase.commit().is_none()));
        join_text(&mut into.detail, &from.detail);
        add_missing(&mut into.skills, &from.skills);
        add_missing(&mut into.acceptance, &from.acceptance);
        // No globs allow every file.
        match from.write_scope.is_empty() || into.write_scope.is_empty() {
            true => into.write_scope.clear(),
            false => add_missing(&mut into.write_scope, &from.write_scope),
        }
        into.milestone |= from.milestone;
        if into.kind != from.kind {
            into.kind = TicketKind::Hybrid;
        }
        if from.approval == Approval::Required {
            into.approval = Approval::Required;
        }
    }

    /// Gives this phase and the later ones to a new ticket above, and returns its index.
    pub(crate) fn split_ticket(&mut self, at: PhaseAt, name: &str, now: Time) -> Result<usize> {
        let index = self.insert_above(at.ticket, name, now)?;
        let lower = &mut self.tickets[at.ticket];
        let (phases, milestone) =
            (lower.phases.split_off(at.phase), std::mem::take(&mut lower.milestone));
        let Ticket { skills, write_scope, acceptance, kind, approval, .. } = lower.clone();
        let new = self.tickets[index].clone();
        self.tickets[index] =
            Ticket { skills, write_scope, acceptance, kind, approval, milestone, phases, ..new };
        Ok(index)
    }

    /// Gives a phase's tasks to another phase of its ticket, and drops it.
    pub(crate) fn join_phases(&mut self, from: PhaseAt, into: usize) {
        let phases = &mut self.tickets[from.ticket].phases;
        let (tasks, detail) =
            (std::mem::take(&mut phases[from.phase].tasks), phases[from.phase].detail.clone());
        phases[into].tasks.extend(tasks);
        join_text(&mut phases[into].detail, &detail);
        self.remove_phase(from);
    }

    /// Drops a phase with its commit, and returns where it is: last, as a removed ticket is.
    pub(crate) fn remove_phase(&mut self, at: PhaseAt) -> PhaseAt {
        let phases = &mut self.tickets[at.ticket].phases;
        phases[at.phase].status = PhaseStatus::Dropped;
        phases[at.phase].forget_commit();
        phases[at.phase..].rotate_left(1);
        PhaseAt { phase: phases.len() - 1, ..at }
    }
}

impl Phase {
    fn forget_commit(&mut self) {
        if self.commit.take().is_some() {
            let done = self.tasks.iter_mut().filter(|task| task.status == TaskStatus::Done);
            done.for_each(|task| task.status = TaskStatus::Pending);
        }
    }
}

pub(crate) fn add_missing<T: Clone + PartialEq>(items: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !items.contains(item) {
            items.push(item.clone());
        }
    }
}

fn join_text(text: &mut String, more: &str) {
    *text = format!("{text}\n\n{more}").trim().to_owned();
}
