//! `stack plan publish`: shows the plan on the forge as an epic.

use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::records::issue_of;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::forge::issues::IssueNumber;
use crate::formats::forge_text;
use crate::model::Slug;
use crate::team::epics::{Epic, find_criteria, merged_tickets, publish_plan};
use crate::team::forge::{connect_forge, connect_tracker};
use crate::team::share::{Pulled, pull_if_shared, share_plan};

#[derive(Debug, Default)]
pub(crate) struct EpicOptions {
    /// An existing issue to make the epic.
    pub epic: Option<IssueNumber>,
    /// Where the acceptance criteria are.
    pub spec: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub(crate) struct EpicPublished {
    #[serde(flatten)]
    pub epic: Epic,
    /// What had to be pulled first.
    pub pulled: Vec<Pulled>,
    /// The tickets whose open review does not name their issue yet.
    pub unlinked_reviews: Vec<Slug>,
}

pub(crate) fn publish(ws: &Workspace, options: &EpicOptions) -> Result<EpicPublished> {
    require_no_worker(ws, "publish the plan")?;
    let (mut stack, tracker) = (ws.stack()?, connect_tracker(ws)?);
    let mut pulled = Vec::new();
    // Before any issue is written, so that the forge never shows what the remote's plan lacks,
    // and the next clone to publish has nothing to undo.
    if stack.plan.shared.is_some() {
        pulled = share_plan(ws)?;
        // A dry run has not stored what it pulled.
        stack = if ws.dry_run { pull_if_shared(ws)? } else { ws.stack()? };
    }
    let plan = &stack.plan;
    let criteria = find_criteria(ws, plan, options.spec.as_deref())?;
    let merged = merged_tickets(&stack);
    let name = plan.shared.as_ref().map(|shared| &shared.name);
    let epic = publish_plan(ws, &*tracker, plan, name, &merged, options.epic, criteria.as_deref())?;
    Ok(EpicPublished { epic, pulled, unlinked_reviews: unlinked_reviews(ws, &stack)? })
}

/// The tickets whose review was written before they had an issue.
fn unlinked_reviews(ws: &Workspace, stack: &Stack) -> Result<Vec<Slug>> {
    let (forge, mut unlinked) = (connect_forge(ws)?, Vec::new());
    for index in stack.plan.live_tickets() {
        let seen = stack.review_snapshot(index).filter(|seen| seen.state.is_open());
        let (Some(seen), Some(issue)) = (seen, issue_of(ws, &stack.plan, index)?) else {
            continue;
        };
        let (slug, closes) = (&stack.plan.tickets[index].slug, forge_text::closes(issue));
        match forge.review(seen.number) {
            Ok(review) if !review.state.is_open() => {}
            Ok(review) if review.body.lines().any(|line| line == closes) => {}
            Ok(_) => unlinked.push(slug.clone()),
            // The issues are published by now, so this is only a warning.
            Err(error) => ws.warn(format!("could not look at the review of {slug}: {error}")),
        }
    }
    Ok(unlinked)
}
