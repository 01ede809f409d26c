//! Takes one ticket through its phases, its checks and its milestone.

mod attempt;
pub(super) mod milestone;
mod phase;
mod words;

use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::PoisonError;

use super::Run;
use super::context::open_workspace;
use super::ending::{Awaited, Ending, TicketRun};
use super::prompt::{Failure, Work};
use super::schedule::needs_person;
use super::worktree::{TicketWorktree, find_worktree, open_worktree, remove_worktree};
use crate::agents::call::hide_tokens_for;
use crate::agents::log::{Log, tail};
use crate::commands::verify::{VerifyOptions, verify, verify_failure};
use crate::engine::Workspace;
use crate::engine::conversation::Conversation;
use crate::engine::report::TicketSummary;
use crate::engine::run_state::logs_folder;
use crate::engine::workspace::SideEffects;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::hooks::RunResult;
use crate::model::text::one_line;
use crate::model::{PhaseAt, Plan, TicketId, TicketKind};
use crate::sys::is_interrupted;
use attempt::{RETRIES, Tries};
use milestone::Outcome;

/// The work on one ticket, on a thread of its own.
struct Job<'a> {
    run: &'a Run<'a>,
    id: TicketId,
    ticket: TicketSummary,
    /// The tickets whose work it may start from.
    finished: &'a [TicketId],
    ws: Workspace,
    worktree: OnceCell<TicketWorktree>,
    /// Whether an earlier run left changes that the worker has not been told about.
    has_leftovers: Cell<bool>,
    logs: RefCell<Vec<String>>,
}

pub(super) fn run_job(
    run: &Run,
    id: TicketId,
    ticket: TicketSummary,
    finished: &[TicketId],
) -> (TicketRun, SideEffects) {
    let job = || Ok(Job::open(run, id, ticket.clone(), finished)?.finish(None));
    // The run waits for a result from every job, so even a panic must give one.
    let result = catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| {
        Err(Error::new(Code::WorkerFailed, "stack itself failed", "report what it printed"))
    });
    result.unwrap_or_else(|error| (TicketRun::new(ticket, Ending::of(&error)), Default::default()))
}

impl<'a> Job<'a> {
    fn open(
        run: &'a Run,
        id: TicketId,
        ticket: TicketSummary,
        finished: &'a [TicketId],
    ) -> Result<Self> {
        let ws = open_workspace(run.folder, run.plan)?;
        hide_tokens_for(&ws, &run.worker);
        let (worktree, has_leftovers, logs) = Default::default();
        Ok(Self { run, id, ticket, finished, ws, worktree, has_leftovers, logs })
    }

    /// Does the work and cleans up. `feedback` comes from a later milestone's reviewer.
    fn finish(self, feedback: Option<Failure>) -> (TicketRun, SideEffects) {
        let worked = self.work(feedback);
        let has_asked = Conversation::read(&self.ws, self.id).is_ok_and(|it| it.question.is_some());
        let awaits = match &worked {
            Ok(Ending::Waiting { .. }) if has_asked => Some(Awaited::Answer),
            Err(error) if error.code == Code::Conflict && self.logs.borrow().is_empty() => {
                Some(Awaited::Restack)
            }
            _ => None,
        };
        let ending = match worked.unwrap_or_else(|error| Ending::of(&error)) {
            ending if ending != Ending::Done && is_interrupted() => Ending::Interrupted,
            ending => ending,
        };
        let Self { id, ticket, ws, worktree, logs, .. } = self;
        if let Some(worktree) = worktree.into_inner() {
            ws.add_side_effects(worktree.ws.take_side_effects());
        }
        let kept = match ending {
            Ending::Failed { .. } | Ending::Interrupted => find_worktree(&ws, id),
            _ => remove_worktree(&ws, id),
        };
        let worktree = kept.ok().flatten().map(|root| root.display().to_string());
        let mut effects = ws.take_side_effects();
        // A pre-hook's failure has been fixed, or is already the ticket's reason for stopping.
        effects.hooks.retain(|it| it.result != RunResult::Failed || !it.event.starts_with("pre-"));
        (
            TicketRun {
                worktree,
                awaits,
                logs: logs.into_inner(),
                ..TicketRun::new(ticket, ending)
            },
            effects,
        )
    }

