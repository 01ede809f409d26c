//! `stack run`: workers carry out a plan, independent tickets side by side.
//!
//! A run keeps almost no state of its own. What is committed is done, so running again resumes.

mod announce;
mod context;
mod dependency_base;
mod dry_run;
mod ending;
mod job;
mod prompt;
mod report;
mod restack;
mod schedule;
mod worktree;

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use announce::{SharedProgress, announce_end, announce_stop};
pub(crate) use dry_run::dry_run;
use ending::Awaited;
pub(crate) use ending::{Ending, TicketRun};
use job::run_job;

pub(crate) use report::{RunReport, Watcher};
use restack::restack_and_verify;
use schedule::Schedule;
use worktree::remove_empty_folders;

use super::call::{agent_command, hide_tokens_for};
use super::limits::{Budget, Limits};
use super::resolve::Resolver;
use crate::commands::submit::{Selection, SubmitOptions, submit};
use crate::engine::Workspace;
use crate::engine::conversation::Conversation;
use crate::engine::edit::require_no_worker;
use crate::engine::report::{Submitted, TicketSummary};
use crate::engine::rewrite::RewriteOptions;
use crate::engine::run_state::{record_stopped_tickets, run_lock_name, worktrees_folder};
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::TicketId;
use crate::model::text::list;
use crate::model::{Plan, PlanId, PlanStatus};
use crate::sys::{DeferredSignals, is_interrupted};
use crate::team::share::{pull_if_shared, push_if_shared};

/// How many tickets are worked on at once, unless `--jobs` or `stack.jobs` says otherwise.
const JOBS: u32 = 4;

#[derive(Debug, Default)]
pub(crate) struct RunOptions {
    pub worker: Option<String>,
    pub reviewer: Option<String>,
    pub jobs: Option<u32>,
    pub timeout: Option<Duration>,
    pub submit: bool,
    pub budget: Option<Budget>,
    pub split_tasks: bool,
    /// The tickets not to work on, each with the reason.
    pub left_out: Vec<(TicketId, String)>,
}

/// What all jobs of a run share.
struct Run<'a> {
    folder: &'a Path,
    plan: PlanId,
    watcher: &'a dyn Watcher,
    worker: String,
    reviewer: Option<String>,
    limits: Limits,
    jobs: usize,
    split_tasks: bool,
    /// Two milestones may have an earlier ticket in common, so they send work back in turn.
    sending_back: Mutex<()>,
}

impl Run<'_> {
    /// Offers the conflicts of a rewrite to the worker, and returns whether the ticket has moved.
    fn resolve(
        &self,
        ws: &Workspace,
        plan: &Plan,
        ticket: usize,
        options: impl Fn() -> RewriteOptions,
    ) -> Result<bool> {
        let resolver = Resolver { ws, command: &self.worker, limits: &self.limits, plan, ticket };
        match resolver.rewrite(options) {
            Err(error)
                if matches!(error.code, Code::Conflict | Code::Waiting | Code::WorkerFailed) =>
            {
                ws.warn(format!("{}: {error}", plan.label(ticket)));
                Ok(false)
            }
            Err(error) => Err(error),
            Ok(()) => {
                let (label, diff) = (plan.label(ticket), Command::Diff.arg(ticket + 1));
                ws.warn(hint!("the worker resolved a conflict in {label}; {} shows it", diff));
                Ok(true)
            }
        }
    }
}

impl RunOptions {
    fn schedule(&self, plan: &Plan) -> Schedule {
        let mut schedule = Schedule::default();
        for (id, reason) in &self.left_out {
            plan.index_of(*id)
                .into_iter()
                .for_each(|index| schedule.leave_out(plan, index, reason.clone()));
        }
        schedule
    }

    fn jobs(&self, ws: &Workspace) -> Result<usize> {
        Ok(self.jobs.map_or_else(|| ws.repo.config()?.number("stack.jobs", JOBS), Ok)? as usize)
    }

