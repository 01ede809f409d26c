//! Finds the committed phases that a file has under another ticket.

use std::collections::HashMap;

use super::pairing::Slot;
use crate::model::{Link, Phase, Ticket};

/// For each slot, the plan's phases to match the file's against: the ticket's own, less those that
/// have left it, and with those that have come. A phase is known by its name.
pub(super) fn old_phases(old: &[Ticket], new: &[Ticket], slots: &[Slot]) -> Vec<Vec<Phase>> {
    let sides = |slot: &Slot| match *slot {
        Slot::Kept(was, is) => (Some(&old[was]), Some(&new[is])),
        Slot::Added(is) => (None, Some(&new[is])),
        Slot::Removed(was) => (Some(&old[was]), None),
    };
    let mut phases: Vec<Vec<Phase>> =
        slots.iter().map(|slot| sides(slot).0.map_or(Vec::new(), |it| it.phases.clone())).collect();
    let mut left: HashMap<&str, Vec<(usize, &Phase)>> = HashMap::new();
    for (from, (was, is)) in slots.iter().map(sides).enumerate() {
        let committed = only_in(was.filter(|it| it.live().is_some()), is);
        for phase in committed.into_iter().rev().filter(|it| it.linked(Link::Own).is_some()) {
            left.entry(&phase.name).or_default().push((from, phase));
        }
    }
    for (to, (was, is)) in
        slots.iter().map(sides).enumerate().filter(|_| !left.is_empty()).collect::<Vec<_>>()
    {
        for come in only_in(is, was) {
            if let Some((from, phase)) = left.get_mut(&*come.name).and_then(Vec::pop) {
                phases[from].retain(|other| other.id != phase.id);
                phases[to].push(phase.clone());
            }
        }
    }
    phases
}

/// The phases of `ticket` beyond those of their name that `other` has.
fn only_in<'a>(ticket: Option<&'a Ticket>, other: Option<&Ticket>) -> Vec<&'a Phase> {
    let mut names: HashMap<&str, usize> = HashMap::new();
    for (_, phase) in other.into_iter().flat_map(Ticket::active_phases) {
        *names.entry(&phase.name).or_default() += 1;
    }
    let phases = ticket.into_iter().flat_map(Ticket::active_phases).map(|(_, phase)| phase);
    let is_extra = |phase: &&Phase| match names.get_mut(&*phase.name) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    };
    phases.filter(is_extra).collect()
}
