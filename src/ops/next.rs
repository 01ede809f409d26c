//! `stack next`: all that can be done now, the most pressing first, and what holds the rest.

use serde::Serialize;

use super::Workspace;
use super::survey::Stack;
use crate::error::{Code, Result};
use crate::model::text::{count, list};
use crate::model::{Approval, Link, PhaseAt, PlanStatus, Slug, TaskAt, TicketKind, TicketStatus};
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
pub(crate) enum Action {
    NewPlan,
    AddTicket,
    AddPhase,
    Continue,
    Doctor,
    RetryHooks,
    Restack,
    Task,
    CommitPhase,
    Switch,
    Start,
    Submit,
    Approve,
    Sync,
}

#[derive(Debug, Serialize)]
pub(crate) struct Step {
    pub action: Action,
    pub command: String,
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
    pub needs_approval: bool,
    pub summary: String,
}

impl Step {
    fn new(action: Action, command: &str, summary: impl Into<String>) -> Self {
        let (command, summary) = (format!("stack {command}"), summary.into());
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

impl Workspace {
    pub(crate) fn next(&self) -> Result<Next> {
        match self.stack() {
            Err(error) if error.code == Code::NoPlan => {
                let step = Step::new(
                    Action::NewPlan,
                    "plan new",
                    "Write a plan, or read one with `stack plan import FILE`",
                );
                Ok(Next { ready: vec![step], ..Next::default() })
            }
            stack => self.next_for(&stack?),
        }
    }

    pub(super) fn next_for(&self, stack: &Stack) -> Result<Next> {
        let plan = &stack.plan;
        let mut next = Next { closed_decisions: plan.closed_decisions.clone(), ..Next::default() };
        if let Some(paused) = self
            .paused()?
            .filter(|paused| paused.rewrite.plan.id == plan.id || self.is_here(paused))
        {
            next.ready.push(Step::new(
                Action::Continue,
                "continue",
                format!("{}; resolve it, or run `stack abort`", paused.in_the_way()),
            ));
            return Ok(next);
        }
        self.repairs(stack, &mut next)?;
        if plan.status != PlanStatus::Abandoned {
            work(stack, &mut next);
            reviews(stack, &mut next);
        }
        // What waits for a person comes after all that does not, but before merely waiting.
        next.ready
            .sort_by_key(|step| (step.action == Action::Sync, step.action == Action::Approve));
        if self.implied_plan().ok() != Some(plan.id) {
            next.ready
                .iter_mut()
                .for_each(|step| step.command += &format!(" --plan {}", plan.slug));
        }
        Ok(next)
    }

    fn repairs(&self, stack: &Stack, next: &mut Next) -> Result<()> {
        let plan = &stack.plan;
        let is_broken = |index: usize| {
            stack.is_missing(index)
                || plan.tickets[index]
                    .phases
                    .iter()
                    .any(|phase| phase.linked(Link::Missing).is_some())
        };
        if let Some(index) = plan.live_tickets().find(|&index| is_broken(index)) {
            let summary = format!("The branch or a commit of {} has gone", plan.label(index));
            next.ready.push(Step::new(Action::Doctor, "doctor --fix", summary).on(stack, index));
        } else if Txn::unfinished(&self.store)?.is_some()
            && Txn::try_lock(&self.repo, &self.store)?.is_some()
        {
            next.ready.push(Step::new(Action::Doctor, "doctor --fix", "A command was interrupted"));
        }
        if let waiting @ 1.. = self.hooks().undelivered()?.len() {
            next.ready.push(Step::new(
                Action::RetryHooks,
                "hooks retry",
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
                    Action::Restack,
                    "restack",
                    format!("Put {} back on its parent", plan.label(index)),
                )
                .on(stack, index),
            );
        }
        Ok(())
    }
}

/// Phases to commit, the checked-out ticket's first, then tickets to start.
fn work(stack: &Stack, next: &mut Next) {
    let plan = &stack.plan;
    let mut started: Vec<usize> = plan
        .live_tickets()
        .filter(|&index| plan.tickets[index].status != TicketStatus::Completed)
        .collect();
    started.sort_by_key(|&index| Some(index) != stack.current());
    for index in started {
        let ticket = &plan.tickets[index];
        match ticket.open_phases().next() {
            Some(_) if ticket.approval == Approval::Required => hold_ticket(stack, index, next),
            Some(phase) => phase_work(stack, PhaseAt { ticket: index, phase }, next),
            None if ticket.active_phases().next().is_none() && stack.commits(index).is_empty() => {
                let summary = format!("Give {} a phase", plan.label(index));
                next.ready.push(
                    Step::new(Action::AddPhase, &format!("phase add {} NAME", index + 1), summary)
                        .on(stack, index),
                );
            }
            None => {}
        }
    }
    if !plan.status.is_open() {
        return;
    }
    for (index, ticket) in
        plan.tickets.iter().enumerate().filter(|(_, ticket)| ticket.status == TicketStatus::Pending)
    {
        if ticket.approval == Approval::Required || !plan.blockers(index).is_empty() {
            hold_ticket(stack, index, next);
        } else {
            let is_first = next.ready.iter().all(|step| step.action != Action::Start);
            let command = if is_first { "start".into() } else { format!("start {}", index + 1) };
            next.ready.push(
                Step::new(Action::Start, &command, format!("Start {}", plan.label(index)))
                    .on(stack, index),
            );
        }
    }
    if !plan.tickets.iter().any(|ticket| ticket.counts()) {
        next.ready.push(Step::new(
            Action::AddTicket,
            "ticket add NAME",
            "Give the plan its first ticket",
        ));
    }
}

fn hold_ticket(stack: &Stack, index: usize, next: &mut Next) {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    let blockers = if ticket.cut.is_none() { plan.blockers(index) } else { Vec::new() };
    let needs_approval = ticket.approval == Approval::Required;
    if needs_approval && blockers.is_empty() {
        let summary = format!("A person must approve {}", plan.label(index));
        next.ready.push(
            Step::new(Action::Approve, &format!("ticket approve {}", index + 1), summary)
                .on(stack, index),
        );
    }
    let reasons = blockers
        .iter()
        .map(|&blocker| plan.label(blocker))
        .chain(needs_approval.then(|| "approval".into()));
    next.held.push(Hold {
        ticket: ticket.slug.clone(),
        task: None,
        summary: format!("{} waits for {}", plan.label(index), list(reasons)),
        waits_for: blockers.iter().map(|&blocker| plan.tickets[blocker].slug.clone()).collect(),
        needs_approval,
    });
}

fn phase_work(stack: &Stack, at: PhaseAt, next: &mut Next) {
    let plan = &stack.plan;
    let (held, tasks): (Vec<TaskAt>, Vec<TaskAt>) = plan
        .tasks_up_next(at)
        .into_iter()
        .partition(|&task| plan.task(task).approval == Approval::Required);
    for &task in &held {
        let summary = format!("A person must approve {}", plan.task_label(task));
        next.ready.push(
            Step::new(Action::Approve, &format!("task approve {task}"), summary)
                .on(stack, at.ticket),
        );
    }
    let waiting = plan
        .phase(at)
        .active_tasks()
        .filter(|(_, task)| task.is_open() && task.approval == Approval::Required);
    next.held.extend(waiting.map(|(task, _)| TaskAt { phase: at, task }).map(|task| Hold {
        ticket: plan.tickets[at.ticket].slug.clone(),
        task: Some(task.to_string()),
        waits_for: Vec::new(),
        needs_approval: true,
        summary: format!("{} waits for approval", plan.task_label(task)),
    }));
    if tasks.is_empty() && !held.is_empty() {
        return;
    }
    let label = plan.phase_label(at);
    let step = match (stack.current() == Some(at.ticket), stack.adoptable(at.ticket), tasks.first())
    {
        (false, ..) => Step::new(
            Action::Switch,
            &format!("switch {}", at.ticket + 1),
            format!("Go on with {label}"),
        ),
        (true, _, Some(first)) if plan.held_task(at).is_some() => {
            Step::new(Action::Task, &format!("task done {first}"), format!("Work on {label}"))
        }
        (true, Some(commit), _) => Step::new(
            Action::CommitPhase,
            "commit-phase",
            format!("Adopt {} as {label}, or make its changes", commit.id.short()),
        ),
        (true, None, _) => Step::new(
            Action::CommitPhase,
            "commit-phase",
            format!("Make the changes for {label}, then commit them"),
        ),
    };
    let tasks = tasks
        .iter()
        .map(|&task| ReadyTask { task: task.to_string(), text: plan.task(task).text.clone() });
    next.ready.push(Step {
        phase: Some(at.to_string()),
        tasks: tasks.collect(),
        ..step.on(stack, at.ticket)
    });
}

/// Tickets to submit, and then only waiting for their reviews.
fn reviews(stack: &Stack, next: &mut Next) {
    let plan = &stack.plan;
    let mut can_go = vec![false; plan.tickets.len()];
    let mut wanted = Vec::new();
    for index in plan.stack_order() {
        let (ticket, parent) = (&plan.tickets[index], plan.parent(index));
        can_go[index] = ticket.is_finished()
            && !stack.commits(index).is_empty()
            && parent.is_none_or(|parent| can_go[parent]);
        if can_go[index] && (stack.needs_push(index) || ticket.status == TicketStatus::InProgress) {
            wanted.push(index);
        }
    }
    if let Some(&top) = wanted.last() {
        let carried = plan.downstack(top);
        let command = if !wanted.iter().all(|index| carried.contains(index))
            && plan.live_tickets().all(|index| can_go[index])
        {
            "submit --all".into()
        } else if stack.current() == Some(top) {
            "submit".into()
        } else {
            format!("submit {}", top + 1)
        };
        let summary =
            format!("Push {} for review", list(wanted.iter().map(|&index| plan.label(index))));
        // Ship small: a finished ticket goes out before another begins.
        let before_starts = next
            .ready
            .iter()
            .position(|step| step.action == Action::Start)
            .unwrap_or(next.ready.len());
        next.ready
            .insert(before_starts, Step::new(Action::Submit, &command, summary).on(stack, top));
    } else if plan.live_tickets().any(|index| plan.tickets[index].pushed.is_some()) {
        next.ready.push(Step::new(
            Action::Sync,
            "sync",
            "Once a review is merged or trunk has moved, bring the stack up to date",
        ));
    }
}
