//! `stack next`: what can be done now, most urgent first, and what is blocked.

mod team;
mod work;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::run_state::{broken_worktrees, is_being_run, stopped_tickets};
use crate::engine::script::CheckedOut;
use crate::engine::survey::Stack;
use crate::error::{Code, Result};
use crate::git::Worktree;
use crate::hint::{Action, Arguments, Command, Flag, Hint, hint};
use crate::model::text::count;
use crate::model::{Link, PlanStatus, Slug, Ticket, TicketKind};
use crate::store::RecordKind;
use crate::txn::Txn;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Next {
    pub ready: Vec<Step>,
    pub held: Vec<Hold>,
    /// Whoever does the work must follow these.
    pub closed_decisions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepKind {
    NewPlan,
    AddTicket,
    AddPhase,
    Commit,
    Continue,
    Abort,
    Wait,
    Run,
    Doctor,
    RetryHooks,
    Restack,
    Task,
    CommitPhase,
    Switch,
    Start,
    Submit,
    Amend,
    Feedback,
    Land,
    Sync,
    PushPlan,
}

#[derive(Debug, Serialize)]
pub(crate) struct Step {
    pub action: StepKind,
    pub command: Action,
    pub summary: Hint,
    pub ticket: Option<Slug>,
    /// The phase's selector.
    pub phase: Option<String>,
    pub kind: Option<TicketKind>,
    pub skills: Vec<String>,
    /// The phase's tasks that can be worked on now: several if they are parallel.
    pub tasks: Vec<ReadyTask>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ReadyTask {
    /// Its selector.
    pub task: String,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Hold {
    pub ticket: Slug,
    /// The selector of the task that is held, if it is not the whole ticket.
    pub task: Option<String>,
    /// The tickets that it waits for.
    pub waits_for: Vec<Slug>,
    /// The command with which a person approves it. It is never among the ready steps, so that
    /// an agent that follows those cannot approve its own work.
    pub approve: Option<Action>,
    pub summary: String,
}

impl Next {
    /// What a run is doing, or why the last one stopped.
    pub fn run_summaries(&self) -> impl Iterator<Item = String> {
        let steps =
            self.ready.iter().filter(|step| matches!(step.action, StepKind::Wait | StepKind::Run));
        steps.map(|step| step.summary.to_string())
    }

    /// If all the work waits for a person's approval: what waits, and the command that approves it.
    pub fn waiting(&self) -> Option<Hint> {
        let idle = self.ready.iter().all(|step| step.action == StepKind::Sync);
        let mut held = self.held.iter().filter(|hold| idle && hold.waits_for.is_empty());
        let hold = held.find(|hold| hold.approve.is_some())?;
        Some(hint!("{}: {}", &hold.summary, hold.approve.clone()?))
    }
}

impl Step {
    fn new(action: StepKind, command: impl Into<Action>, summary: impl Into<Hint>) -> Self {
        let (command, summary) = (command.into(), summary.into());
        Self {
            action,
            command,
            summary,
            ticket: None,
            phase: None,
            kind: None,
            skills: Vec::new(),
            tasks: Vec::new(),
        }
    }

    fn on(self, stack: &Stack, index: usize) -> Self {
        let Ticket { slug, kind, skills, .. } = &stack.plan.tickets[index];
        Self { ticket: Some(slug.clone()), kind: Some(*kind), skills: skills.clone(), ..self }
    }
}

impl Hold {
    fn new(ticket: &Ticket, summary: String) -> Self {
        let ticket = ticket.slug.clone();
        Self { ticket, task: None, waits_for: Vec::new(), approve: None, summary }
    }
}

pub(crate) fn next(ws: &Workspace) -> Result<Next> {
    match ws.stack() {
        Err(error) if error.code == Code::NoPlan => {
            let import = Command::PlanImport.arg("FILE");
            let summary = hint!("Write a plan, or read one with {}", import);
            let step = Step::new(StepKind::NewPlan, Command::PlanNew, summary);
            Ok(Next { ready: vec![step], ..Next::default() })
        }
        stack => next_for(ws, &stack?),
    }
}

pub(super) fn next_for(ws: &Workspace, stack: &Stack) -> Result<Next> {
    let plan = &stack.plan;
    let mut next = Next { closed_decisions: plan.closed_decisions.clone(), ..Next::default() };
    let paused = ws.paused()?;
    if let Some(paused) = paused.filter(|it| it.script.plan.id == plan.id || ws.is_here(it)) {
        let summary = hint!("{}; resolve it, or run {}", paused.error().message, Command::Abort);
        next.ready.push(match paused.checked_out(&ws.repo)? {
            CheckedOut::Other => {
                let summary = format!("{}, which is no longer checked out", paused.error());
                Step::new(StepKind::Abort, Command::Abort, summary)
            }
            _ => Step::new(StepKind::Continue, Command::Continue, summary),
        });
        return Ok(next);
    }
    if is_being_run(ws, plan) {
        let summary = hint!("Wait for the {} that is working on this plan", Command::Run);
        next.ready.push(Step::new(StepKind::Wait, Command::Status, summary));
        return Ok(next);
    }
    let stopped = stopped_tickets(ws, plan)?;
    if !stopped.is_empty() && !broken_worktrees(&ws.repo)?.is_empty() {
        let fix = Command::Doctor.flag(Flag::Fix);
        next.ready.push(Step::new(StepKind::Doctor, fix, "A run's worktree has lost its .git"));
    }
    for (index, reason) in stopped {
        let summary = format!("A run stopped at {}: {reason}", plan.label(index));
        next.ready.push(Step::new(StepKind::Run, Command::Run, summary).on(stack, index));
    }
    add_repairs(ws, stack, &mut next)?;
    if plan.status != PlanStatus::Abandoned {
        work::add(stack, &mut next);
    }
    hold_checked_out_elsewhere(ws, stack, &mut next)?;
    if plan.shared.is_some() {
        team::adjust(ws, stack, &mut next)?;
    }
    if ws.implied_plan().ok() != Some(plan.id) {
        let approvals = next.held.iter_mut().filter_map(|hold| hold.approve.as_mut());
        for command in next.ready.iter_mut().map(|step| &mut step.command).chain(approvals) {
            *command = command.clone().option(Flag::Plan, &plan.slug);
        }
    }
    Ok(next)
}

/// `stack switch` refuses a branch that another worktree has checked out.
fn hold_checked_out_elsewhere(ws: &Workspace, stack: &Stack, next: &mut Next) -> Result<()> {
    if next.ready.iter().all(|step| step.action != StepKind::Switch) {
        return Ok(());
    }
    let (plan, worktrees) = (&stack.plan, ws.repo.worktrees()?);
    for (index, ticket) in plan.tickets.iter().enumerate() {
        let holder = ticket.branch().and_then(|it| worktrees.iter().find(|tree| tree.holds(it)));
        let Some(Worktree { root, .. }) = holder else { continue };
        let is_switch = |step: &mut Step| {
            step.action == StepKind::Switch && step.ticket.as_ref() == Some(&ticket.slug)
        };
        if next.ready.extract_if(.., is_switch).count() > 0 {
            let summary = format!("{} is checked out in {}", plan.label(index), root.display());
            next.held.push(Hold::new(ticket, summary));
        }
    }
    Ok(())
}

fn add_repairs(ws: &Workspace, stack: &Stack, next: &mut Next) -> Result<()> {
    let plan = &stack.plan;
    let is_broken = |index: usize| {
        stack.is_missing(index)
            || plan.tickets[index].phases.iter().any(|phase| phase.linked(Link::Missing).is_some())
    };
    let fix = |summary: &str| Step::new(StepKind::Doctor, Command::Doctor.flag(Flag::Fix), summary);
    if let Some(index) = plan.live_tickets().find(|&index| stack.is_lost(index)) {
        let summary = format!("The branch of {} and its commits are gone", plan.label(index));
        let abandon = Command::TicketAbandon.arg(index + 1);
        next.ready.push(Step::new(StepKind::Doctor, abandon, summary).on(stack, index));
    } else if let Some(index) = plan.live_tickets().find(|&index| is_broken(index)) {
        let summary = format!("The branch or a commit of {} is missing", plan.label(index));
        next.ready.push(fix(&summary).on(stack, index));
    } else if Txn::unfinished(&ws.store)?.is_some() && Txn::try_lock(&ws.repo, &ws.store)?.is_some()
    {
        next.ready.push(fix("A command was interrupted"));
    }
    if let waiting @ 1.. = ws.hooks().undelivered()?.len() {
        let summary = format!("Deliver {} again", count(waiting, "hook event"));
        next.ready.push(Step::new(StepKind::RetryHooks, Command::HooksRetry, summary));
    }
    // A ticket that went onto local trunk's own commits would publish them.
    let unpushed =
        plan.base_branch.as_ref().map(|it| ws.store.record(RecordKind::UnpushedTrunk, it));
    let is_kept_off =
        unpushed.transpose()?.flatten().is_some_and(|tip| Some(tip) == stack.trunk.local);
    let is_on_remote_trunk = |index: usize| {
        let base = plan.tickets[index].live().map(|it| it.base);
        is_kept_off
            && plan.parent(index).is_none()
            && base.is_some_and(|it| stack.trunk.remote.contains(&it))
    };
    let outdated =
        plan.live_tickets().find(|&index| stack.needs_restack(index) && !is_on_remote_trunk(index));
    if let Some(index) = outdated.filter(|_| plan.status != PlanStatus::Abandoned) {
        let summary = format!("Put {} back on its parent", plan.label(index));
        next.ready.push(Step::new(StepKind::Restack, Command::Restack, summary).on(stack, index));
    }
    Ok(())
}
