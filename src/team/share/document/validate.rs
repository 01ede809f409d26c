//! Whoever can push can write anything to a plan's ref, so a document is checked like any input.

use std::collections::HashSet;
use std::hash::Hash;

use super::{PlanDoc, TicketDoc};
use crate::error::{Code, Error, Result};
use crate::formats::scope::Scope;
use crate::model::text::required;
use crate::model::{Branch, On, Plan, Slug, TicketId, TicketStatus};

const MAX_ITEMS: usize = 100_000;

/// Room for a slug of the greatest length with a `-2` after it.
const SLUG_BYTES: usize = 110;

/// With `.lock`, each part of a branch's name must fit in a file's name.
const BRANCH_BYTES: usize = 250;

impl PlanDoc {
    /// Refuses what no stack would have written, and normalises names as if they were typed.
    pub fn validate(&mut self, slug: &Slug) -> Result<()> {
        if self.item_ids().count() > MAX_ITEMS {
            return invalid("it has more than the limit of 100,000 items");
        }
        distinct("id", self.item_ids())?;
        distinct("slug", self.tickets.iter().map(|ticket| &ticket.slug))?;
        self.intent = required("a plan's intent", &self.intent)?;
        self.branch.as_deref().map(Branch::from_override).transpose()?;
        let ids: HashSet<TicketId> = self.tickets.iter().map(|ticket| ticket.id).collect();
        self.tickets.iter_mut().try_for_each(|ticket| ticket.validate(&ids))?;
        self.check_branches()?;
        self.check_order(slug)
    }

    /// Refuses branches that could not all exist, or that would be the stack's own base.
    fn check_branches(&self) -> Result<()> {
        let live: Vec<&Branch> = self.tickets.iter().filter_map(TicketDoc::live).collect();
        if !live.is_empty() && self.base_branch.is_none() {
            return invalid("it has started tickets and no base branch");
        }
        distinct("branch", live.into_iter().chain(&self.base_branch))
    }

    /// Refuses tickets that depend on, or are based on, each other in a cycle.
    pub fn check_order(&self, slug: &Slug) -> Result<()> {
        self.over(&Plan::new(slug.clone(), String::new(), self.created_at)).check_order()
    }
}

impl TicketDoc {
    fn validate(&mut self, ids: &HashSet<TicketId>) -> Result<()> {
        let slug = &self.slug;
        if slug.len() > SLUG_BYTES {
            return invalid("a ticket's slug is too long");
        }
        let mut parts = self.branch.iter().flat_map(|branch| branch.split('/'));
        if parts.any(|part| part.len() > BRANCH_BYTES) {
            return invalid(format!("the name of ticket {slug}'s branch is too long"));
        }
        if self.is_unstarted() == self.branch.is_some()
            || (self.merged && self.status != TicketStatus::Completed)
        {
            return invalid(format!("the status of ticket {slug} does not fit its branch"));
        }
        let on = if let On::Ticket(id) = &self.on { Some(id) } else { None };
        if self.depends_on.iter().flatten().chain(on).any(|id| !ids.contains(id)) {
            return invalid(format!("ticket {slug} refers to a ticket that is not in the plan"));
        }
        Scope::new(&self.write_scope)?;
        self.name = required("a ticket's name", &self.name)?;
        for phase in &mut self.phases {
            phase.name = required("a phase's name", &phase.name)?;
            for task in &mut phase.tasks {
                task.text = required("a task's text", &task.text)?;
            }
        }
        Ok(())
    }
}

fn invalid(what: impl Into<String>) -> Result<()> {
    Err(Error::new(Code::InvalidPlanFile, what, "fix the plan"))
}

fn distinct<T: Hash + Eq + ToString>(what: &str, items: impl Iterator<Item = T>) -> Result<()> {
    let mut seen = HashSet::new();
    let twice = items.filter_map(|item| seen.replace(item)).next();
    twice.map_or(Ok(()), |item| invalid(format!("the {what} `{}` is used twice", item.to_string())))
}
