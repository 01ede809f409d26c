//! The shape of the stack: each ticket's parent and children.

use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::graph::dependencies_first;
use crate::model::{Branch, Move, On, Plan, Ticket, TicketStatus, TrackedBranch};

impl Plan {
    /// The ticket whose branch this one is based on; `None` for trunk.
    pub(crate) fn parent(&self, index: usize) -> Option<usize> {
        self.parent_among(index, |ticket| ticket.live().is_some())
    }

    /// What [`Self::parent`] will be once every pending ticket has been started.
    pub(crate) fn planned_parent(&self, index: usize) -> Option<usize> {
        self.parent_among(index, |ticket| ticket.is_in_plan() && !ticket.merged)
    }

    fn parent_among(&self, index: usize, present: impl Fn(&Ticket) -> bool) -> Option<usize> {
        let mut at = index;
        // Bounded, because an edit is only checked for cycles after it is made.
        for _ in 0..self.tickets.len() {
            match self.tickets[at].on {
                On::Trunk => return None,
                On::Previous => {
                    return (0..at)
                        .rfind(|&earlier| earlier != index && present(&self.tickets[earlier]));
                }
                On::Ticket(id) => at = self.index_of(id)?,
            }
            if present(&self.tickets[at]) {
                return Some(at);
            }
        }
        None
    }

    /// The branch that this ticket's review should target, once the plan has a base.
    pub(crate) fn target_branch(&self, index: usize) -> Option<&Branch> {
        self.parent(index)
            .and_then(|parent| self.tickets[parent].remote_branch())
            .or(self.base_branch.as_ref())
    }

    /// The live branch of a ticket, or why it has none.
    pub(crate) fn require_live(&self, index: usize) -> Result<&TrackedBranch> {
        let ticket = &self.tickets[index];
        ticket.live().ok_or_else(|| match ticket.merged {
            true => self.already_merged(index),
            false => self.transition_error(index, Move::Submit),
        })
    }

    pub(crate) fn require_unfrozen(&self, index: usize) -> Result<()> {
        if !self.tickets[index].frozen {
            return Ok(());
        }
        let unfreeze = Command::TicketUnfreeze.arg(index + 1);
        Err(Error::new(
            Code::InvalidTransition,
            format!("{} is frozen", self.label(index)),
            hint!("{} builds on it; {} lets you change and push it", Command::Create, unfreeze),
        ))
    }

    /// The name that a live ticket's branch has on the remote.
    pub(crate) fn require_remote_branch(&self, index: usize) -> Result<&Branch> {
        let local = &self.require_live(index)?.branch;
        Ok(self.tickets[index].pushed_as.as_ref().unwrap_or(local))
    }

    /// The ticket and the tickets below it, bottom first.
    pub(crate) fn downstack(&self, index: usize) -> Vec<usize> {
        let below = std::iter::successors(Some(index), |&at| self.parent(at));
        let mut chain: Vec<usize> = below.take(self.tickets.len()).collect();
        chain.reverse();
        chain
    }

    /// The live tickets whose parent is this one, or trunk for `None`.
    pub(crate) fn children(&self, parent: Option<usize>) -> Vec<usize> {
        self.live_tickets().filter(|&index| self.parent(index) == parent).collect()
    }

    pub(crate) fn live_tickets(&self) -> impl Iterator<Item = usize> {
        (0..self.tickets.len()).filter(|&index| self.tickets[index].live().is_some())
    }

    /// Every live ticket, each after its parent and otherwise in plan order.
    pub(crate) fn stack_order(&self) -> Vec<usize> {
        let is_live = |at: usize| self.tickets[at].live().is_some();
        let edges = self.edges(|at| is_live(at).then(|| self.parent(at)).flatten());
        dependencies_first(&edges, |_| {}).into_iter().filter(|&at| is_live(at)).collect()
    }

    /// The branch that a ticket has, or will get unless that name is taken.
    pub(crate) fn planned_branch(&self, index: usize, prefix: &str) -> Result<Branch> {
        let ticket = &self.tickets[index];
        if let Some(branch) = ticket.branch() {
            return Ok(branch.clone());
        }
        if self.implicit && self.branch.is_none() {
            return Branch::derive(prefix, &ticket.slug, None, &ticket.slug, false);
        }
        let kept = self.tickets.iter().filter(|ticket| ticket.status != TicketStatus::Dropped);
        let only = kept.take(2).count() == 1;
        Branch::derive(prefix, &self.slug, self.branch.as_ref(), &ticket.slug, only)
    }

    /// Refuses parents that form a cycle, now or once all tickets are started.
    pub(crate) fn check_parents(&self) -> Result<()> {
        // Trunk and the previous ticket are always further down.
        if !self.tickets.iter().any(|ticket| matches!(ticket.on, On::Ticket(_))) {
            return Ok(());
        }
        for parent in [Self::parent, Self::planned_parent] {
            if let Some(cycle) = self.find_cycle(|at| parent(self, at)) {
                let edit = Command::TicketEdit.arg("TICKET").option(Flag::On, "trunk");
                return Err(Error::new(
                    Code::Cycle,
                    format!("these tickets would be stacked on each other in a cycle: {cycle}"),
                    hint!("move one of them first: {}", edit),
                ));
            }
        }
        Ok(())
    }

    /// The graph in which each ticket points to its `targets`. Dropped and abandoned ones have none.
    pub(crate) fn edges<I: IntoIterator<Item = usize>>(
        &self,
        targets: impl Fn(usize) -> I,
    ) -> Vec<Vec<usize>> {
        let of = |at: usize| self.tickets[at].is_in_plan().then(|| Vec::from_iter(targets(at)));
        (0..self.tickets.len()).map(|at| of(at).unwrap_or_default()).collect()
    }

    /// The first cycle in that graph, as `a → b → a`.
    pub(super) fn find_cycle<I: IntoIterator<Item = usize>>(
        &self,
        targets: impl Fn(usize) -> I,
    ) -> Option<String> {
        let mut first = None;
        dependencies_first(&self.edges(targets), |cycle| {
            first.get_or_insert_with(|| self.cycle_label(cycle));
        });
        first
    }
}
