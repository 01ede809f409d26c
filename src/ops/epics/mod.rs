//! A plan on the forge: an epic, with an issue for each ticket.
//!
//! The forge holds the truth, in each issue's marker. The record here only saves asking.

pub(crate) mod criteria;
mod follow;
mod labels;
pub(crate) mod marker;
mod pages;
mod publish;
mod requests;
mod run;
mod survey;

use std::collections::BTreeMap;

pub(crate) use labels::{Label, Labels};
pub(crate) use publish::{Epic, EpicOptions};
pub(crate) use requests::IntakeSettings;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::forge::issues::{Issue, IssueNumber, Tracker};
use crate::model::{Plan, Slug, TicketId};
use crate::store::Shelf;

/// Which issues a plan has. It is stored, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Record {
    /// The web address of the repository that has them.
    repository: String,
    epic: Option<IssueNumber>,
    verify: Option<IssueNumber>,
    tickets: BTreeMap<TicketId, IssueNumber>,
    /// The tickets whose merge has closed their issue. A person who reopens one has the last word.
    closed: Vec<TicketId>,
}

impl Workspace {
    pub(crate) fn tracker(&self) -> Result<Box<dyn Tracker + '_>> {
        Ok(self.forge()?.into_tracker())
    }

    fn epic_record(&self, plan: &Plan) -> Result<Option<Record>> {
        self.store.record(Shelf::Epics, &plan.id.to_string())
    }

    fn keep_epic_record(&self, plan: &Plan, record: &Record) -> Result<()> {
        match self.dry_run {
            true => Ok(()),
            false => self.store.set_record(Shelf::Epics, &plan.id.to_string(), record),
        }
    }

    /// The ticket's issue, if this clone knows of one.
    pub(super) fn issue_of(&self, plan: &Plan, index: usize) -> Result<Option<IssueNumber>> {
        let record = self.epic_record(plan)?;
        Ok(record.and_then(|record| record.tickets.get(&plan.tickets[index].id).copied()))
    }
}

/// The plan's name in every clone. Its slug is this clone's own.
fn common_name(plan: &Plan) -> &Slug {
    plan.shared.as_ref().map_or(&plan.slug, |shared| &shared.name)
}

fn require_issue(tracker: &dyn Tracker, number: IssueNumber) -> Result<Issue> {
    tracker.issue(number)?.ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format!("{} has no issue {number}", tracker.repository()),
            "check the number, and that the token can read issues",
        )
    })
}
