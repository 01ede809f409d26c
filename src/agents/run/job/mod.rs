//! Takes one ticket through its phases, its checks and its milestone.

mod attempt;
pub(super) mod milestone;

use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::PoisonError;

use attempt::RETRIES;
use milestone::Judgement;

use super::RunAgents;
use super::context::logs_folder;
use super::ending::{Ending, TicketRun};
use super::handle::WorkspaceHandle;
use super::log::{Log, tail};
use super::prompt::{Failure, Work};
use super::report::Watcher;
use super::schedule::hold;
use super::worktree::{TicketWorktree, find_worktree, open_worktree, remove_worktree};
use crate::commands::verify::{VerifyOptions, verify, verify_failure};
use crate::engine::Workspace;
use crate::engine::report::TicketSummary;
use crate::engine::workspace::SideEffects;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::hooks::RunResult;
use crate::model::text::one_line;
use crate::model::{Plan, TicketId, TicketKind};
use crate::sys::is_interrupted;

/// A ticket to work on.
pub(super) struct Job<'a> {
    pub id: TicketId,
    pub ticket: TicketSummary,
    /// The tickets whose work it may be cut on.
    pub finished: Vec<TicketId>,
    pub crew: &'a RunAgents,
    pub watcher: &'a dyn Watcher,
}

/// A job on its own thread.
struct JobThread<'a> {
    pub job: &'a Job<'a>,
    pub ws: Workspace,
    desk: OnceCell<TicketWorktree>,
    /// Whether the worker has yet to be told of changes that an earlier run left.
    pub has_leftovers: Cell<bool>,
    logs: RefCell<Vec<PathBuf>>,
}

impl<'a> Job<'a> {
    pub fn new(
        plan: &Plan,
        index: usize,
        finished: Vec<TicketId>,
        crew: &'a RunAgents,
        watcher: &'a dyn Watcher,
    ) -> Self {
        Self {
            id: plan.tickets[index].id,
            ticket: TicketSummary::of(plan, index),
            finished,
            crew,
            watcher,
        }
    }

    pub fn run(&self, seat: &WorkspaceHandle) -> (TicketRun, SideEffects) {
        // The run waits to hear from every job, so even a bug must give an answer.
        let done =
            catch_unwind(AssertUnwindSafe(|| self.run_shift(seat, None))).unwrap_or_else(|_| {
                Err(Error::new(Code::WorkerFailed, "stack itself failed", "report what it printed"))
            });
        done.unwrap_or_else(|error| (self.ended(Ending::of(&error)), SideEffects::default()))
    }

    fn ended(&self, ending: Ending) -> TicketRun {
        TicketRun { ticket: self.ticket.clone(), ending, worktree: None, logs: Vec::new() }
    }

    /// `feedback` is a later milestone's, for a ticket that was done.
    fn run_shift(
        &self,
        seat: &WorkspaceHandle,
        feedback: Option<Failure>,
    ) -> Result<(TicketRun, SideEffects)> {
        let shift = JobThread {
            job: self,
            ws: seat.open()?,
            desk: OnceCell::new(),
            has_leftovers: Cell::new(false),
            logs: RefCell::default(),
        };
        let ending = match shift.work(feedback).unwrap_or_else(|error| Ending::of(&error)) {
            ending if ending != Ending::Done && is_interrupted() => Ending::Interrupted,
            ending => ending,
        };
        let JobThread { ws, desk, logs, .. } = shift;
        desk.into_inner()
            .into_iter()
            .for_each(|desk| ws.add_side_effects(desk.ws.take_side_effects()));
        let kept = match ending {
            Ending::Failed { .. } | Ending::Interrupted => find_worktree(&ws, self.id),
            _ => remove_worktree(&ws, self.id),
        };
        let run = TicketRun {
            worktree: kept.ok().flatten().map(|root| root.display().to_string()),
            logs: logs.into_inner().iter().map(|path| path.display().to_string()).collect(),
            ..self.ended(ending)
        };
        let mut side_effects = ws.take_side_effects();
        // A veto has been dealt with, or is the ticket's reason for stopping.
        side_effects
            .hooks
            .retain(|run| run.result != RunResult::Failed || !run.event.starts_with("pre-"));
        Ok((run, side_effects))
    }
}

