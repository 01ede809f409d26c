//! What `stack address` has done with each item, so that it can be killed and run again.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::engine::Workspace;
use crate::error::Result;
use crate::model::feedback::{Feedback, FeedbackId};
use crate::model::{CommitId, PlanId};
use crate::store::RecordKind;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The remark that the worker was last called for.
    pub remark: String,
    /// How many remarks of this item it has been called for.
    pub rounds: u32,
    pub work: Work,
    /// What it said.
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    /// A commit that has its change, which has passed the checks but is not in the stack yet.
    Proposed(CommitId),
    /// The change of this commit was added to the stack.
    Applied(CommitId),
    /// It changed nothing, and the ticket has changes that the failed check has not seen.
    AwaitsPush,
    /// It changed nothing, and a person must read its words.
    Held,
}

type All = HashMap<FeedbackId, Progress>;

fn read(ws: &Workspace, plan: PlanId) -> Result<All> {
    Ok(ws.store.record(RecordKind::Addressed, &plan.to_string())?.unwrap_or_default())
}

impl Progress {
    pub fn of(ws: &Workspace, plan: PlanId, item: &Feedback) -> Result<Option<Self>> {
        Ok(read(ws, plan)?.remove(&item.id))
    }

    pub fn write(&self, ws: &Workspace, plan: PlanId, item: &Feedback) -> Result<()> {
        let mut all = read(ws, plan)?;
        all.insert(item.id.clone(), self.clone());
        ws.store.set_record(RecordKind::Addressed, &plan.to_string(), &all)
    }

    /// Whether it is about what the item asks now.
    pub fn is_current(&self, item: &Feedback) -> bool {
        item.trusted_request().is_some_and(|it| it.id == self.remark)
    }
}

/// The worker's answer to the item, if that waits for a person.
pub(crate) fn held_answer(ws: &Workspace, plan: PlanId, item: &Feedback) -> Result<Option<String>> {
    Ok(Progress::of(ws, plan, item)?
        .filter(|it| it.is_current(item) && it.work == Work::Held)
        .map(|it| it.words))
}
