//! Merges two versions of a plan, item by item and field by field, given the one they came from.

mod fields;
mod moves;
mod order;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use order::{among, interleave};
use serde::Serialize;
use serde_json::{Value, json};

use super::document::PlanDoc;
use crate::model::{On, PhaseId, Slug, TicketId};

/// Whose value wins a clash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Ours,
    Theirs,
}

/// A field that both sides changed, differently.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Clash {
    /// `plan`, or a kind and its selector here, such as `phase auth/2`.
    pub item: String,
    pub field: &'static str,
    pub base: Value,
    pub ours: Value,
    pub theirs: Value,
}

/// One thing in each version. There is no base if the versions share no history.
#[derive(Clone, Copy)]
pub(super) struct ThreeWay<T> {
    pub base: Option<T>,
    pub ours: T,
    pub theirs: T,
}

/// What has commits, on either side, and so can never leave the plan.
#[derive(Default)]
pub(super) struct Work {
    pub tickets: HashSet<TicketId>,
    pub phases: HashSet<PhaseId>,
}

pub(super) struct MergedPlan {
    /// With the preferred side's value wherever there is a clash.
    pub plan: PlanDoc,
    pub clashes: Vec<Clash>,
    /// What had to be adjusted for the result to be a valid plan.
    pub notes: Vec<String>,
    /// The cycle behind a clash of dependencies.
    pub cycle: Option<String>,
}

struct Merge<'a> {
    side: Side,
    work: &'a Work,
    clashes: Vec<Clash>,
    notes: Vec<String>,
}

/// A ticket, phase or task.
trait Item: Clone + PartialEq {
    type Id: Copy + Eq + Hash;
    fn id(&self) -> Self::Id;
    fn label(&self) -> &str;
    fn is_started(&self, work: &Work) -> bool;
    fn dropped(&self) -> Self;
}

pub(super) fn merge(plans: ThreeWay<&PlanDoc>, slug: &Slug, side: Side, work: &Work) -> MergedPlan {
    let mut merge = Merge { side, work, clashes: Vec::new(), notes: Vec::new() };
    let moved = moves::follow_moves(plans, side);
    let plans = ThreeWay { base: moved.base.as_ref(), ours: &moved.ours, theirs: &moved.theirs };
    let mut plan = merge.plan(plans);
    let cycle = plan.check_order(slug).err();
    if cycle.is_some() {
        merge.break_cycle(&mut plan, plans);
    }
    let cycle = cycle.map(|cycle| format!("with both sides' edits, {cycle}"));
    MergedPlan { plan, clashes: merge.clashes, notes: merge.notes, cycle }
}

impl<T: PartialEq> ThreeWay<T> {
    fn map<U>(self, part: impl Fn(T) -> U) -> ThreeWay<U> {
        ThreeWay { base: self.base.map(&part), ours: part(self.ours), theirs: part(self.theirs) }
    }

    fn take(self, side: Side) -> T {
        if side == Side::Ours { self.ours } else { self.theirs }
    }

    /// The side to take, unless each has changed it in its own way.
    fn newer(&self) -> Option<Side> {
        if self.ours == self.theirs || self.base.as_ref() == Some(&self.theirs) {
            return Some(Side::Ours);
        }
        (self.base.as_ref() == Some(&self.ours)).then_some(Side::Theirs)
    }
}

impl Merge<'_> {
    /// `agreed` is the side to take without a clash, if any, when both have changed it.
    fn field<T: PartialEq + Serialize>(
        &mut self,
        (item, field): (&str, &'static str),
        values: ThreeWay<T>,
        agreed: Option<Side>,
    ) -> T {
        let side = values.newer().or(agreed).unwrap_or_else(|| {
            let shown =
                ThreeWay { base: values.base.as_ref(), ours: &values.ours, theirs: &values.theirs };
            self.clash(item, field, shown.map(|value| json!(value)))
        });
        values.take(side)
    }

    fn clash(&mut self, item: &str, field: &'static str, shown: ThreeWay<Value>) -> Side {
        let ThreeWay { base, ours, theirs } = shown;
        let base = base.unwrap_or_default();
        self.clashes.push(Clash { item: item.to_owned(), field, base, ours, theirs });
        self.side
    }

    /// Merges a list. `both` merges an item that both sides have, and is told its position here.
    fn list<T: Item>(
        &mut self,
        item: &str,
        lists: ThreeWay<&[T]>,
        mut both: impl FnMut(&mut Self, usize, ThreeWay<&T>) -> T,
    ) -> Vec<T> {
        let ids = |list: &[T]| list.iter().map(T::id).collect::<Vec<_>>();
        let (ours, theirs) = (ids(lists.ours), ids(lists.theirs));
        let shared = among(&ours, &theirs);
        let orders = lists.map(|list| among(&ids(list), &shared));
        let side = orders.newer().unwrap_or_else(|| {
            let words = |list: &[T]| json!(list.iter().map(T::label).collect::<Vec<_>>());
            self.clash(item, "order", lists.map(words))
        });
        let found = lists.map(|list| {
            list.iter().zip(1..).map(|(one, at)| (one.id(), (one, at))).collect::<HashMap<_, _>>()
        });
        let either = |id| found.ours.get(&id).or(found.theirs.get(&id)).map(|&(one, _)| one);
        let started = |id| either(id).is_some_and(|one| one.is_started(self.work));
        let mut merged = Vec::new();
        for id in interleave(&orders.take(side), &ours, &theirs, started) {
            let base = found.base.as_ref().and_then(|base| base.get(&id)).map(|&(one, _)| one);
            merged.extend(match found.ours.get(&id).zip(found.theirs.get(&id)) {
                Some((&(ours, at), &(theirs, _))) => {
                    Some(both(self, at, ThreeWay { base, ours, theirs }))
                }
                // Only an undo removes an item. It stays if the other side changed or started it.
                None => either(id).map(|only| {
                    let is_gone = base == Some(only) && !only.is_started(self.work);
                    if is_gone { only.dropped() } else { only.clone() }
                }),
            });
        }
        merged
    }

    /// Each side's edits are valid, and together they make a cycle. One side's links win.
    fn break_cycle(&mut self, plan: &mut PlanDoc, plans: ThreeWay<&PlanDoc>) {
        let links = |plan: &PlanDoc| {
            let slug = |id| plan.ticket(id).map(|ticket| ticket.slug.to_string());
            let lines = plan.tickets.iter().map(|ticket| {
                let after = ticket.depends_on.iter().flatten().filter_map(|&id| slug(id));
                let on = if let On::Ticket(id) = ticket.on { slug(id) } else { None };
                let words = after.map(|slug| format!(" after {slug}"));
                let words = words.chain(on.map(|slug| format!(" on {slug}")));
                format!("{}{}", ticket.slug, words.collect::<String>())
            });
            json!(lines.collect::<Vec<_>>())
        };
        let winner = plans.take(self.clash("plan", "dependencies", plans.map(links)));
        for ticket in &mut plan.tickets {
            if let Some(theirs) = winner.ticket(ticket.id) {
                (ticket.on, ticket.depends_on) = (theirs.on, theirs.depends_on.clone());
            }
        }
        let place = |id| winner.tickets.iter().position(|ticket| ticket.id == id);
        plan.tickets.sort_by_cached_key(|ticket| place(ticket.id).unwrap_or(usize::MAX));
    }
}
