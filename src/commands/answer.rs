//! `stack answer`: puts a person's words into the next prompt of a ticket's worker.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::conversation::{Conversation, Exchange};
use crate::engine::edit::require_no_worker;
use crate::engine::report::TicketSummary;
use crate::engine::run_state::{record_stopped_tickets, stopped_tickets};
use crate::error::Result;
use crate::model::text::required;

#[derive(Debug, Serialize)]
pub(crate) struct Answered {
    pub ticket: TicketSummary,
    #[serde(flatten)]
    pub exchange: Exchange,
}

pub(crate) fn answer(ws: &Workspace, selector: &str, text: &str) -> Result<Answered> {
    require_no_worker(ws, "answer for a person")?;
    let plan = ws.current_plan()?;
    let index = plan.find_ticket(selector)?;
    let id = plan.tickets[index].id;
    required("the answer", text)?;
    let question = Conversation::read(ws, id)?.question;
    let exchange = Exchange { question, answer: text.trim().to_owned() };
    if !ws.dry_run {
        Conversation::update(ws, id, |it| {
            it.question = None;
            it.answers.push(exchange.clone());
        })?;
        let stops = stopped_tickets(ws, &plan)?.into_iter().map(|(at, reason)| {
            (
                at,
                if at == index {
                    "its worker has your answer, and can go on".into()
                } else {
                    reason
                },
            )
        });
        record_stopped_tickets(ws, &plan, stops)?;
    }
    Ok(Answered { ticket: TicketSummary::of(&plan, index), exchange })
}
