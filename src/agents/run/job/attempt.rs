//! Calls the worker, and commits its work or tells it what went wrong.

use std::path::Path;

use super::Job;
use crate::agents::call::{AgentCall, Answer, Seen, agent_variables};
use crate::agents::log::{Log, tail};
use crate::agents::run::context::stack_at;
use crate::agents::run::ending::Ending;
use crate::agents::run::prompt::{self, Failure, Work};
use crate::agents::run::worktree::require_intact;
use crate::agents::said::{Said, WorkResult};
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::hooks::RunResult;
use crate::model::text::one_line;
use crate::model::{Check, PhaseId};

/// How often one step's failure goes back to the worker.
pub(super) const RETRIES: u32 = 2;

/// The calls of the worker that one step may have.
pub(super) struct Tries {
    pub used: u32,
    pub most: u32,
}

impl Tries {
    pub fn of(most: u32) -> Self {
        Self { used: 0, most }
    }

    pub fn take(&mut self) -> bool {
        self.used += 1;
        self.used <= self.most
    }
}

enum Attempt {
    Accepted,
    Refused(Failure),
    /// The worker needs a person, or its result cannot be read.
    Stopped(Said),
}

impl Job<'_> {
    /// Calls the worker until its work is accepted. Returns an ending if it stops, or `tries` run out.
    pub fn call_worker(&self, work: Work, tries: &mut Tries) -> Result<Option<Ending>> {
        let (mut last, mut was_unclear) = (None, false);
        while tries.take() {
            last = Some(match self.attempt(work, tries.used, last.as_ref())? {
                Attempt::Accepted => return Ok(None),
                Attempt::Refused(failure) => failure,
                Attempt::Stopped(said)
                    if said.result == Some(WorkResult::Unclear) && !was_unclear =>
                {
                    (tries.used, was_unclear) = (tries.used - 1, true);
                    let advice =
                        "Finish the work if it is not finished, and use one of the words below.";
                    Failure {
                        summary: "its RESULT line could not be read".into(),
                        detail: said.words,
                        advice: advice.into(),
                    }
                }
                Attempt::Stopped(said) => return self.stop_for(&said).map(Some),
            });
        }
        // The last call may have been cut short for it.
        self.run.limits.require_budget()?;
        let cause = if let Work::Fix(cause) = work { Some(cause) } else { None };
        let reasons: Vec<_> = cause.into_iter().chain(&last).map(|it| &*it.summary).collect();
        let hint = hint!(
            "read {}, and fix the plan or the worktree",
            Command::Logs.arg(self.ticket.position)
        );
        Ok(Some(Ending::Failed { reason: reasons.join(", and "), hint }))
    }

    /// Calls the worker once, in `root`.
    pub(super) fn call(
        &self,
        root: &Path,
        work: Work,
        number: u32,
        last: Option<&Failure>,
    ) -> Result<(Answer, Log)> {
        let (stack, index) = stack_at(&self.ws, self.id)?;
        let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
        // A fix goes into the last phase's commit.
        let phase = match work.phase() {
            Some(id) => Some(plan.locate(id)?.phase),
            None => ticket.active_phases().last().map(|(at, _)| at),
        };
        let mut tasks = Vec::new();
        let (step, mut name, event) = match phase.filter(|_| work.phase().is_some()) {
            Some(at) => {
                let (n, phase) = (at + 1, &ticket.phases[at]);
                if let Work::Tasks(_, ids) = work {
                    let own = phase.active_tasks().filter(|(_, task)| ids.contains(&task.id));
                    tasks.extend(own.map(|(task, _)| (task + 1).to_string()));
                }
                (format!("phase {n}: {}", phase.name), format!("phase-{n}"), "run.phase")
            }
            None => ("fixing".into(), "mend".into(), "run.mend"),
        };
        name.extend(tasks.first().map(|first| format!("-task-{first}")));
        let step = if number > 1 { format!("try {number}, {step}") } else { step };
        self.step(&step);
        let prompt =
            &prompt::for_worker(&self.ws, &stack, index, work, last, self.has_leftovers.take())?;
        let mut log = self.log(plan, index, &name, prompt)?;
        let mut variables = agent_variables(&self.ws, event, self.id, phase)?;
        variables.extend([
            // For a fix it counts the work that failed too, as released workers expect.
            ("STACK_ATTEMPT".into(), (number + u32::from(work.phase().is_none())).to_string()),
            ("STACK_TASKS".into(), tasks.join(" ")),
        ]);
        let (command, variables, limits) = (&self.run.worker, &variables, &self.run.limits);
        let call = AgentCall::worker(command, root, prompt, variables, limits, self.id);
        let mut is_paused = false;
        let answer = call.watch(&self.ws, |seen| {
            match seen {
                Seen::Pause(words) => {
                    is_paused = true;
                    self.step(words);
                }
                Seen::Output(bytes) => {
                    if std::mem::take(&mut is_paused) {
                        self.step(&step);
                    }
                    if let Some(line) =
                        tail(&bytes[bytes.len().saturating_sub(1024)..]).lines().last()
                    {
                        self.run.watcher.output(&self.ticket, line);
                    }
                }
            }
            log.see(seen);
        })?;
        Ok((answer, log))
    }

    fn attempt(&self, work: Work, number: u32, last: Option<&Failure>) -> Result<Attempt> {
        self.read_plan()?;
        self.run.limits.require_budget()?;
        let worktree = self.worktree()?;
        worktree.record_branch()?;
        let (answer, mut log) = self.call(&worktree.root, work, number, last)?;
        // Through the run's own workspace, which works even if the worktree is gone.
        require_intact(&self.ws, &worktree.root).inspect_err(|error| log.note(&error.message))?;
        let (uncommitted, said) = (worktree.uncommit(), Said::read(&answer.text));
        let is_unclear = said.result == Some(WorkResult::Unclear);
        if said.needs_person() && !(is_unclear && answer.failure.is_some()) {
            log.note("stopped");
            return self.keep(&said).map(|()| Attempt::Stopped(said));
        }
        let failure = match (answer.failure, work) {
            (Some(failure), _) => {
                let detail = tail(answer.text.as_bytes());
                Some(Failure {
                    summary: format!("the worker {failure}"),
                    detail,
                    advice: String::new(),
                })
            }
            (None, Work::Phase(id))
                if said.result == Some(WorkResult::NoChange)
                    && uncommitted.is_ok()
                    && !worktree.has_changes()? =>
            {
                self.accept_no_change(id, &said.words)?
            }
            (None, _) => {
                match log.capture(|file| uncommitted.and_then(|()| worktree.accept(work, file))) {
                    (Ok(()), _) => None,
                    // A fix may change nothing. The check or the reviewer then gets another look.
                    (Err(error), _)
                        if work.phase().is_none() && error.code == Code::NothingToCommit =>
                    {
                        None
                    }
                    (Err(error), hook_output) => Some(self.failure_of(error, hook_output)?),
                }
            }
        };
        log.note(failure.as_ref().map_or("accepted", |failure| &failure.summary));
        failure.map_or_else(
            || self.keep(&said).map(|()| Attempt::Accepted),
            |it| Ok(Attempt::Refused(it)),
        )
    }

    /// The checks are for the whole ticket, so those of an earlier phase run after the last.
    fn accept_no_change(&self, phase: PhaseId, reason: &str) -> Result<Option<Failure>> {
        let (plan, index) = self.read_plan()?;
        let is_last =
            plan.tickets[index].open_phases().all(|at| plan.tickets[index].phases[at].id == phase);
        if is_last && let Some(failure) = self.verify()? {
            let summary =
                format!("the worker says that no change is needed, but {}", failure.summary);
            return Ok(Some(Failure { summary, ..failure }));
        }
        if plan.tickets[index].acceptance.iter().all(|it| matches!(it, Check::Manual { .. })) {
            let (label, reason) = (plan.label(index), one_line(reason));
            self.ws.warn(format!(
                "{label} has no check to confirm that no change was needed: {reason}"
            ));
        }
        self.worktree()?.commit_nothing(phase, reason).map(|()| None)
    }

    /// What to tell the worker about an error that it can fix. Any other error stops the ticket.
    pub(super) fn failure_of(&self, error: Error, hook_output: String) -> Result<Failure> {
        let (mut summary, mut detail, mut advice) = (None, String::new(), String::new());
        match error.code {
            Code::OutOfScope => {
                advice = "Undo your changes to those files, and delete any that you made. If the work needs them, say `needs-scope`.".into();
            }
            Code::NothingToCommit | Code::NoChange => {
                summary = Some("the worker changed nothing".into());
                advice =
                    "Files that git ignores do not count. If no change is needed, say `no-change`."
                        .into();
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
