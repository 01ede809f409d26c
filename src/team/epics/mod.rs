//! A plan on the forge: an epic, with an issue for each ticket.
//!
//! The forge holds the truth, in each issue's marker. The record here only saves asking.

pub(crate) mod criteria;
mod follow;
mod labels;
pub(crate) mod marker;
mod pages;
mod publish;
mod run;
mod survey;

pub(crate) use criteria::find_criteria;
pub(crate) use follow::{
    close_merged_issues, learn_shared_issues, merged_tickets, ticket_selector,
};
pub(crate) use labels::{Label, Labels};
pub(crate) use publish::{Epic, publish_plan};
use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::forge::issues::{Issue, IssueNumber, Tracker};
use crate::model::{Plan, Slug};

/// The plan's name in every clone. Its slug is this clone's own.
pub(crate) fn common_name(plan: &Plan) -> &Slug {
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

/// What publishing did to an issue. Of several, the last here is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    Unchanged,
    Updated,
    Opened,
    Reopened,
    Closed,
}
