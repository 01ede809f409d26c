//! Takes one ticket through its phases, its checks and its milestone.

use std::cell::{OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use super::log::{Log, tail};
use super::milestone::{self, Judgement};
use super::prompt::{self, Setback, Work};
use super::schedule::hold;
use super::{Crew, Ending, TicketRun, Watcher};
use crate::error::{Code, Error, Result};
use crate::hooks::RunResult;
use crate::model::text::one_line;
use crate::model::{Plan, TicketId, TicketKind};
use crate::ops::agent::Errand;
use crate::ops::run::{Desk, Seat};
use crate::ops::{Aftermath, Mention, VerifyOptions, Workspace, verify_failure};
use crate::sys::is_interrupted;

/// How often one step's failure goes back to the worker.
const RETRIES: u32 = 2;

/// A ticket to work on.
pub(super) struct Job<'a> {
    pub id: TicketId,
    pub ticket: Mention,
    /// The tickets whose work it may be cut on.
    finished: Vec<TicketId>,
    pub crew: &'a Crew,
    pub watcher: &'a dyn Watcher,
}

/// A job on its own thread.
pub(super) struct Shift<'a> {
    pub job: &'a Job<'a>,
    pub ws: Workspace,
    desk: OnceCell<Desk>,
    logs: RefCell<Vec<PathBuf>>,
}

impl<'a> Job<'a> {
    pub fn new(
        plan: &Plan,
        index: usize,
        finished: Vec<TicketId>,
        crew: &'a Crew,
        watcher: &'a dyn Watcher,
    ) -> Self {
        Self {
            id: plan.tickets[index].id,
            ticket: Mention::of(plan, index),
            finished,
            crew,
            watcher,
        }
    }

    pub fn run(&self, seat: &Seat) -> (TicketRun, Aftermath) {
        // The run waits to hear from every job, so even a bug must give an answer.
        let done = catch_unwind(AssertUnwindSafe(|| self.run_shift(seat))).unwrap_or_else(|_| {
            Err(Error::new(Code::WorkerFailed, "stack itself failed", "report what it printed"))
        });
        done.unwrap_or_else(|error| (self.ended(Ending::of(&error)), Aftermath::default()))
    }

    fn ended(&self, ending: Ending) -> TicketRun {
        TicketRun { ticket: self.ticket.clone(), ending, worktree: None, logs: Vec::new() }
    }

    fn run_shift(&self, seat: &Seat) -> Result<(TicketRun, Aftermath)> {
        let shift =
            Shift { job: self, ws: seat.open()?, desk: OnceCell::new(), logs: RefCell::default() };
        let ending = match shift.work().unwrap_or_else(|error| Ending::of(&error)) {
            ending if ending != Ending::Done && is_interrupted() => Ending::Interrupted,
            ending => ending,
        };
        let Shift { ws, desk, logs, .. } = shift;
        desk.into_inner().into_iter().for_each(|desk| ws.take_on(desk.ws.take_aftermath()));
        let kept = match ending {
            Ending::Failed { .. } | Ending::Interrupted => ws.kept_desk(self.id),
            _ => ws.clear_desk(self.id),
        };
        let run = TicketRun {
            worktree: kept.ok().flatten().map(|root| root.display().to_string()),
            logs: logs.into_inner().iter().map(|path| path.display().to_string()).collect(),
            ..self.ended(ending)
        };
        let mut aftermath = ws.take_aftermath();
        // A veto has been dealt with, or is the ticket's reason for stopping.
        aftermath
            .hooks
            .retain(|run| run.result != RunResult::Failed || !run.event.starts_with("pre-"));
        Ok((run, aftermath))
    }
}

