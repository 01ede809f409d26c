//! `stack address`: gives each item of feedback to a worker, and puts its change in the right phase.
//!
//! What is done is read from git and from the forge, so it can be killed and run again.

mod answer;
mod item;
mod prompt;
mod watch;
mod worker;

use std::time::Duration;

use serde::Serialize;

use super::call::agent_command;
use super::limits::Limits;
use crate::commands::feedback::{is_for, refresh};
use crate::commands::land::Landed;
use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::rewrite::Outcome;
use crate::engine::run_state::require_no_run;
use crate::error::{Code, Error, Result};
use crate::forge::TOKEN_VARIABLES;
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::text::count;
use crate::model::{Branch, TicketId};
use crate::team::feedback::FeedbackView;

#[derive(Debug, Default)]
pub(crate) struct AddressOptions {
    pub ticket: Option<String>,
    pub worker: Option<String>,
    pub timeout: Option<Duration>,
    pub submit: bool,
    pub watch: bool,
    pub land: bool,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Addressed {
    pub items: Vec<AddressedItem>,
    pub pushed: Vec<Branch>,
    /// Whether a watch ended with every review approved and green.
    pub approved: bool,
    pub landed: Option<Landed>,
}

#[derive(Debug, Serialize)]
pub(crate) struct AddressedItem {
    #[serde(flatten)]
    pub feedback: FeedbackView,
    pub result: ItemResult,
    /// What the worker said, or why it was not called or failed.
    pub reason: String,
    pub replied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ItemResult {
    /// A dry run would give it to the worker.
    Planned,
    Changed,
    /// The check has not run on the ticket's latest changes.
    AwaitsPush,
    /// The worker disagrees, asks, or changed nothing.
    Held,
    /// Only a person may act on it.
    Skipped,
    /// It has had all its rounds.
    GaveUp,
    Failed,
}

/// What all items of one `stack address` share.
struct Session<'a> {
    ws: &'a Workspace,
    options: &'a AddressOptions,
    ticket: Option<TicketId>,
    worker: String,
    limits: Limits,
}

impl Addressed {
    /// The error to end with, if an item needs a person.
    pub fn failure(&self) -> Option<Error> {
        let with = |result| Vec::from_iter(self.items.iter().filter(move |it| it.result == result));
        let (failed, held) = (with(ItemResult::Failed), with(ItemResult::Held));
        if !failed.is_empty() {
            let message = format!("the worker failed on {}", count(failed.len(), "item"));
            let hint = hint!("fix that with {}, or run {} again", Command::Amend, Command::Address);
            return Some(Error::new(Code::WorkerFailed, message, hint));
        }
        let hint: Hint = match held.iter().find(|it| it.feedback.draft.is_some()) {
            Some(it) => hint!(
                "{} posts the worker's answer, or your own text after the id",
                Command::FeedbackReply.arg(&it.feedback.id)
            ),
            None => hint!("read it with {}, and fix it with {}", Command::Feedback, Command::Amend),
        };
        let waiting = held.len() + with(ItemResult::GaveUp).len();
        (waiting > 0).then(|| {
            Error::new(
                Code::Waiting,
                format!("a person must look at {}", count(waiting, "item")),
                hint,
            )
        })
    }

    /// Adds a later round's items, in place of their earlier results.
    fn add(&mut self, round: Self) {
        self.items.retain(|old| round.items.iter().all(|new| new.feedback.id != old.feedback.id));
        self.items.extend(round.items);
        self.pushed.retain(|branch| !round.pushed.contains(branch));
        self.pushed.extend(round.pushed);
    }
}

pub(crate) fn address(ws: &Workspace, options: &AddressOptions) -> Result<Outcome<Addressed>> {
    require_no_worker(ws, "address feedback")?;
    let plan = ws.current_plan()?;
    ws.require_can_rewrite()?;
    require_no_run(ws)?;
    // The checks run what the worker wrote, so they get no token either.
    ws.repo.also_hidden.set(&TOKEN_VARIABLES);
    let ticket = options.ticket.as_deref().map(|it| plan.find_ticket(it)).transpose()?;
    let session = Session {
        ws,
        options,
        ticket: ticket.map(|index| plan.tickets[index].id),
        worker: match ws.dry_run {
            true => String::new(),
            false => agent_command(ws, Flag::Worker, options.worker.as_deref())?,
        },
        limits: Limits::new(&ws.repo, options.timeout, None)?,
    };
    let _lock = ws.store.lock_if_free(&format!("address-{}.lock", plan.id))?.ok_or_else(|| {
        let message = format!("another command is addressing the feedback on plan {}", plan.slug);
        Error::new(Code::OperationInProgress, message, "wait for it to end")
    })?;
    if options.watch && !ws.dry_run { watch::watch(&session) } else { session.round() }
}

impl Session<'_> {
    /// Takes each item that is open now, then pushes and replies if it is to.
    fn round(&self) -> Result<Outcome<Addressed>> {
        let (ws, mut stack) = (self.ws, self.ws.stack()?);
        let ticket = self.ticket.map(|id| stack.plan.require_ticket(id)).transpose()?;
        let (mut items, mut addressed) = (Vec::new(), Addressed::default());
        for item in refresh(ws, &mut stack)?.items {
            if item.is_open() && is_for(ws, &stack, &item, ticket)? {
                items.push(item);
            }
        }
        for item in &items {
            match item::address_item(self, item)? {
                Outcome::Done(done) => addressed.items.push(done),
                Outcome::Stopped(conflict) => return Ok(Outcome::Stopped(conflict)),
            }
        }
        if (self.options.submit || self.options.watch) && !ws.dry_run {
            answer::push_and_answer(ws, &items, &mut addressed)?;
        }
        Ok(Outcome::Done(addressed))
    }
}
