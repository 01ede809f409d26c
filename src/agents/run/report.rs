//! The result of a run, and of each ticket in it.

use serde::Serialize;

use super::ending::{Ending, TicketRun};
use super::schedule::Schedule;
use crate::engine::report::{Skipped, Submitted, TicketSummary};
use crate::error::{Code, Error};
use crate::hint::{Command, Hint, hint};
use crate::model::text::{list, one_line};
use crate::model::usage::Usage;
use crate::model::{Plan, Slug};

/// Receives each ticket's progress, on the ticket's own thread.
pub(crate) trait Watcher: Sync {
    /// The ticket has come to a new step.
    fn step(&self, ticket: &TicketSummary, step: &str);
    /// Its worker wrote this line.
    fn output(&self, ticket: &TicketSummary, line: &str);
    fn ended(&self, run: &TicketRun);
    /// A hook is about to write to the terminal, or has finished.
    fn hide(&self, is_hidden: bool);
}

#[derive(Debug, Serialize)]
pub(crate) struct RunReport {
    pub plan: Slug,
    pub tickets: Vec<TicketRun>,
    /// In a dry run, the tickets that would be worked on together, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<Vec<TicketSummary>>,
    /// In a dry run that asks for them, the first prompts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<TicketPrompt>,
    /// What the agents used in this run, if they report it.
    pub usage: Option<Usage>,
    pub not_restacked: Vec<Skipped>,
    pub submitted: Option<Submitted>,
    pub interrupted: bool,
    /// What went wrong after the tickets' own work.
    #[serde(skip)]
    pub error: Option<Error>,
}

#[derive(Debug, Serialize)]
pub(crate) struct TicketPrompt {
    pub ticket: Slug,
    pub prompt: String,
}

impl RunReport {
    pub(super) fn of(plan: &Plan, schedule: &Schedule) -> Self {
        Self {
            plan: plan.slug.clone(),
            tickets: schedule.runs(plan),
            waves: Vec::new(),
            prompts: Vec::new(),
            usage: None,
            not_restacked: Vec::new(),
            submitted: None,
            interrupted: false,
            error: None,
        }
    }

    /// The tickets that stopped for a reason of their own, by index, each with what to do.
    pub(super) fn stops(&self) -> impl Iterator<Item = (usize, String)> {
        self.tickets.iter().filter_map(|run| {
            if run.ending == Ending::Interrupted {
                return Some((run.ticket.position - 1, "it was interrupted".into()));
            }
            let (reason, hint) = (one_line(run.ending.words().1), run.ending.hint()?);
            let kept = run.worktree.as_ref().map(|root| format!(" ({root})")).unwrap_or_default();
            Some((run.ticket.position - 1, format!("{reason}; {hint}{kept}")))
        })
    }

    /// Why the run did not end with the whole plan in one stack.
    pub fn failure(&self) -> Option<Error> {
        if self.interrupted {
            let hint = hint!("{} resumes it", Command::Run);
            return Some(Error::new(Code::Cancelled, "the run was interrupted", hint));
        }
        let (mut failed, mut waiting) = (Vec::new(), Vec::new());
        for run in &self.tickets {
            match &run.ending {
                Ending::Failed { hint, .. } => failed.push((&run.ticket.slug, hint)),
                Ending::Waiting { hint, .. } | Ending::Unreviewed { hint, .. } => {
                    waiting.push((&run.ticket.slug, hint))
                }
                Ending::Done | Ending::Blocked { .. } | Ending::Interrupted => {}
            }
        }
        let about = |code, what: &str, tickets: &[(&Slug, &Hint)]| {
            let message = format!("{what} {}", list(tickets.iter().map(|(slug, _)| slug)));
            let hint = hint!("{}; then {} resumes", tickets.first()?.1.clone(), Command::Run);
            Some(Error::new(code, message, hint))
        };
        let unstacked = list(self.not_restacked.iter().map(|skipped| &skipped.ticket.slug));
        let message = format!("the work is done, but could not be restacked: {unstacked}");
        let not_restacked = Error::new(Code::Waiting, message, hint!("run {}", Command::Restack));
        about(Code::WorkerFailed, "the run failed on", &failed)
            .or_else(|| self.error.clone())
            .or_else(|| about(Code::Waiting, "the run needs a person for", &waiting))
            .or((!unstacked.is_empty()).then_some(not_restacked))
    }
}
