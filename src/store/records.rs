//! Records of drafts, epics, shared plans and runs. They describe state outside the plan, so undo
//! does not change them. They are JSON, so a new field needs a default.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, to_json};
use crate::error::Result;

/// The kind of a record. Each kind has one type.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum RecordKind {
    Drafts,
    Epics,
    Claims,
    /// By plan: the feedback that was last fetched.
    Feedback,
    /// By plan: what `address` did with each item of it.
    Addressed,
    /// By plan: each ticket's earlier pushed versions.
    Versions,
    Landings,
    /// By plan: the pushed and the local tip of each ticket that needs no push, though they differ.
    LeftUnpushed,
    /// By plan: the reviews that were last registered as one of GitHub's stacks.
    NativeStacks,
    Runs,
    /// By ticket: what its worker and a person have said, and what its agents have used.
    Conversations,
    /// The resolution that an agent last proposed for a person's conflict.
    Proposal,
    /// By plan: the files that it was imported from, and how.
    Origins,
    Stops,
    /// Where HEAD was at the last `plan use`.
    Choice,
    /// The tip of a local trunk that a sync kept the stack off, because the remote lacks it.
    UnpushedTrunk,
    /// The id and valid length of the copy of the plans.
    Copy,
}

impl Store {
    pub fn record<T: DeserializeOwned>(&self, kind: RecordKind, key: &str) -> Result<Option<T>> {
        let sql = "SELECT record FROM records WHERE shelf = ? AND key = ?";
        Ok(self.query(sql, (kind.to_string(), key), |c| c.json())?.pop())
    }

    /// All records of one kind, ordered by key.
    pub fn records<T: DeserializeOwned>(&self, kind: RecordKind) -> Result<Vec<T>> {
        let sql = "SELECT record FROM records WHERE shelf = ? ORDER BY key";
        self.query(sql, [kind.to_string()], |c| c.json())
    }

    pub fn set_record(&self, kind: RecordKind, key: &str, record: &impl Serialize) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO records VALUES (?, ?, ?)";
        self.execute(sql, (kind.to_string(), key, to_json(record)?))
    }
}
