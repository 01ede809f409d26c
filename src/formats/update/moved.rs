//! Finds the committed phases that a file has moved.

use std::collections::{HashMap, HashSet};

use super::pairing::Slot;
use crate::error::{Code, Error, Result};
use crate::formats::Document;
use crate::hint::{Command, hint};
use crate::model::text::one_line;
use crate::model::{Link, Phase, PhaseId, Plan, Ticket};

/// The file's plan, in which each phase whose heading names a commit has the id of that commit's phase.
pub(super) fn with_known_ids(current: &Plan, edited: &Document) -> Plan {
    let mut plan = edited.plan.clone();
    let mut by_commit: HashMap<String, Vec<&Phase>> = HashMap::new();
    for phase in current.live_tickets().flat_map(|at| &current.tickets[at].phases) {
        if let Some(commit) = phase.linked(Link::Own) {
            by_commit.entry(commit.short()).or_default().push(phase);
        }
    }
    let mut take = |phase: &mut Phase, fits: &dyn Fn(&Phase, &Phase) -> bool| {
        let owners = by_commit.get_mut(edited.commits.get(&phase.id)?)?;
        phase.id = owners.remove(owners.iter().position(|owner| fits(owner, phase))?).id;
        Some(())
    };
    let phases = plan.tickets.iter_mut().flat_map(|ticket| &mut ticket.phases);
    let same_name = |owner: &Phase, phase: &Phase| owner.name == phase.name;
    let mut others: Vec<&mut Phase> = Vec::new();
    for phase in phases {
        if take(phase, &same_name).is_none() {
            others.push(phase);
        }
    }
    // A phase was renamed only if no other heading has its old name.
    let names: HashSet<String> = others.iter().map(|phase| phase.name.clone()).collect();
    for phase in others {
        take(phase, &|owner, _| !names.contains(&owner.name));
    }
    plan
}

/// For each slot, the plan's phases to match the file's against: the ticket's own, less those that
/// have left it, and with those that have come. A phase is known by its id, or else by its name.
pub(super) fn old_phases(
    old: &[Ticket],
    new: &[Ticket],
    slots: &[Slot],
) -> Result<Vec<Vec<Phase>>> {
    let sides = slots.iter().map(|slot| match *slot {
        Slot::Kept(was, is) => (Some(&old[was]), Some(&new[is])),
        Slot::Added(is) => (None, Some(&new[is])),
        Slot::Removed(was) => (Some(&old[was]), None),
    });
    let sides: Vec<_> = sides.collect();
    let in_file = sides.iter().enumerate().flat_map(|(to, (_, is))| {
        is.iter().flat_map(|it| &it.phases).map(move |phase| (phase.id, to))
    });
    let mut goes_to: HashMap<PhaseId, usize> = in_file.collect();
    let all = || old.iter().flat_map(|ticket| &ticket.phases);
    let known: HashSet<_> = all().map(|it| it.id).filter(|id| goes_to.contains_key(id)).collect();

    let mut left: HashMap<&str, Vec<&Phase>> = HashMap::new();
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    for &(was, is) in &sides {
        let was = was.filter(|it| it.live().is_some());
        let is_committed = |it: &&Phase| it.linked(Link::Own).is_some();
        let gone = only_in(was, is, &known).into_iter().filter(is_committed);
        let mut names = HashSet::new();
        for phase in gone {
            left.entry(&phase.name).or_default().push(phase);
            names.insert(&phase.name);
        }
        for phase in only_in(was, None, &known).into_iter().filter(|it| names.contains(&it.name)) {
            *namesakes.entry(&phase.name).or_default() += 1;
        }
    }
    for (to, &(was, is)) in sides.iter().enumerate() {
        for come in only_in(is, was, &known) {
            let Some(phase) = left.get_mut(&*come.name).and_then(Vec::pop) else { continue };
            if namesakes[&*come.name] > 1 {
                return Err(ambiguous(&come.name));
            }
            goes_to.insert(phase.id, to);
        }
    }
    let mut phases = vec![Vec::new(); slots.len()];
    for (from, (was, _)) in sides.iter().enumerate() {
        for phase in was.iter().flat_map(|it| &it.phases) {
            phases[*goes_to.get(&phase.id).unwrap_or(&from)].push(phase.clone());
        }
    }
    Ok(phases)
}

/// The phases of `ticket` beyond those of their name that `other` has, leaving out the `known`.
fn only_in<'a>(
    ticket: Option<&'a Ticket>,
    other: Option<&'a Ticket>,
    known: &HashSet<PhaseId>,
) -> Vec<&'a Phase> {
    let unknown = |ticket: Option<&'a Ticket>| {
        let phases = ticket.into_iter().flat_map(Ticket::active_phases).map(|(_, phase)| phase);
        phases.filter(|phase| !known.contains(&phase.id))
    };
    let mut names: HashMap<&str, usize> = HashMap::new();
    unknown(other).for_each(|phase| *names.entry(&phase.name).or_default() += 1);
    let is_extra = |phase: &&Phase| match names.get_mut(&*phase.name) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    };
    unknown(ticket).filter(is_extra).collect()
}

fn ambiguous(name: &str) -> Error {
    Error::new(
        Code::InvalidPlanFile,
        format!(
            "several phases are named \"{}\", so it is unclear which one moved",
            one_line(name)
        ),
        hint!("end its heading with its commit, as {} writes it", Command::PlanExport),
    )
}
