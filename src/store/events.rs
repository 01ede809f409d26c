//! The queue of events that are not yet delivered to hooks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Store, to_json};
use crate::error::Result;
use crate::model::EventKind;

/// The same on every delivery of one event, so that a hook can detect a repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EventId(String);

impl EventId {
    pub fn random() -> Self {
        Self(format!("{:032x}", fastrand::u128(..)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The data that a hook receives, captured when the event happens.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Event<Kind = EventKind> {
    pub id: EventId,
    pub kind: Kind,
    pub variables: BTreeMap<String, String>,
    pub document: serde_json::Value,
}

impl<Kind> Event<Kind> {
    /// The slug of the ticket that it is about.
    pub fn ticket(&self) -> Option<&str> {
        self.document["ticket"]["slug"].as_str()
    }
}

/// An event in the queue.
#[derive(Debug)]
pub(crate) struct Queued {
    pub event: Event,
    /// The hooks that have received it.
    pub delivered: Vec<String>,
    /// The failure of its last delivery.
    pub failure: Option<String>,
}

impl Store {
    pub fn queue_event(&self, event: &Event) -> Result<()> {
        let sql = "INSERT INTO events (id, event, delivered) VALUES (?, ?, '[]')";
        self.execute(sql, (event.id.as_str(), to_json(event)?))
    }

    /// The queue, oldest first.
    pub fn events(&self) -> Result<Vec<Queued>> {
        self.query("SELECT event, delivered, failure FROM events ORDER BY seq", [], |c| {
            Ok(Queued { event: c.json()?, delivered: c.json()?, failure: c.plain()? })
        })
    }

    pub fn update_event(&self, queued: &Queued) -> Result<()> {
        let values = (to_json(&queued.delivered)?, &queued.failure, queued.event.id.as_str());
        self.execute("UPDATE events SET delivered = ?, failure = ? WHERE id = ?", values)
    }

    /// Claims a failed event for a retry. False if another process has claimed it.
    pub fn claim_event(&self, id: &EventId) -> Result<bool> {
        let sql = "UPDATE events SET failure = NULL WHERE id = ? AND failure IS NOT NULL";
        Ok(self.writable_db()?.execute(sql, [id.as_str()])? > 0)
    }

    pub fn remove_event(&self, id: &EventId) -> Result<()> {
        self.execute("DELETE FROM events WHERE id = ?", [id.as_str()])
    }
}
