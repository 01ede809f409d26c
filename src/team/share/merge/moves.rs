//! Lists are merged one by one, so a phase or a task that one side has moved to another list is
//! first moved there in the other versions too.

use std::collections::HashMap;

use super::{Side, ThreeWay};
use crate::model::{PhaseId, TaskId, TicketId};
use crate::team::share::document::{PhaseDoc, PlanDoc, TicketDoc};

/// If both sides have moved an item, it goes where `side` has it.
pub(super) fn follow_moves(plans: ThreeWay<&PlanDoc>, side: Side) -> ThreeWay<PlanDoc> {
    let mut moved = plans.map(PlanDoc::clone);
    let homes = plans.map(tickets_of_phases);
    for id in plans.ours.tickets.iter().flat_map(|it| &it.phases).map(|it| it.id) {
        let Some((home, side)) = new_home(&homes, id, side) else { continue };
        let Some(ticket) = plans.take(side).ticket(home) else { continue };
        for plan in moved.all_but(side) {
            let phases = plan
                .tickets
                .iter_mut()
                .flat_map(|it| it.phases.extract_if(.., |it| it.id == id).last());
            let phases: Vec<_> = phases.collect();
            if plan.ticket(home).is_none() && !phases.is_empty() {
                plan.tickets.push(TicketDoc { phases: Vec::new(), ..ticket.clone() });
            }
            plan.tickets
                .iter_mut()
                .filter(|it| it.id == home)
                .for_each(|it| it.phases.extend(phases.clone()));
        }
    }
    let homes = plans.map(phases_of_tasks);
    for id in
        plans.ours.tickets.iter().flat_map(|it| &it.phases).flat_map(|it| &it.tasks).map(|it| it.id)
    {
        let Some((home, side)) = new_home(&homes, id, side) else { continue };
        for plan in moved.all_but(side) {
            let mut phases: Vec<&mut PhaseDoc> =
                plan.tickets.iter_mut().flat_map(|it| &mut it.phases).collect();
            let tasks: Vec<_> = phases
                .iter_mut()
                .flat_map(|it| it.tasks.extract_if(.., |it| it.id == id).last())
                .collect();
            phases
                .iter_mut()
                .filter(|it| it.id == home)
                .for_each(|it| it.tasks.extend(tasks.clone()));
        }
    }
    moved
}

impl ThreeWay<PlanDoc> {
    fn all_but(&mut self, side: Side) -> impl Iterator<Item = &mut PlanDoc> {
        self.base.iter_mut().chain([if side == Side::Ours {
            &mut self.theirs
        } else {
            &mut self.ours
        }])
    }
}

/// Where an item belongs, and which side says so, if the sides differ.
fn new_home<Id: std::hash::Hash + Eq, Home: Copy + PartialEq>(
    homes: &ThreeWay<HashMap<Id, Home>>,
    id: Id,
    side: Side,
) -> Option<(Home, Side)> {
    let (ours, theirs) = (*homes.ours.get(&id)?, *homes.theirs.get(&id)?);
    let three =
        ThreeWay { base: homes.base.as_ref().and_then(|it| it.get(&id).copied()), ours, theirs };
    let side = three.newer().unwrap_or(side);
    (ours != theirs).then(|| (three.take(side), side))
}

fn tickets_of_phases(plan: &PlanDoc) -> HashMap<PhaseId, TicketId> {
    plan.tickets.iter().flat_map(|it| it.phases.iter().map(|phase| (phase.id, it.id))).collect()
}

fn phases_of_tasks(plan: &PlanDoc) -> HashMap<TaskId, PhaseId> {
    let phases = plan.tickets.iter().flat_map(|it| &it.phases);
    phases.flat_map(|it| it.tasks.iter().map(|task| (task.id, it.id))).collect()
}