impl JobThread<'_> {
    fn work(&self, mut feedback: Option<Failure>) -> Result<Ending> {
        if find_worktree(&self.ws, self.job.id)?.is_some() {
            // A killed worker's commits must be taken back before anything counts as done.
            self.has_leftovers.set(self.desk()?.has_changes()?);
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
            let (complaint, tries) = match feedback
                .take()
                .map_or_else(|| self.verify(), |it| Ok(Some(it)))?
            {
                Some(failure) => (failure, &mut repairs),
                None => match milestone::judge(self)? {
                    Judgement::Ends(ending) => return Ok(ending),
                    Judgement::Iterate(about, feedback) if about != self.job.id && rounds > 0 => {
                        rounds -= 1;
                        match self.send_back(about, feedback)? {
                            Ending::Done => continue,
                            ending => return Ok(ending),
                        }
                    }
                    Judgement::Iterate(_, feedback) => (feedback, &mut rounds),
                },
            };
            let (plan, index) = self.look()?;
            if plan.tickets[index].kind != TicketKind::Auto {
                let switch = Command::Switch.arg(index + 1);
                let hint = hint!("fix it with {} and {}", switch, Command::Amend);
                return Ok(Ending::waiting(complaint.summary, hint));
            }
            if let Some(setback) =
                self.insist(Work::Mend(&complaint), Some(complaint.clone()), tries)?
            {
                return Ok(failed(&setback));
            }
        }
    }

    /// Has an earlier ticket of the milestone mended and verified, then goes on top of it again.
    fn send_back(&self, ticket: TicketId, feedback: Failure) -> Result<Ending> {
        let Job { finished, crew, watcher, .. } = self.job;
        let _turn = crew.sending_back.lock().unwrap_or_else(PoisonError::into_inner);
        let (plan, _) = self.look()?;
        let job = Job::new(&plan, plan.require_ticket(ticket)?, finished.clone(), crew, *watcher);
        let (run, side_effects) = job.run_shift(&WorkspaceHandle::of(&self.ws)?, Some(feedback))?;
        watcher.ended(&run);
        self.ws.add_side_effects(side_effects);
        self.logs.borrow_mut().extend(run.logs.iter().map(PathBuf::from));
        let mut ending = run.ending;
        match &mut ending {
            Ending::Done => self.desk()?.cut_again(finished)?,
            Ending::Failed { reason, .. } | Ending::Waiting { reason, .. } => {
                *reason = format!("at {}, {reason}", run.ticket.slug);
            }
            _ => {}
        }
        Ok(ending)
    }

    fn verify(&self) -> Result<Option<Failure>> {
        let (plan, index) = self.look()?;
        let ticket = &plan.tickets[index];
        if ticket.acceptance.is_empty() {
            return Ok(None);
        }
        self.step("verifying");
        let results = verify(
            &self.ws,
            &VerifyOptions { ticket: Some(ticket.slug.to_string()), ..VerifyOptions::default() },
        )?;
        let Some(error) = verify_failure(&results, true) else {
            return Ok(None);
        };
        let detail = error.message.split_once('\n').map_or("", |(_, detail)| detail);
        let first = one_line(detail.lines().next().unwrap_or_default());
        self.log(&plan, index, "verify", "")?.write(format!("{detail}\n").as_bytes());
        Ok(Some(Failure {
            summary: format!("the acceptance check {first}"),
            detail: format!(
                "{first}\n{}",
                tail(detail.split_once('\n').unwrap_or_default().1.as_bytes())
            ),
        }))
    }

    pub fn desk(&self) -> Result<&TicketWorktree> {
        if let Some(desk) = self.desk.get() {
            return Ok(desk);
        }
        let desk = open_worktree(&self.ws, self.job.id, &self.job.finished)?;
        Ok(self.desk.get_or_init(|| desk))
    }

    /// The plan as it is now, and the ticket's place in it. Every step begins here.
    pub fn look(&self) -> Result<(Plan, usize)> {
        if is_interrupted() {
            return Err(Error::new(Code::Cancelled, "interrupted", "run it again"));
        }
        let plan = self.ws.current_plan()?;
        plan.require_trusted()?;
        let index = plan.require_ticket(self.job.id)?;
        Ok((plan, index))
    }

    pub fn step(&self, step: &str) {
        self.job.watcher.step(&self.job.ticket, step);
    }

    pub fn log(&self, plan: &Plan, index: usize, name: &str, prompt: &str) -> Result<Log> {
        let log = Log::begin(&logs_folder(&self.ws, plan, index), name, prompt)?;
        self.logs.borrow_mut().push(log.path.clone());
        Ok(log)
    }
}

fn failed(setback: &Failure) -> Ending {
    Ending::Failed {
        reason: setback.summary.clone(),
        hint: "read the log, and mend the plan or the worktree".into(),
    }
}
