//! Calls the worker, and takes its work or tells it why not.

use super::JobThread;
use crate::agents::call::{AgentCall, run_agent};
use crate::agents::run::RunAgents;
use crate::agents::run::context::agent_variables;
use crate::agents::run::log::tail;
use crate::agents::run::prompt::{self, Failure, Work};
use crate::agents::run::worktree::TicketWorktree;
use crate::error::{Code, Error, Result};

/// How often one step's failure goes back to the worker.
pub(super) const RETRIES: u32 = 2;

impl JobThread<'_> {
    /// Calls the worker until its work is committed. Returns the last setback if `tries` run out.
    pub fn insist(
        &self,
        work: Work,
        cause: Option<Failure>,
        tries: &mut u32,
    ) -> Result<Option<Failure>> {
        let mut setback = None;
        while *tries > 0 {
            *tries -= 1;
            setback = self.attempt(work, RETRIES + 1 - *tries, setback.as_ref())?;
            if setback.is_none() {
                return Ok(None);
            }
        }
        Ok(match (cause, setback) {
            (Some(cause), Some(last)) => Some(Failure {
                summary: format!("{}, and {}", cause.summary, last.summary),
                ..last
            }),
            (cause, last) => cause.or(last),
        })
    }

    fn attempt(
        &self,
        work: Work,
        attempt: u32,
        setback: Option<&Failure>,
    ) -> Result<Option<Failure>> {
        let desk = self.desk()?;
        let (plan, index) = self.look()?;
        let ticket = &plan.tickets[index];
        // A repair goes into the last phase's commit.
        let (phase, id) = match work {
            Work::Phase(id) => (Some(plan.locate(id)?.phase), Some(id)),
            Work::Mend(_) => (ticket.active_phases().last().map(|(at, _)| at), None),
        };
        let (step, name, event) = match phase.filter(|_| id.is_some()) {
            Some(at) => (
                format!("phase {}: {}", at + 1, ticket.phases[at].name),
                format!("phase-{}", at + 1),
                "run.phase",
            ),
            None => ("mending".into(), "mend".into(), "run.mend"),
        };
        self.step(&if attempt > 1 { format!("try {attempt}, {step}") } else { step });
        let prompt =
            prompt::for_worker(&self.ws, &plan, index, work, setback, self.has_leftovers.take())?;
        let mut log = self.log(&plan, index, &name, &prompt)?;
        let mut variables = agent_variables(&self.ws, event, self.job.id, phase)?;
        variables.push(("STACK_ATTEMPT".into(), attempt.to_string()));
        let RunAgents { worker, limit, .. } = self.job.crew;
        let errand = AgentCall {
            command: worker,
            root: &desk.root,
            prompt: &prompt,
            role: "worker",
            variables: &variables,
        };

        desk.mark()?;
        let finished = run_agent(&desk.ws.repo, &errand, *limit, None, |bytes| {
            log.write(bytes);
            let text = tail(&bytes[bytes.len().saturating_sub(1024)..]);
            text.lines()
                .last()
                .into_iter()
                .for_each(|line| self.job.watcher.said(&self.job.ticket, line));
        })?;
        let unwound = desk.unwind();
        let setback = match finished.ending.failure() {
            Some(_) if finished.ending.is_not_run() => {
                return Err(Error::new(
                    Code::NoAgent,
                    format!(
                        "the worker could not be run: {}",
                        tail(&finished.output).lines().last().unwrap_or_default()
                    ),
                    "it runs in a fresh worktree, so name a script by its whole path, or commit it",
                ));
            }
            Some(failure) => Some(Failure {
                summary: format!("the worker {failure}"),
                detail: tail(&finished.output),
            }),
            None => {
                let (committed, output) =
                    log.capture(|file| unwound.and_then(|()| desk.commit(id, file)));
                // The check or the reviewer may think again of work that the worker stands by.
                let is_idle = |error: &Error| id.is_none() && error.code == Code::NothingToCommit;
                let refusal = committed.err().filter(|error| !is_idle(error));
                refusal.map(|error| self.setback_of(desk, error, output)).transpose()?
            }
        };
        log.remark(setback.as_ref().map_or("accepted", |setback| &setback.summary));
        Ok(setback)
    }

    /// Tells the worker of a refusal that it can mend. Any other stops the ticket.
    fn setback_of(
        &self,
        desk: &TicketWorktree,
        error: Error,
        hook_output: String,
    ) -> Result<Failure> {
        let (summary, detail) = match error.code {
            Code::OutOfScope => (
                error.message,
                "Undo your changes to those files, and delete any that you made.".into(),
            ),
            Code::NothingToCommit | Code::NoChange => {
                ("the worker changed nothing".into(), String::new())
            }
            Code::GitHookFailed => (error.message, hook_output),
            Code::HookVeto => {
                let side_effects = desk.ws.take_side_effects();
                let said = side_effects.hooks.last().map(|run| tail(run.output.as_bytes()));
                self.ws.add_side_effects(side_effects);
                (error.message, said.unwrap_or_default())
            }
            Code::WrongBranch | Code::DirtyWorktree | Code::OperationInProgress => {
                (error.message, error.hint)
            }
            _ => return Err(error),
        };
        Ok(Failure { summary, detail })
    }
}
