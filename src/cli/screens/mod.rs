//! Typed outcomes, put into words.

pub(super) mod conflict;
pub(super) mod outline;
pub(super) mod report;
pub(super) mod run;
pub(super) mod stack;

use console::style;

use super::style::{clipped, safe};
use crate::engine::report::TicketSummary;
use crate::engine::view::PlanView;

/// `2 Middleware`.
pub(super) fn ticket(position: usize, name: &str) -> String {
    format!("{position} {}", safe(name))
}

fn mention(mention: &TicketSummary) -> String {
    ticket(mention.position, &mention.name)
}

/// `rate-limit · Limit requests per API key`.
fn heading(plan: &PlanView) -> String {
    let status = if plan.status == crate::model::PlanStatus::InProgress {
        String::new()
    } else {
        format!(" ({})", plan.status)
    };
    format!("{}{status} · {}", style(&plan.slug).bold(), clipped(&plan.intent, 160))
}
