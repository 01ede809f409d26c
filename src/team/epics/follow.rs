//! Work on a published plan: starting a ticket by its issue, and closing the issue at its merge.

use std::cell::LazyCell;

use super::find::find_issues;
use super::labels::{Label, Labels};
use super::marker::{self, Key, Marker};
use super::{pages, require_issue};
use crate::engine::Workspace;
use crate::engine::records::{EpicRecord, epic_record, issue_of, set_epic_record};
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::issues::{Change, IssueNumber, Tracker};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::{Plan, ReviewState, TicketId};
use crate::team::forge::connect_tracker;

/// Turns `#N` into the slug of that issue's ticket, and makes its plan the one that the command
/// is about. Any other selector is returned as it is.
pub(crate) fn ticket_selector(ws: &Workspace, selector: Option<&str>) -> Result<Option<String>> {
    let Some(number) = selector.filter(|selector| selector.starts_with('#')) else {
        return Ok(selector.map(str::to_owned));
    };
    let number: IssueNumber = number.parse()?;
    let tracker = connect_tracker(ws)?;
    let issue = require_issue(&*tracker, number)?;
    let not_found = |what: &str, hint: Hint| {
        Err(Error::new(Code::NotFound, format!("issue {number} {what}"), hint))
    };
    let Some(marker) = marker::of_issue(&*tracker, &issue, |_| true)? else {
        let hint = hint!("{} opens an issue for each ticket", Command::PlanPublish);
        return not_found("is not from a plan", hint);
    };
    let Key::Ticket(id) = marker.key else {
        let what = match marker.key {
            Key::Epic => "is an epic, and has no ticket",
            _ => "is a person's check of the finished work, and has no ticket",
        };
        return not_found(what, hint!("start one of the epic's other issues"));
    };
    let plan = use_plan_of(ws, number, &marker, |plan| plan.index_of(id).is_some())?;
    let index = plan.require_ticket(id)?;
    if !issue.is_open {
        ws.warn(format!("issue {number} is closed"));
    }
    if issue_of(ws, &plan, index)? != Some(number) {
        learn_issues(ws, &*tracker, &plan)?;
    }
    Ok(Some(plan.tickets[index].slug.to_string()))
}

/// Makes the plan of epic `number` the one that the command is about. Returns its tickets whose
/// issue is not for an agent, each with the reason.
pub(crate) fn open_epic(ws: &Workspace, number: IssueNumber) -> Result<Vec<(TicketId, String)>> {
    let (tracker, labels) = (connect_tracker(ws)?, Labels::read(ws)?);
    let issue = require_issue(&*tracker, number)?;
    let Some(marker) = marker::of_issue(&*tracker, &issue, |it| it.key == Key::Epic)? else {
        let hint = hint!("{} opens a plan's epic", Command::PlanPublish);
        return Err(Error::new(Code::NotFound, format!("issue {number} is not an epic"), hint));
    };
    let plan = use_plan_of(ws, number, &marker, |_| true)?;
    let found = find_issues(ws, &*tracker, &plan)?;
    set_epic_record(ws, &plan, &found.record)?;
    let left_out = plan.tickets.iter().filter_map(|ticket| {
        let reason = match found.issue(Key::Ticket(ticket.id)) {
            None => "it has no issue".into(),
            Some(issue) if !issue.is_open => format!("issue {} is closed", issue.number),
            Some(issue)
                if !labels.is_on(issue, Label::Eligible)
                    || labels.is_on(issue, Label::NeedsHuman) =>
            {
                format!("issue {} is not labelled as eligible", issue.number)
            }
            Some(_) => return None,
        };
        Some((ticket.id, reason))
    });
    Ok(left_out.collect())
}

