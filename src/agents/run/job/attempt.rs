//! Calls the worker, and commits its work or tells it what went wrong.

use super::Job;
use crate::agents::call::AgentCall;
use crate::agents::log::tail;
use crate::agents::run::context::agent_variables;
use crate::agents::run::ending::Ending;
use crate::agents::run::prompt::{self, Failure, Work};
use crate::agents::run::worktree::require_intact;
use crate::error::{Code, Error, Result};
use crate::hooks::RunResult;

/// How often one step's failure goes back to the worker.
pub(super) const RETRIES: u32 = 2;

impl Job<'_> {
    /// Calls the worker until its work is committed. Returns an ending if `tries` run out.
    pub fn call_worker(&self, work: Work, tries: &mut u32) -> Result<Option<Ending>> {
        let mut last = None;
        while *tries > 0 {
            *tries -= 1;
            last = self.attempt(work, RETRIES + 1 - *tries, last.as_ref())?;
            if last.is_none() {
                return Ok(None);
            }
        }
        let cause = if let Work::Fix(cause) = work { Some(cause) } else { None };
        let reasons: Vec<_> = cause.into_iter().chain(&last).map(|it| &*it.summary).collect();
        let hint = "read the log, and fix the plan or the worktree".into();
        Ok(Some(Ending::Failed { reason: reasons.join(", and "), hint }))
    }

    fn attempt(&self, work: Work, number: u32, last: Option<&Failure>) -> Result<Option<Failure>> {
        let worktree = self.worktree()?;
        let (plan, index) = self.read_plan()?;
        let ticket = &plan.tickets[index];
        // A fix goes into the last phase's commit.
        let (phase, id) = match work {
            Work::Phase(id) => (Some(plan.locate(id)?.phase), Some(id)),
            Work::Fix(_) => (ticket.active_phases().last().map(|(at, _)| at), None),
        };
        let (step, name, event) = match phase.filter(|_| id.is_some()) {
            Some(at) => {
                let (n, name) = (at + 1, &ticket.phases[at].name);
                (format!("phase {n}: {name}"), format!("phase-{n}"), "run.phase")
            }
            None => ("fixing".into(), "mend".into(), "run.mend"),
        };
        self.step(&if number > 1 { format!("try {number}, {step}") } else { step });
        let prompt =
            &prompt::for_worker(&self.ws, &plan, index, work, last, self.has_leftovers.take())?;
        let mut log = self.log(&plan, index, &name, prompt)?;
        let mut variables = agent_variables(&self.ws, event, self.id, phase)?;
        variables.push(("STACK_ATTEMPT".into(), number.to_string()));
        let (command, root, limit) = (&self.run.worker, &worktree.root, self.run.limit);
        let call =
            AgentCall { command, root, prompt, role: "worker", variables: &variables, limit };

        worktree.record_branch()?;
        let finished = call.run(&worktree.ws.repo, None, |bytes| {
            log.write(bytes);
            if let Some(line) = tail(&bytes[bytes.len().saturating_sub(1024)..]).lines().last() {
                self.run.watcher.output(&self.ticket, line);
            }
        })?;
        // Through the run's own workspace, which works even if the worktree is gone.
        require_intact(&self.ws, root).inspect_err(|error| log.note(&error.message))?;
        let (uncommitted, detail) = (worktree.uncommit(), tail(&finished.output));
        let failure = match finished.ending.failure() {
            Some(_) if finished.ending.is_not_started() => {
                let why = detail.lines().last().unwrap_or_default();
                return Err(Error::new(
                    Code::NoAgent,
                    format!("the worker could not be run: {why}"),
                    "it runs in a fresh worktree, so give a script's absolute path, or commit it",
                ));
            }
            Some(failure) => Some(Failure {
                summary: format!("the worker {failure}"),
                detail,
                advice: String::new(),
            }),
            None => {
                match log.capture(|file| uncommitted.and_then(|()| worktree.commit(id, file))) {
                    (Ok(()), _) => None,
                    // A fix may change nothing. The check or the reviewer then gets another look.
                    (Err(error), _) if id.is_none() && error.code == Code::NothingToCommit => None,
                    (Err(error), hook_output) => Some(self.failure_of(error, hook_output)?),
                }
            }
        };
        log.note(failure.as_ref().map_or("accepted", |failure| &failure.summary));
        Ok(failure)
    }

    /// What to tell the worker about an error that it can fix. Any other error stops the ticket.
    fn failure_of(&self, error: Error, hook_output: String) -> Result<Failure> {
        let (mut summary, mut detail, mut advice) = (None, String::new(), String::new());
        match error.code {
            Code::OutOfScope => {
                advice = "Undo your changes to those files, and delete any that you made.".into();
            }
            Code::NothingToCommit | Code::NoChange => {
                summary = Some("the worker changed nothing".into());
                advice = "Files that git ignores do not count.".into();
            }
            Code::GitHookFailed => detail = hook_output,
            Code::HookVeto => {
                let side_effects = self.worktree()?.ws.take_side_effects();
                let failed = side_effects.hooks.last().filter(|it| it.result == RunResult::Failed);
                let output = failed.map(|run| tail(run.output.as_bytes()));
                self.ws.add_side_effects(side_effects);
                // If no hook ran, one has changed, and only a person can trust it again.
                detail = output.ok_or_else(|| error.clone())?;
            }
            Code::WrongBranch | Code::DirtyWorktree | Code::OperationInProgress => {
                advice = format!("To fix that, {}.", error.hint);
            }
            _ => return Err(error),
        }
        Ok(Failure { summary: summary.unwrap_or(error.message), detail, advice })
    }
}
