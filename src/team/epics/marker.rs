//! Hidden lines by which `stack` knows its own issues and comments: `<!-- stack:v1 {…} -->`.
//!
//! They stay on the forge permanently, so a new field needs a default.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::forge::issues::{Comment, Issue, IssueNumber, Permission, Tracker, User};
use crate::model::{Plan, PlanId, Slug, TicketId, TicketKind};
use crate::team::common_name;

const OPEN: &str = "<!-- stack:v1 ";

const CLOSE: &str = " -->";

/// What one of a plan's issues is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Marker {
    pub plan: PlanId,
    /// The plan's name, to tell somebody who lacks the plan.
    pub slug: Slug,
    pub key: Key,
    /// `None` in the epic itself.
    pub epic: Option<IssueNumber>,
    /// What its labels were last set for. Until that changes, they are left to people.
    pub labelled: Option<IssueKind>,
    /// Set in an epic that was somebody's issue first, and so keeps its title.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

impl Marker {
    pub fn new(plan: &Plan, key: Key, epic: Option<IssueNumber>) -> Self {
        let slug = common_name(plan).clone();
        Self { plan: plan.id, slug, key, epic, labelled: None, adopted: false }
    }

    pub fn adopted(plan: &Plan) -> Self {
        Self { adopted: true, ..Self::new(plan, Key::Epic, None) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Key {
    Epic,
    Ticket(TicketId),
    Verify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum IssueKind {
    /// Its ticket has left the plan.
    Dropped,
    #[serde(untagged)]
    Active(TicketKind),
}

/// The marker's line. No value in one can hold `-->` or a line break.
pub(crate) fn write(marker: &impl Serialize) -> String {
    format!("{OPEN}{}{CLOSE}", serde_json::to_string(marker).unwrap_or_default())
}

/// The issue's marker, if `wanted` and trusted. A quoted one does not begin its line.
pub(super) fn of_issue(
    tracker: &dyn Tracker,
    issue: &Issue,
    wanted: impl Fn(&Marker) -> bool,
) -> Result<Option<Marker>> {
    let marker = issue.body.lines().find_map(read).filter(wanted);
    let is_valid = marker.is_some() && is_trusted(tracker, &issue.author, Permission::Member)?;
    Ok(marker.filter(|_| is_valid))
}

/// The marker that opens the comment, if its author could have been running `stack`.
pub(crate) fn of_comment<T: DeserializeOwned>(
    tracker: &dyn Tracker,
    comment: &Comment,
) -> Result<Option<T>> {
    let marker = comment.body.lines().next().and_then(read);
    let is_valid = marker.is_some() && is_trusted(tracker, &comment.author, Permission::Writer)?;
    Ok(marker.filter(|_| is_valid))
}

/// Whether the comment is, or poses as, one of ours.
pub(crate) fn opens(comment: &Comment) -> bool {
    comment.body.starts_with(OPEN)
}

fn read<T: DeserializeOwned>(line: &str) -> Option<T> {
    serde_json::from_str(line.trim_end().strip_prefix(OPEN)?.strip_suffix(CLOSE)?).ok()
}

/// Anybody can type a marker, so it is trusted only from a user with `role`, or from ourselves.
fn is_trusted(tracker: &dyn Tracker, author: &User, role: Permission) -> Result<bool> {
    // A token may be allowed to identify its own user, and not to look up other people.
    let has_role = tracker.has_permission(author, role);
    Ok(has_role == Ok(true) || tracker.is_ours(author)? || has_role?)
}