/// The plan that an issue's marker names, if this clone has it and it `has_item`.
fn use_plan_of(
    ws: &Workspace,
    number: IssueNumber,
    marker: &Marker,
    has_item: impl Fn(&Plan) -> bool,
) -> Result<Plan> {
    let (what, hint) = match ws.store.plan(marker.plan)?.filter(has_item) {
        None => (
            format!("{}, and this clone lacks it", marker.slug),
            hint!("{} fetches it", Command::PlanPull.arg(&marker.slug)),
        ),
        Some(plan) if ws.is_plan_named() && ws.plan_id()? != plan.id => {
            (plan.slug.to_string(), hint!("leave {} out", Flag::Plan))
        }
        Some(plan) => {
            ws.current_plan.set(Some(plan.id));
            return Ok(plan);
        }
    };
    Err(Error::new(Code::NotFound, format!("issue {number} belongs to plan {what}"), hint))
}

fn learn_issues(ws: &Workspace, tracker: &dyn Tracker, plan: &Plan) -> Result<()> {
    set_epic_record(ws, plan, &find_issues(ws, tracker, plan)?.record)
}

/// Looks for the issues of a shared plan, which another clone may have published. If that fails,
/// reviews are published without them.
pub(crate) fn find_shared_issues(ws: &Workspace, plan: &Plan) -> Result<()> {
    if plan.shared.is_none() {
        return Ok(());
    }
    let known = epic_record(ws, plan)?.unwrap_or_default().tickets;
    if plan.live_tickets().any(|index| !known.contains_key(&plan.tickets[index].id))
        && let Err(error) =
            connect_tracker(ws).and_then(|tracker| learn_issues(ws, &*tracker, plan))
    {
        ws.warn(format!("could not look for the plan's issues: {error}"));
    }
    Ok(())
}

/// Closes the issues of merged tickets, which a forge does only for a merge into its default
/// branch. A failure is a warning, and the next call tries again.
pub(crate) fn close_merged_issues(ws: &Workspace, plan: &Plan) -> Result<()> {
    let Some(mut record) = epic_record(ws, plan)?.filter(|_| !ws.dry_run) else {
        return Ok(());
    };
    let stack = ws.survey(plan.id)?;
    // Connecting starts git, and may start `gh` or `glab`.
    let tracker = LazyCell::new(|| connect_tracker(ws));
    for id in merged_tickets(&stack).into_iter().map(|index| stack.plan.tickets[index].id) {
        let Some(&number) = record.tickets.get(&id).filter(|_| !record.closed.contains(&id)) else {
            continue;
        };
        let tracker = tracker.as_deref().map_err(Error::clone);
        if let Err(error) = tracker.and_then(|tracker| close(tracker, &record, number)) {
            let retry = hint!("{} will try again: {}", Command::Sync, error);
            ws.warn(hint!("issue {number} was not closed, and {}", retry));
            break;
        }
        record.closed.push(id);
        set_epic_record(ws, plan, &record)?;
    }
    Ok(())
}

/// The tickets that are in trunk, or whose review has been merged into any branch.
pub(crate) fn merged_tickets(stack: &Stack) -> Vec<usize> {
    let is_merged = |&index: &usize| {
        stack.plan.tickets[index].merged
            || stack.review_snapshot(index).is_some_and(|seen| seen.state == ReviewState::Merged)
    };
    (0..stack.plan.tickets.len()).filter(is_merged).collect()
}

/// Closes the issue, and ticks it in the epic's task list.
fn close(tracker: &dyn Tracker, record: &EpicRecord, number: IssueNumber) -> Result<()> {
    // The remote may have been pointed at another repository, whose numbers mean other issues.
    if tracker.repository() != record.repository {
        let message = format!("the plan was published on {}", record.repository);
        let hint = hint!("{} finds or opens its issues here", Command::PlanPublish);
        return Err(Error::new(Code::NoForge, message, hint));
    }
    if let Some(issue) = tracker.issue(number)?.filter(|issue| issue.is_open) {
        tracker.change(&issue, Change::Close { is_done: true })?;
    }
    let Some(epic) = record.epic.map(|epic| tracker.issue(epic)).transpose()?.flatten() else {
        return Ok(());
    };
    let body = epic.body.replace(&pages::entry(number, true), &pages::entry(number, false));
    if body != epic.body {
        tracker.change(&epic, Change::Text { title: &epic.title, body: &body })?;
    }
    Ok(())
}
