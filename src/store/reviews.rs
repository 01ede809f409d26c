//! The last known state of each ticket's review. It comes from the forge, so undo keeps it.

use std::collections::HashMap;

use super::{Store, to_json};
use crate::error::Result;
use crate::model::{PlanId, ReviewRecord, TicketId};

pub(super) const REVIEWS: &str =
    "SELECT t.id, r.review FROM tickets t JOIN reviews r ON r.ticket_id = t.id WHERE t.plan_id = ?";

impl Store {
    pub fn reviews(&self, plan: PlanId) -> Result<HashMap<TicketId, ReviewRecord>> {
        let rows = self.query(REVIEWS, [plan.to_string()], |c| Ok((c.parsed()?, c.json()?)))?;
        Ok(rows.into_iter().collect())
    }

    pub fn set_review(&self, ticket: TicketId, review: Option<&ReviewRecord>) -> Result<()> {
        let id = ticket.to_string();
        match review {
            Some(review) => {
                self.execute("INSERT OR REPLACE INTO reviews VALUES (?, ?)", (id, to_json(review)?))
            }
            None => self.execute("DELETE FROM reviews WHERE ticket_id = ?", [id]),
        }
    }
}
