//! Finds the issues that a plan has on the forge.

use std::collections::HashMap;

use super::marker::{self, Key, Marker};
use crate::engine::Workspace;
use crate::engine::records::{EpicRecord, epic_record};
use crate::error::Result;
use crate::forge::issues::{Filter, Issue, IssueNumber, Tracker};
use crate::model::Plan;

/// How far this machine's clock may be ahead of the forge's.
const CLOCK_SLACK: i64 = 2 * 24 * 3600;

/// A plan's issues.
pub(super) struct Issues {
    pub issues: HashMap<Key, (Issue, Marker)>,
    pub record: EpicRecord,
}

impl Issues {
    pub fn insert(&mut self, issue: Issue, marker: Marker) {
        match marker.key {
            Key::Epic => self.record.epic = Some(issue.number),
            Key::Ticket(id) => _ = self.record.tickets.insert(id, issue.number),
            Key::Verify => self.record.verify = Some(issue.number),
        }
        self.record.epic = self.record.epic.or(marker.epic);
        self.issues.insert(marker.key, (issue, marker));
    }

    pub fn issue(&self, key: Key) -> Option<&Issue> {
        self.issues.get(&key).map(|(issue, _)| issue)
    }

    pub fn number(&self, key: Key) -> Option<IssueNumber> {
        self.issue(key).map(|issue| issue.number)
    }
}

/// Those that this clone has recorded, then those with the plan's marker. Of two with one key,
/// the older is used. A search is not used, since its index lags.
pub(super) fn find_issues(ws: &Workspace, tracker: &dyn Tracker, plan: &Plan) -> Result<Issues> {
    let repository = tracker.repository();
    let known = epic_record(ws, plan)?.filter(|record| record.repository == repository);
    let known = known.unwrap_or_default();
    let since = jiff::Timestamp::from_second(plan.created_at.unix_seconds() - CLOCK_SLACK);
    let since = since.unwrap_or_default().to_string().parse()?;
    let listed = tracker.issues(Filter::ChangedSince(since))?;

    let record = EpicRecord { repository, closed: known.closed, ..EpicRecord::default() };
    let mut found = Issues { issues: HashMap::new(), record };
    let is_ours = |marker: &Marker| marker.plan == plan.id;
    let fetch = |number: IssueNumber| match listed.iter().find(|issue| issue.number == number) {
        Some(issue) => Ok(Some(issue.clone())),
        None => tracker.issue(number),
    };
    let recorded = known.tickets.iter().map(|(&id, &number)| (Key::Ticket(id), number));
    for (key, number) in recorded.chain(known.verify.map(|number| (Key::Verify, number))) {
        if let Some(issue) = fetch(number)? {
            let marker = marker::of_issue(tracker, &issue, |it| is_ours(it) && it.key == key)?;
            // Somebody may have deleted it.
            found.insert(issue, marker.unwrap_or_else(|| Marker::new(plan, key, known.epic)));
        }
    }
    for issue in &listed {
        let is_new = |marker: &Marker| is_ours(marker) && !found.issues.contains_key(&marker.key);
        if let Some(marker) = marker::of_issue(tracker, issue, is_new)? {
            found.insert(issue.clone(), marker);
        }
    }
    // The epic may be a non-member's issue, whose marker is not trusted.
    if found.issue(Key::Epic).is_none()
        && let Some(epic) = known.epic.or(found.record.epic).map(fetch).transpose()?.flatten()
    {
        found.insert(epic, Marker::adopted(plan));
    }
    Ok(found)
}
