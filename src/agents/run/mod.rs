//! `stack run`: workers carry out a plan, independent tickets side by side.
//!
//! A run keeps almost no state of its own. What is committed is done, so running again resumes.

mod context;
mod dependency_base;
mod ending;
mod handle;
mod job;
mod log;
mod prompt;
mod record;
mod report;
mod restack;
mod schedule;
mod worktree;

use std::fs::File;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use context::{latest_plan, worktrees_folder};
pub(crate) use ending::{Ending, TicketRun};
use handle::WorkspaceHandle;
use job::{Job, milestone};
use record::is_milestone_approved;
pub(crate) use report::{RunReport, Watcher};
use restack::restack_after_run;
use schedule::Board;
use worktree::remove_empty_folders;

use super::call::{agent_command, agent_time_limit};
use crate::commands::submit::{Selection, SubmitOptions, submit};
use crate::engine::Workspace;
use crate::engine::report::{Submitted, TicketSummary};
use crate::engine::run_state::{record_stopped_tickets, run_lock_name};
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::model::text::list;
use crate::model::{Plan, PlanStatus};
use crate::sys::{DeferredSignals, is_interrupted};
use crate::team::share::push_if_shared;

/// How many tickets are worked on at once, unless `--jobs` or `stack.jobs` says otherwise.
const JOBS: u32 = 4;

#[derive(Debug, Default)]
pub(crate) struct RunOptions {
    pub worker: Option<String>,
    pub reviewer: Option<String>,
    pub jobs: Option<u32>,
    pub timeout: Option<Duration>,
    pub submit: bool,
}

/// The agents of a run, and their time limit.
struct RunAgents {
    worker: String,
    reviewer: Option<String>,
    limit: Duration,
    /// Two milestones may have an earlier ticket in common, so they send work back in turn.
    sending_back: Mutex<()>,
}

impl RunOptions {
    fn jobs(&self, ws: &Workspace) -> Result<usize> {
        Ok(self.jobs.map_or_else(|| ws.repo.config()?.number("stack.jobs", JOBS), Ok)? as usize)
    }

    fn reviewer(&self, ws: &Workspace) -> Result<Option<String>> {
        let command = self.reviewer.as_deref().or(ws.repo.config()?.get("stack.milestoneReviewer"));
        Ok(command.filter(|line| !line.trim().is_empty()).map(str::to_owned))
    }
}

/// The order that a run would take, if every ticket took as long and none failed.
pub(crate) fn dry_run(ws: &Workspace, options: &RunOptions) -> Result<RunReport> {
    let (plan, jobs, reviewer) = (latest_plan(ws)?, options.jobs(ws)?, options.reviewer(ws)?);
    plan.require_open()?;
    let (mut board, mut waves) = (Board::default(), Vec::new());
    loop {
        let wave = board.take_ready(&plan, jobs);
        if wave.is_empty() {
            return Ok(RunReport { waves, ..RunReport::of(&plan, &board) });
        }
        for &index in &wave {
            let ticket = &plan.tickets[index];
            let is_open = ticket.open_phases().next().is_some();
            let ending = match plan.require_no_hold(index) {
                Err(error) => Ending::of(&error),
                Ok(())
                    if reviewer.is_none()
                        && ticket.milestone
                        && (is_open || !is_milestone_approved(ws, ticket.id)?) =>
                {
                    milestone::unreviewed(index, milestone::NO_REVIEWER)
                }
                Ok(()) => Ending::Done,
            };
            board.end(ticket.id, TicketRun::new(&plan, index, ending));
        }
        waves.push(wave.into_iter().map(|index| TicketSummary::of(&plan, index)).collect());
    }
}