    fn reviewer(&self, ws: &Workspace) -> Result<Option<String>> {
        let command = self.reviewer.as_deref().or(ws.repo.config()?.get("stack.milestoneReviewer"));
        Ok(command.filter(|line| !line.trim().is_empty()).map(str::to_owned))
    }
}

pub(crate) fn run(
    ws: &Workspace,
    options: &RunOptions,
    watcher: &dyn Watcher,
) -> Result<RunReport> {
    require_no_worker(ws, "start a run")?;
    let plan = ws.current_plan()?;
    require_accepted(&plan)?;
    let worker = agent_command(ws, Flag::Worker, options.worker.as_deref())?;
    hide_tokens_for(ws, &worker);
    let (reviewer, jobs) = (options.reviewer(ws)?, options.jobs(ws)?);
    let limits = Limits::new(&ws.repo, options.timeout, options.budget)?;
    if options.submit {
        ws.repo.config()?.push_remote()?;
    }
    let lock = lock_run(ws, &plan)?;
    let progress = SharedProgress::new(ws, &plan, watcher)?;
    let run = Run {
        folder: &ws.folder,
        plan: plan.id,
        watcher: &progress,
        worker,
        reviewer,
        limits,
        jobs,
        split_tasks: options.split_tasks,
        sending_back: Mutex::default(),
    };
    let (mut report, schedule) = carry_out(ws, &run, options)?;
    report.usage = run.limits.spent().reported();
    let plan = ws.current_plan()?;
    for ticket in &mut report.tickets {
        if let Some(id) =
            plan.tickets.iter().find(|it| it.slug == ticket.ticket.slug).map(|it| it.id)
        {
            ticket.usage = Conversation::read(ws, id)?.usage.reported();
        }
    }
    // A hook may answer, and start the next run.
    drop(progress);
    drop(lock);
    let mut others = report.tickets.iter().filter(|it| !schedule.is_announced(&it.ticket.slug));
    others.try_for_each(|ticket| announce_stop(ws, watcher, ticket))?;
    watcher.hide(true);
    announce_end(ws, &report).map(|()| report)
}

fn carry_out(ws: &Workspace, run: &Run, options: &RunOptions) -> Result<(RunReport, Schedule)> {
    let plan = pull_if_shared(ws)?.plan;
    require_accepted(&plan)?;
    let (signals, mut schedule) = (DeferredSignals::new(), options.schedule(&plan));
    let mut retried = HashSet::new();
    let restacked = loop {
        let restacked = run_jobs(ws, run, &mut schedule)
            .map(|()| (!is_interrupted()).then(|| restack_and_verify(ws, run, &mut schedule)));
        // The restack may have resolved the conflict that kept a ticket from starting.
        let mut stuck = schedule.awaiting(Awaited::Restack);
        stuck.retain(|&id| retried.insert(id));
        if stuck.is_empty()
            || !matches!(&restacked, Ok(Some(Ok(report))) if report.skipped.is_empty())
        {
            break restacked;
        }
        stuck.into_iter().for_each(|id| schedule.reopen(id));
    };
    let interrupted = signals.take();
    let restacked = restacked?;
    remove_empty_folders(ws)?;
    let plan = ws.current_plan()?;
    let mut report = RunReport::of(&plan, &schedule);
    let Some(restacked) = restacked.filter(|_| !interrupted) else {
        record_stopped_tickets(ws, &plan, report.stops())?;
        return Ok((RunReport { interrupted, ..report }, schedule));
    };
    let ended = restacked.and_then(|restacked| {
        report.not_restacked = restacked.skipped;
        if options.submit {
            report.submitted = submit_finished(ws, &plan, &schedule, &report)?;
        }
        // Teammates' runs wait for what this one has pushed.
        report.submitted.iter().try_for_each(|_| push_if_shared(ws))
    });
    record_stopped_tickets(ws, &ws.current_plan()?, report.stops())?;
    Ok((RunReport { error: ended.err(), ..report }, schedule))
}

