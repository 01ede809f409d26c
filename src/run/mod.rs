//! `stack run`: workers carry out a plan, independent tickets side by side.
//!
//! A run keeps almost no state of its own. What is committed is done, so running again resumes.

mod attempt;
mod job;
mod log;
mod milestone;
mod prompt;
mod report;
mod schedule;

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use job::Job;
pub(crate) use report::{Ending, RunReport, TicketRun, Watcher};
use schedule::Board;

use crate::error::{Code, Error, Result};
use crate::model::text::list;
use crate::model::{Plan, PlanStatus};
use crate::ops::{Mention, Selection, SubmitOptions, Submitted, Workspace};
use crate::sys::{DeferredSignals, is_interrupted};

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
struct Crew {
    worker: String,
    reviewer: Option<String>,
    limit: Duration,
    /// Two milestones may have an earlier ticket in common, so they send work back in turn.
    sending_back: Mutex<()>,
}

impl RunOptions {
    fn jobs(&self, ws: &Workspace) -> Result<usize> {
        Ok(self.jobs.map_or_else(|| ws.settings()?.number("stack.jobs", JOBS), Ok)? as usize)
    }

    fn reviewer(&self, ws: &Workspace) -> Result<Option<String>> {
        let command = self.reviewer.as_deref().or(ws.settings()?.get("stack.milestoneReviewer"));
        Ok(command.filter(|line| !line.trim().is_empty()).map(str::to_owned))
    }
}

/// The order that a run would take, if every ticket took as long and none failed.
pub(crate) fn rehearse(ws: &Workspace, options: &RunOptions) -> Result<RunReport> {
    let (plan, jobs, reviewer) = (ws.latest_subject()?, options.jobs(ws)?, options.reviewer(ws)?);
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
                        && (is_open || !ws.is_milestone_approved(ticket.id)?) =>
                {
                    milestone::unreviewed(index, milestone::NO_REVIEWER)
                }
                Ok(()) => Ending::Done,
            };
            board.end(ticket.id, TicketRun::new(&plan, index, ending));
        }
        waves.push(wave.into_iter().map(|index| Mention::of(&plan, index)).collect());
    }
}

pub(crate) fn run(
    ws: &Workspace,
    options: &RunOptions,
    watcher: &dyn Watcher,
) -> Result<RunReport> {
    let plan = ws.subject()?;
    require_accepted(&plan)?;
    let crew = Crew {
        worker: ws.agent_command("worker", options.worker.as_deref())?,
        reviewer: options.reviewer(ws)?,
        limit: options.timeout.map_or_else(|| ws.agent_time_limit(), Ok)?,
        sending_back: Mutex::default(),
    };
    if options.submit {
        ws.settings()?.push_remote()?;
    }
    let _lock = ws.lock_run(&plan)?;
    require_accepted(&ws.latest_subject()?)?;
    let signals = DeferredSignals::new();
    let board = work(ws, &crew, options.jobs(ws)?, watcher);
    let interrupted = signals.take();
    let board = board?;
    ws.sweep_desks()?;
    if interrupted {
        return Ok(RunReport { interrupted, ..RunReport::of(&ws.subject()?, &board) });
    }
    let lined_up = ws.line_up();
    let plan = ws.subject()?;
    let mut report = RunReport::of(&plan, &board);
    let ended = lined_up.and_then(|lined_up| {
        report.not_restacked = lined_up.skipped;
        report.submitted =
            options.submit.then(|| submit(ws, &plan, &board, &report)).transpose()?.flatten();
        // Teammates' runs wait for what this one has pushed.
        report.submitted.iter().try_for_each(|_| ws.push_if_shared())
    });
    ws.note_stops(&ws.subject()?, report.stops())?;
    Ok(RunReport { error: ended.err(), ..report })
}

/// Gives each ticket a thread once it is ready, until none is left that can go on.
fn work(ws: &Workspace, crew: &Crew, jobs: usize, watcher: &dyn Watcher) -> Result<Board> {
    let (seat, mut board) = (ws.seat()?, Board::default());
    let (sender, ended) = mpsc::channel();
    std::thread::scope(|scope| {
        loop {
            // Read again each time: a person may approve a ticket, or change a scope, meanwhile.
            let plan = ws.subject()?;
            let may_go_on = !is_interrupted() && require_accepted(&plan).is_ok();
            for index in board.take_ready(&plan, if may_go_on { jobs } else { 0 }) {
                let job = Job::new(&plan, index, board.finished(&plan), crew, watcher);
                let (id, seat, sender) = (plan.tickets[index].id, &seat, sender.clone());
                scope.spawn(move || sender.send((id, job.run(seat))).is_ok());
            }
            let Some((id, (run, aftermath))) = board.is_busy().then(|| ended.recv().ok()).flatten()
            else {
                return Ok(board);
            };
            watcher.ended(&run);
            ws.take_on(aftermath);
            board.end(id, run);
        }
    })
}

/// Submits what is finished and stands, all the way down, on finished work.
fn submit(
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
    (!ids.is_empty()).then(|| ws.submit(&SubmitOptions::of(Selection::These(ids)))).transpose()
}

fn require_accepted(plan: &Plan) -> Result<()> {
    plan.require_open()?;
    plan.require_trusted()?;
    match plan.status {
        PlanStatus::Accepted => Ok(()),
        _ => Err(Error::new(
            Code::NotAccepted,
            format!("plan {} has not been accepted", plan.slug),
            "`stack plan accept` shows the commands that it would run, and accepts it",
        )),
    }
}
