//! A stack's feedback: fetching it, and keeping it to be read offline.

mod origin;
pub(crate) mod progress;
mod view;

pub(crate) use origin::written_by;
use serde::{Deserialize, Serialize};
pub(crate) use view::FeedbackView;

use super::forge::connect_forge;
use super::reviews::edit_snapshot;
use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::forge::feedback::{Discussions, Source};
use crate::model::Time;
use crate::model::feedback::{Feedback, FeedbackKind};
use crate::store::RecordKind;

/// How many lines of the end of a log are kept.
const LOG_LINES: usize = 60;

/// What was last fetched, for the bottom review first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredFeedback {
    pub items: Vec<Feedback>,
    pub at: Option<Time>,
}

pub(crate) fn connect_discussions(ws: &Workspace) -> Result<Discussions<'_>> {
    Ok(connect_forge(ws)?.into_discussions())
}

/// The ticket's review, if that is open.
pub(crate) fn source_of(stack: &Stack, index: usize) -> Option<Source> {
    let seen = stack.review_snapshot(index).filter(|seen| seen.state.is_open())?;
    Some(Source { ticket: stack.plan.tickets[index].id, review: seen.number, head: seen.head_sha })
}

/// Only what is on the reviews that are still open.
pub(crate) fn stored_feedback(ws: &Workspace, stack: &Stack) -> Result<StoredFeedback> {
    let stored = ws.store.record(RecordKind::Feedback, &stack.plan.id.to_string())?;
    let mut stored: StoredFeedback = stored.unwrap_or_default();
    let open: Vec<_> =
        stack.plan.live_tickets().filter_map(|index| source_of(stack, index)).collect();
    stored.items.retain(|item| open.iter().any(|it| it.review == item.review));
    Ok(stored)
}

/// Fetches the feedback on the reviews as they were last read. Logs take a request each, so they
/// are read only `with_logs`, and only once.
pub(crate) fn fetch_feedback(
    ws: &Workspace,
    forge: &Discussions,
    stack: &mut Stack,
    with_logs: bool,
) -> Result<StoredFeedback> {
    let order = stack.plan.stack_order();
    let sources: Vec<_> = order.iter().filter_map(|&index| source_of(stack, index)).collect();
    let mut items = forge.read(&sources, &ws.repo.config()?.all("stack.trustedBot"))?;
    let before = stored_feedback(ws, stack)?.items;
    for item in &mut items {
        let known = before.iter().find(|it| it.id == item.id);
        let is_same_job = |it: &&Feedback| {
            it.job
                .as_ref()
                .zip(item.job.as_ref())
                .is_some_and(|(a, b)| a.has_log && a.log_url == b.log_url)
        };
        match known {
            Some(known) if item.kind == FeedbackKind::Thread && known.origin.commit.is_some() => {
                (item.origin, item.place) = (known.origin, known.place.clone());
            }
            Some(known) if is_same_job(&known) => item.clone_from(known),
            _ => {
                if with_logs {
                    add_log(forge, item);
                }
                origin::find(ws, stack, item)?;
            }
        }
    }
    for index in order {
        let is_counted = |it: &&Feedback| {
            it.ticket == stack.plan.tickets[index].id
                && it.kind != FeedbackKind::Check
                && it.is_open()
        };
        let count = items.iter().filter(is_counted).count();
        if stack.review_snapshot(index).is_some_and(|seen| seen.open_feedback != count) {
            edit_snapshot(ws, stack, index, |seen| seen.open_feedback = count)?;
        }
    }
    let stored = StoredFeedback { items, at: Some(Time::now()) };
    if !ws.dry_run {
        ws.store.set_record(RecordKind::Feedback, &stack.plan.id.to_string(), &stored)?;
    }
    Ok(stored)
}

fn add_log(forge: &Discussions, item: &mut Feedback) {
    let (Some(job), Some(remark)) = (&mut item.job, item.remarks.first_mut()) else { return };
    let Some(log) = forge.log(job) else { return };
    let log = console::strip_ansi_codes(&log);
    // A progress bar redraws its line.
    let lines = Vec::from_iter(log.trim_end().lines().filter_map(|line| line.rsplit('\r').next()));
    let end = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n");
    (remark.text, job.has_log) = (format!("{}\n{end}", remark.text).trim().to_owned(), true);
}