pub(crate) fn run(
    ws: &Workspace,
    options: &RunOptions,
    watcher: &dyn Watcher,
) -> Result<RunReport> {
    let plan = ws.current_plan()?;
    require_accepted(&plan)?;
    let crew = RunAgents {
        worker: agent_command(ws, "worker", options.worker.as_deref())?,
        reviewer: options.reviewer(ws)?,
        limit: options.timeout.map_or_else(|| agent_time_limit(&ws.repo), Ok)?,
        sending_back: Mutex::default(),
    };
    if options.submit {
        ws.repo.config()?.push_remote()?;
    }
    let _lock = lock_run(ws, &plan)?;
    require_accepted(&latest_plan(ws)?)?;
    let signals = DeferredSignals::new();
    let board = work(ws, &crew, options.jobs(ws)?, watcher);
    let interrupted = signals.take();
    let board = board?;
    remove_empty_folders(ws)?;
    if interrupted {
        return Ok(RunReport { interrupted, ..RunReport::of(&ws.current_plan()?, &board) });
    }
    let lined_up = restack_after_run(ws);
    let plan = ws.current_plan()?;
    let mut report = RunReport::of(&plan, &board);
    let ended = lined_up.and_then(|lined_up| {
        report.not_restacked = lined_up.skipped;
        report.submitted = options
            .submit
            .then(|| submit_finished(ws, &plan, &board, &report))
            .transpose()?
            .flatten();
        // Teammates' runs wait for what this one has pushed.
        report.submitted.iter().try_for_each(|_| push_if_shared(ws))
    });
    record_stopped_tickets(ws, &ws.current_plan()?, report.stops())?;
    Ok(RunReport { error: ended.err(), ..report })
}

/// Gives each ticket a thread once it is ready, until none is left that can go on.
fn work(ws: &Workspace, crew: &RunAgents, jobs: usize, watcher: &dyn Watcher) -> Result<Board> {
    let (seat, mut board) = (WorkspaceHandle::of(ws)?, Board::default());
    let (sender, ended) = mpsc::channel();
    std::thread::scope(|scope| {
        loop {
            // Read again each time: a person may approve a ticket, or change a scope, meanwhile.
            let plan = ws.current_plan()?;
            let may_go_on = !is_interrupted() && require_accepted(&plan).is_ok();
            for index in board.take_ready(&plan, if may_go_on { jobs } else { 0 }) {
                let job = Job::new(&plan, index, board.finished(&plan), crew, watcher);
                let (id, seat, sender) = (plan.tickets[index].id, &seat, sender.clone());
                scope.spawn(move || sender.send((id, job.run(seat))).is_ok());
            }
            let Some((id, (run, side_effects))) =
                board.is_busy().then(|| ended.recv().ok()).flatten()
            else {
                return Ok(board);
            };
            watcher.ended(&run);
            ws.add_side_effects(side_effects);
            board.end(id, run);
        }
    })
}

/// Submits what is finished and stands, all the way down, on finished work.
fn submit_finished(
    ws: &Workspace,
    plan: &Plan,
    board: &Board,
    report: &RunReport,
) -> Result<Option<Submitted>> {
    let finished = board.finished(plan);
    let is_fit = |index: usize| {
        finished.contains(&plan.tickets[index].id)
            && report.not_restacked.iter().all(|skipped| skipped.ticket.position != index + 1)
    };
    let (fit, mut unfit): (Vec<usize>, Vec<usize>) = plan
        .stack_order()
        .into_iter()
        .partition(|&index| plan.downstack(index).into_iter().all(is_fit));
    unfit.retain(|&index| finished.contains(&plan.tickets[index].id));
    if !unfit.is_empty() {
        let slugs = list(unfit.iter().map(|&index| &plan.tickets[index].slug));
        ws.warn(format!("finished, but not submitted until the stack beneath is: {slugs}"));
    }
    let ids: Vec<_> = fit.into_iter().map(|index| plan.tickets[index].id).collect();
    (!ids.is_empty()).then(|| submit(ws, &SubmitOptions::of(Selection::These(ids)))).transpose()
}

fn require_accepted(plan: &Plan) -> Result<()> {
    plan.require_open()?;
    plan.require_trusted()?;
    match plan.status {
        PlanStatus::Accepted => Ok(()),
        _ => Err(Error::new(
            Code::NotAccepted,
            format!("plan {} has not been accepted", plan.slug),
            hint!("{} shows the commands that it would run, and accepts it", Command::PlanAccept),
        )),
    }
}

/// The right to run the plan.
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
        Error::new(
            Code::OperationInProgress,
            format!("another run is working on plan {}", plan.slug),
            hint!("wait for it to end; {} shows its progress", Command::Status),
        )
    })
}