    fn work(&self, mut feedback: Option<Failure>) -> Result<Ending> {
        if find_worktree(&self.ws, self.id)?.is_some() {
            // Opening it undoes a killed worker's commits, which must not count as done.
            self.has_leftovers.set(self.worktree()?.has_changes()?);
        }
        let mut split = Vec::new();
        loop {
            let (plan, index) = self.read_plan()?;
            if let Some(ending) = needs_person(&plan, index) {
                return Ok(ending);
            }
            let ticket = &plan.tickets[index];
            let Some(phase) = ticket.next_phase().filter(|_| ticket.kind == TicketKind::Auto)
            else {
                break;
            };
            if let Some(ending) =
                self.advance_phase(&plan, PhaseAt { ticket: index, phase }, &mut split)?
            {
                return Ok(ending);
            }
        }
        let (mut repairs, mut rounds) = (Tries::of(RETRIES), Tries::of(RETRIES));
        loop {
            let failure = if feedback.is_some() { feedback.take() } else { self.verify()? };
            let (failure, tries) = match failure {
                Some(failure) => (failure, &mut repairs),
                None => match milestone::review(self)? {
                    Outcome::Ends(ending) => return Ok(ending),
                    Outcome::Iterate(about, feedback) if about != self.id && rounds.take() => {
                        match self.send_back(about, feedback)? {
                            Ending::Done => continue,
                            ending => return Ok(ending),
                        }
                    }
                    Outcome::Iterate(_, feedback) => (feedback, &mut rounds),
                },
            };
            let (plan, index) = self.read_plan()?;
            if plan.tickets[index].kind != TicketKind::Auto {
                let switch = Command::Switch.arg(index + 1);
                let hint = hint!("fix it with {} and {}", switch, Command::Amend);
                return Ok(Ending::waiting(failure.summary, hint));
            }
            if let Some(failed) = self.call_worker(Work::Fix(&failure), tries)? {
                return Ok(failed);
            }
        }
    }

    /// Has an earlier ticket of the milestone fixed and verified, then rebases this one on it.
    fn send_back(&self, ticket: TicketId, feedback: Failure) -> Result<Ending> {
        let _turn = self.run.sending_back.lock().unwrap_or_else(PoisonError::into_inner);
        let (plan, _) = self.read_plan()?;
        let summary = TicketSummary::of(&plan, plan.require_ticket(ticket)?);
        let job = Job::open(self.run, ticket, summary, self.finished)?;
        let (run, side_effects) = job.finish(Some(feedback));
        self.run.watcher.ended(&run);
        self.ws.add_side_effects(side_effects);
        self.logs.borrow_mut().extend(run.logs);
        let mut ending = run.ending;
        match &mut ending {
            Ending::Done => self.worktree()?.rebase_on_dependencies(self.run, self.finished)?,
            Ending::Failed { reason, .. } | Ending::Waiting { reason, .. } => {
                *reason = format!("at {}, {reason}", run.ticket.slug);
            }
            _ => {}
        }
        Ok(ending)
    }

    fn verify(&self) -> Result<Option<Failure>> {
        let (plan, index) = self.read_plan()?;
        let ticket = &plan.tickets[index];
        if ticket.acceptance.is_empty() {
            return Ok(None);
        }
        self.step("verifying");
        let ticket = Some(ticket.slug.to_string());
        let results = verify(&self.ws, &VerifyOptions { ticket, ..VerifyOptions::default() })?;
        let Some(error) = verify_failure(&results, true) else { return Ok(None) };
        let (_, detail) = error.message.split_once('\n').unwrap_or_default();
        self.log(&plan, index, "verify", "")?.write(format!("{detail}\n").as_bytes());
        let (first, output) = detail.split_once('\n').unwrap_or((detail, ""));
        let (first, output) = (one_line(first), tail(output.as_bytes()));
        let summary = format!("the acceptance check {first}");
        let advice = "Fix the work, and do not weaken the check. If the check changed files, make \
            those changes yourself. The cause may be in the work of the tickets below.";
        Ok(Some(Failure { summary, detail: format!("{first}\n{output}"), advice: advice.into() }))
    }

    fn worktree(&self) -> Result<&TicketWorktree> {
        if let Some(worktree) = self.worktree.get() {
            return Ok(worktree);
        }
        let worktree = open_worktree(&self.ws, self.run, self.id, self.finished)?;
        Ok(self.worktree.get_or_init(|| worktree))
    }

    /// The plan as it is now, and the ticket's place in it. Every step begins here.
    fn read_plan(&self) -> Result<(Plan, usize)> {
        if is_interrupted() {
            return Err(Error::new(Code::Cancelled, "interrupted", "run it again"));
        }
        let plan = self.ws.current_plan()?;
        plan.require_commands_accepted()?;
        let index = plan.require_ticket(self.id)?;
        Ok((plan, index))
    }

    fn step(&self, step: &str) {
        self.run.watcher.step(&self.ticket, step);
    }

    fn log(&self, plan: &Plan, index: usize, name: &str, prompt: &str) -> Result<Log> {
        let folder = logs_folder(&self.ws, plan).join(&*plan.tickets[index].slug);
        let log = Log::begin(&folder, name, prompt)?;
        self.logs.borrow_mut().push(log.path.display().to_string());
        Ok(log)
    }
}
