//! `stack plan publish`: makes the forge show the plan as an epic.
//!
//! It compares before it writes, so it can be killed anywhere and run again. Every issue exists
//! before any is linked, and all are linked before any is labelled: whoever watches for a label
//! never takes an issue that only looks unblocked.

use std::collections::HashMap;

use serde::Serialize;

use super::find::find_issues;
use super::labels::{Label, Labels};
use super::marker::{self, Key, Marker};
use super::publisher::Publisher;
use super::{Effect, pages, require_issue};
use crate::engine::Workspace;
use crate::engine::records::set_epic_record;
use crate::error::{Code, Error, Result};
use crate::forge::issues::{IssueNumber, Tracker};
use crate::formats::graph;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Plan, PlanStatus, Slug};

#[derive(Debug, Serialize)]
pub(crate) struct Epic {
    /// The name that `plan pull` takes. Null if the plan is not shared.
    pub shared_as: Option<Slug>,
    pub epic: EpicIssue,
    /// In the plan's order, with the verify issue last.
    pub issues: Vec<EpicIssue>,
}

#[derive(Debug, Serialize)]
pub(crate) struct EpicIssue {
    /// Null for the epic and the verify issue.
    pub ticket: Option<Slug>,
    pub title: String,
    /// Null, as is `url`, in a dry run that would open it.
    pub number: Option<IssueNumber>,
    pub url: Option<String>,
    pub result: Effect,
}

/// `merged` are the indices of the tickets whose issues are to be closed as done.
pub(crate) fn publish_plan(
    ws: &Workspace,
    tracker: &dyn Tracker,
    plan: &Plan,
    shared_as: Option<&Slug>,
    merged: &[usize],
    epic: Option<IssueNumber>,
    criteria: Option<&str>,
) -> Result<Epic> {
    require_publishable(plan)?;
    let labels = Labels::read(ws)?;
    let _lock = (!ws.dry_run).then(|| ws.store.lock("epics.lock")).transpose()?;
    let mut found = find_issues(ws, tracker, plan)?;
    match (epic, found.number(Key::Epic)) {
        (Some(asked), Some(has)) if asked != has => {
            let message = format!("the epic of plan {} is {has} already", plan.slug);
            return Err(Error::new(Code::InvalidInput, message, hint!("leave {} out", Flag::Epic)));
        }
        (Some(asked), None) => {
            let issue = require_issue(tracker, asked)?;
            if marker::of_issue(tracker, &issue, |_| true)?.is_some()
                || labels.is_on(&issue, Label::Epic)
            {
                let message = format!("issue {asked} belongs to another plan");
                let hint = "choose another issue, or change that plan and publish it again";
                return Err(Error::new(Code::InvalidInput, message, hint));
            }
            found.insert(issue, Marker::adopted(plan));
        }
        _ => {}
    }
    // The spec may be a file that only another clone has.
    let kept = found.issue(Key::Verify).and_then(|issue| pages::criteria_in(&issue.body));
    let criteria = criteria.or(kept.as_deref());
    if criteria.is_none() {
        let hint = hint!("{} names the file that has them", Flag::Spec.value("FILE"));
        ws.warn(hint!("found no `## Acceptance criteria` for the verify issue; {}", hint));
    }
    let results = HashMap::new();
    let mut run =
        Publisher { ws, tracker, plan, shared_as, labels, criteria, merged, found, results };
    run.warn_of_unknown_tickets();

    // Blockers first, so that each issue can name its own when it is opened.
    let ordered = graph::groups(plan).concat().into_iter();
    let ordered = ordered.map(|index| Key::Ticket(plan.tickets[index].id)).chain([Key::Verify]);
    let dropped =
        plan.tickets.iter().filter(|ticket| !ticket.is_in_plan()).map(|it| Key::Ticket(it.id));
    let live: Vec<Key> = ordered.collect();
    let all: Vec<Key> =
        dropped.filter(|&key| run.found.issue(key).is_some()).chain(live.clone()).collect();

    run.open(Key::Epic)?;
    live.iter().try_for_each(|&key| run.open(key))?;
    set_epic_record(ws, plan, &run.found.record)?;
    all.iter().try_for_each(|&key| run.describe(key))?;
    let is_nested = run.link_to_epic(&live)?;
    run.link_blockers(&live)?;
    all.iter().try_for_each(|&key| run.set_state(key))?;
    run.finish_epic(&live, is_nested)?;

    let report = |key: Key| {
        let issue = run.found.issue(key);
        EpicIssue {
            ticket: run.ticket(key).map(|index| plan.tickets[index].slug.clone()),
            title: issue.map_or_else(|| run.page(key, &[]).title, |issue| issue.title.clone()),
            number: issue.map(|issue| issue.number),
            url: issue.map(|issue| issue.url.clone()),
            result: run.results.get(&key).copied().unwrap_or(Effect::Unchanged),
        }
    };
    let issues = run.keys().filter(|key| all.contains(key)).map(report).collect();
    Ok(Epic { shared_as: shared_as.cloned(), epic: report(Key::Epic), issues })
}

fn require_publishable(plan: &Plan) -> Result<()> {
    if plan.status == PlanStatus::Abandoned {
        return plan.require_open();
    }
    if plan.tickets.iter().any(|ticket| ticket.is_in_plan()) {
        return Ok(());
    }
    let message = format!("plan {} has no tickets to publish", plan.slug);
    Err(Error::new(Code::NoTicket, message, hint!("add one: {}", Command::TicketAdd.arg("NAME"))))
}