impl Shift<'_> {
    fn work(&self) -> Result<Ending> {
        if self.ws.kept_desk(self.job.id)?.is_some() {
            // A killed worker's commits must be taken back before anything counts as done.
            self.desk()?;
        }
        loop {
            let (plan, index) = self.look()?;
            if let Some(ending) = hold(&plan, index) {
                return Ok(ending);
            }
            let Some(phase) = plan.tickets[index].open_phases().next() else { break };
            let work = Work::Phase(plan.tickets[index].phases[phase].id);
            if let Some(setback) = self.insist(work, None, &mut (RETRIES + 1))? {
                return Ok(failed(&setback));
            }
        }
        let (mut repairs, mut rounds) = (RETRIES, RETRIES);
        loop {
            let (complaint, tries) = match self.verify()? {
                Some(failure) => (failure, &mut repairs),
                None => match milestone::judge(self)? {
                    Judgement::Ends(ending) => return Ok(ending),
                    Judgement::Iterate(feedback) => (feedback, &mut rounds),
                },
            };
            let (plan, index) = self.look()?;
            if plan.tickets[index].kind != TicketKind::Auto {
                let hint = format!("mend it with `stack switch {}` and `stack amend`", index + 1);
                return Ok(Ending::Waiting { reason: complaint.summary, hint });
            }
            if let Some(setback) =
                self.insist(Work::Mend(&complaint), Some(complaint.clone()), tries)?
            {
                return Ok(failed(&setback));
            }
        }
    }

    /// Calls the worker until its work is committed. Returns the last setback if `tries` run out.
    fn insist(
        &self,
        work: Work,
        cause: Option<Setback>,
        tries: &mut u32,
    ) -> Result<Option<Setback>> {
        let mut setback = None;
        while *tries > 0 {
            *tries -= 1;
            setback = self.attempt(work, RETRIES + 1 - *tries, setback.as_ref())?;
            if setback.is_none() {
                return Ok(None);
            }
        }
        Ok(match (cause, setback) {
            (Some(cause), Some(last)) => Some(Setback {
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
        setback: Option<&Setback>,
    ) -> Result<Option<Setback>> {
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
        let prompt = prompt::for_worker(&self.ws, &plan, index, work, setback)?;
        let mut log = self.log(&plan, index, &name, &prompt)?;
        let mut variables = self.ws.agent_variables(event, self.job.id, phase)?;
        variables.push(("STACK_ATTEMPT".into(), attempt.to_string()));
        let Crew { worker, limit, .. } = self.job.crew;
        let errand = Errand {
            command: worker,
            root: &desk.root,
            prompt: &prompt,
            role: "worker",
            variables: &variables,
        };

        desk.mark()?;
        let finished = desk.ws.run_agent(&errand, *limit, None, |bytes| {
            log.write(bytes);
            let text = tail(&bytes[bytes.len().saturating_sub(1024)..]);
            text.lines()
                .last()
                .into_iter()
                .for_each(|line| self.job.watcher.said(&self.job.ticket, line));
        })?;
        let unwound = desk.unwind();
        let setback = match finished.ending.failure() {
            Some(failure) => Some(Setback {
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
    fn setback_of(&self, desk: &Desk, error: Error, hook_output: String) -> Result<Setback> {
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
                let aftermath = desk.ws.take_aftermath();
                let said = aftermath.hooks.last().map(|run| tail(run.output.as_bytes()));
                self.ws.take_on(aftermath);
                (error.message, said.unwrap_or_default())
            }
            Code::WrongBranch | Code::DirtyWorktree | Code::OperationInProgress => {
                (error.message, error.hint)
            }
            _ => return Err(error),
        };
        Ok(Setback { summary, detail })
    }

    fn verify(&self) -> Result<Option<Setback>> {
        let (plan, index) = self.look()?;
        let ticket = &plan.tickets[index];
        if ticket.acceptance.is_empty() {
            return Ok(None);
        }
        self.step("verifying");
        let results = self.ws.verify(&VerifyOptions {
            ticket: Some(ticket.slug.to_string()),
            ..VerifyOptions::default()
        })?;
        let Some(error) = verify_failure(&results, true) else {
            return Ok(None);
        };
        let detail = error.message.split_once('\n').map_or("", |(_, detail)| detail);
        let first = one_line(detail.lines().next().unwrap_or_default());
        self.log(&plan, index, "verify", "")?.write(format!("{detail}\n").as_bytes());
        Ok(Some(Setback {
            summary: format!("the acceptance check {first}"),
            detail: format!(
                "{first}\n{}",
                tail(detail.split_once('\n').unwrap_or_default().1.as_bytes())
            ),
        }))
    }

    fn desk(&self) -> Result<&Desk> {
        if let Some(desk) = self.desk.get() {
            return Ok(desk);
        }
        let desk = self.ws.open_desk(self.job.id, &self.job.finished)?;
        Ok(self.desk.get_or_init(|| desk))
    }

    /// The plan as it is now, and the ticket's place in it. Every step begins here.
    pub fn look(&self) -> Result<(Plan, usize)> {
        if is_interrupted() {
            return Err(Error::new(Code::Cancelled, "interrupted", "run it again"));
        }
        let plan = self.ws.subject()?;
        plan.require_trusted()?;
        let index = plan.require_ticket(self.job.id)?;
        Ok((plan, index))
    }

    pub fn step(&self, step: &str) {
        self.job.watcher.step(&self.job.ticket, step);
    }

    pub fn log(&self, plan: &Plan, index: usize, name: &str, prompt: &str) -> Result<Log> {
        let log = Log::begin(&self.ws.logs_folder(plan, index), name, prompt)?;
        self.logs.borrow_mut().push(log.path.clone());
        Ok(log)
    }
}

fn failed(setback: &Setback) -> Ending {
    Ending::Failed {
        reason: setback.summary.clone(),
        hint: "read the log, and mend the plan or the worktree".into(),
    }
}