/// Gives each ticket a thread once it is ready, until none is left that can go on.
fn run_jobs(ws: &Workspace, run: &Run, schedule: &mut Schedule) -> Result<()> {
    let (sender, ended) = mpsc::channel();
    std::thread::scope(|scope| {
        loop {
            // Read again each time: a person may approve a ticket, or change a scope, meanwhile.
            let plan = ws.current_plan()?;
            for id in schedule.awaiting(Awaited::Answer) {
                if Conversation::read(ws, id)?.question.is_none() {
                    schedule.reopen(id);
                }
            }
            let may_start = !is_interrupted() && require_accepted(&plan).is_ok();
            for index in schedule.take_ready(&plan, if may_start { run.jobs } else { 0 }) {
                let (id, ticket) = (plan.tickets[index].id, TicketSummary::of(&plan, index));
                let (finished, sender) = (schedule.finished(&plan), sender.clone());
                scope.spawn(move || sender.send((id, run_job(run, id, ticket, &finished))).is_ok());
            }
            let next = schedule.is_busy().then(|| ended.recv().ok()).flatten();
            let Some((id, (result, side_effects))) = next else { return Ok(()) };
            run.watcher.ended(&result);
            ws.add_side_effects(side_effects);
            if result.awaits != Some(Awaited::Restack) {
                announce_stop(ws, run.watcher, &result)?;
            }
            schedule.end(id, result);
        }
    })
}

/// Submits each finished ticket that has only finished tickets below it.
fn submit_finished(
    ws: &Workspace,
    plan: &Plan,
    schedule: &Schedule,
    report: &RunReport,
) -> Result<Option<Submitted>> {
    let finished = schedule.finished(plan);
    let is_complete = |index: usize| {
        finished.contains(&plan.tickets[index].id)
            && report.not_restacked.iter().all(|skipped| skipped.ticket.position != index + 1)
    };
    let is_ready = |&index: &usize| plan.downstack(index).into_iter().all(is_complete);
    let (ready, mut held_back): (Vec<_>, Vec<_>) =
        plan.stack_order().into_iter().partition(is_ready);
    held_back.retain(|&index| finished.contains(&plan.tickets[index].id));
    if !held_back.is_empty() {
        let slugs = list(held_back.iter().map(|&index| &plan.tickets[index].slug));
        ws.warn(format!("finished, but not submitted until the tickets below are: {slugs}"));
    }
    let ids: Vec<_> = ready.into_iter().map(|index| plan.tickets[index].id).collect();
    (!ids.is_empty()).then(|| submit(ws, &SubmitOptions::of(Selection::These(ids)))).transpose()
}

fn require_accepted(plan: &Plan) -> Result<()> {
    plan.require_open()?;
    plan.require_commands_accepted()?;
    if plan.status == PlanStatus::Accepted {
        return Ok(());
    }
    let message = format!("plan {} has not been accepted", plan.slug);
    let hint =
        hint!("{} shows the commands that it would run, and accepts it", Command::PlanAccept);
    Err(Error::new(Code::NotAccepted, message, hint))
}

/// Takes the lock that allows one run of a plan at a time.
fn lock_run(ws: &Workspace, plan: &Plan) -> Result<File> {
    ws.require_no_conflict()?;
    if ws.folder.starts_with(worktrees_folder(&ws.repo, plan)?) {
        return Err(Error::new(
            Code::WorktreeBusy,
            "this is a worktree that the run makes and removes",
            "run it from your own checkout",
        ));
    }
    ws.store.lock_if_free(&run_lock_name(plan))?.ok_or_else(|| {
        let message = format!("another run is working on plan {}", plan.slug);
        let hint = hint!("wait for it to end; {} shows its progress", Command::Status);
        Error::new(Code::OperationInProgress, message, hint)
    })
}
