//! `stack next`: all that can be done now, the most pressing first, and what holds the rest.

mod team;
mod work;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::run_state::{is_being_run, stopped_tickets};
use crate::engine::survey::Stack;
use crate::error::{Code, Result};
use crate::hint::{Action, Arguments, Command, Flag, Hint, hint};
use crate::model::text::count;
use crate::model::{Link, PlanStatus, Slug, TicketKind};
use crate::txn::Txn;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Next {
    pub ready: Vec<Step>,
    pub held: Vec<Hold>,
    /// They bind whoever does the work.
    pub closed_decisions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepKind {
    NewPlan,
    AddTicket,
    AddPhase,
    Continue,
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
    Land,
    Sync,
    PushPlan,
}

#[derive(Debug, Serialize)]
pub(crate) struct Step {
    pub action: StepKind,
    pub command: Action,
    pub summary: String,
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
    pub fn of_runs(&self) -> impl Iterator<Item = &str> {
        let steps =
            self.ready.iter().filter(|step| matches!(step.action, StepKind::Wait | StepKind::Run));
        steps.map(|step| &*step.summary)
    }

    /// If only a person's approval can get the work going again: what waits, and the command.
    pub fn waiting(&self) -> Option<String> {
        let idle = self.ready.iter().all(|step| step.action == StepKind::Sync);
        let hold = self
            .held
            .iter()
            .find(|hold| idle && hold.approve.is_some() && hold.waits_for.is_empty())?;
        Some(hint!("{}: {}", &hold.summary, hold.approve.clone()?).to_string())
    }
}

impl Step {
    fn new(action: StepKind, command: impl Into<Action>, summary: impl Into<Hint>) -> Self {
        let (command, summary) = (command.into(), summary.into().to_string());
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
        let ticket = &stack.plan.tickets[index];
        Self {
            ticket: Some(ticket.slug.clone()),
            kind: Some(ticket.kind),
            skills: ticket.skills.clone(),
            ..self
        }
    }
}

pub(crate) fn next(ws: &Workspace) -> Result<Next> {
    match ws.stack() {
        Err(error) if error.code == Code::NoPlan => {
            let step = Step::new(
                StepKind::NewPlan,
                Command::PlanNew,
                hint!("Write a plan, or read one with {}", Command::PlanImport.arg("FILE")),
            );
            Ok(Next { ready: vec![step], ..Next::default() })
        }
        stack => next_for(ws, &stack?),
    }
}

pub(super) fn next_for(ws: &Workspace, stack: &Stack) -> Result<Next> {
    let plan = &stack.plan;
    let mut next = Next { closed_decisions: plan.closed_decisions.clone(), ..Next::default() };
    if let Some(paused) =
        ws.paused()?.filter(|paused| paused.script.plan.id == plan.id || ws.is_here(paused))
    {
        next.ready.push(Step::new(
            StepKind::Continue,
            Command::Continue,
            hint!("{}; resolve it, or run {}", paused.error().message, Command::Abort),
        ));
        return Ok(next);
    }
    if is_being_run(ws, plan) {
        next.ready.push(Step::new(
            StepKind::Wait,
            Command::Status,
            hint!("Wait for the {} that is working on this plan", Command::Run),
        ));
        return Ok(next);
    }
    for (index, reason) in stopped_tickets(ws, plan)? {
        let summary = format!("A run stopped at {}: {reason}", plan.label(index));
        next.ready.push(Step::new(StepKind::Run, Command::Run, summary).on(stack, index));
    }
    repairs(ws, stack, &mut next)?;
    if plan.status != PlanStatus::Abandoned {
        work::add(stack, &mut next);
    }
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

fn repairs(ws: &Workspace, stack: &Stack, next: &mut Next) -> Result<()> {
    let plan = &stack.plan;
    let is_broken = |index: usize| {
        stack.is_missing(index)
            || plan.tickets[index].phases.iter().any(|phase| phase.linked(Link::Missing).is_some())
    };
    if let Some(index) = plan.live_tickets().find(|&index| is_broken(index)) {
        let summary = format!("The branch or a commit of {} has gone", plan.label(index));
        next.ready.push(
            Step::new(StepKind::Doctor, Command::Doctor.flag(Flag::Fix), summary).on(stack, index),
        );
    } else if Txn::unfinished(&ws.store)?.is_some() && Txn::try_lock(&ws.repo, &ws.store)?.is_some()
    {
        next.ready.push(Step::new(
            StepKind::Doctor,
            Command::Doctor.flag(Flag::Fix),
            "A command was interrupted",
        ));
    }
    if let waiting @ 1.. = ws.hooks().undelivered()?.len() {
        next.ready.push(Step::new(
            StepKind::RetryHooks,
            Command::HooksRetry,
            format!("Deliver {} again", count(waiting, "hook event")),
        ));
    }
    if let Some(index) = plan
        .live_tickets()
        .find(|&index| stack.needs_restack(index))
        .filter(|_| plan.status != PlanStatus::Abandoned)
    {
        next.ready.push(
            Step::new(
                StepKind::Restack,
                Command::Restack,
                format!("Put {} back on its parent", plan.label(index)),
            )
            .on(stack, index),
        );
    }
    Ok(())
}
