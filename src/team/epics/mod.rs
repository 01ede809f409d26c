//! A plan on the forge: an epic, with an issue for each ticket.
//!
//! Each issue's marker on the forge is the source of truth. The local record is only a cache.

pub(crate) mod criteria;
mod find;
mod follow;
mod labels;
pub(crate) mod marker;
mod pages;
mod publish;
mod publisher;

pub(crate) use criteria::find_criteria;
pub(crate) use follow::{
    close_merged_issues, find_shared_issues, merged_tickets, open_epic, ticket_selector,
};
pub(crate) use labels::{Label, Labels};
pub(crate) use publish::{Epic, publish_plan};
use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::forge::issues::{Issue, IssueNumber, Tracker};

fn require_issue(tracker: &dyn Tracker, number: IssueNumber) -> Result<Issue> {
    tracker.issue(number)?.ok_or_else(|| {
        let message = format!("{} has no issue {number}", tracker.repository());
        Error::new(Code::NotFound, message, "check the number, and that the token can read issues")
    })
}

/// What publishing did to an issue. If several apply, the last in this list is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    Unchanged,
    Updated,
    Opened,
    Reopened,
    Closed,
}
