//! The plan's own work: phases to commit, tickets to start and submit, and what waits.

use super::{Hold, Next, ReadyTask, Step, StepKind};
use crate::engine::survey::Stack;
use crate::hint::{Arguments, Command, Flag};
use crate::model::text::list;
use crate::model::{Approval, Checks, Decision, PhaseAt, ReviewState, TaskAt, TicketStatus};

/// The checked-out ticket's phase first. A finished ticket goes out before another begins.
pub(super) fn add(stack: &Stack, next: &mut Next) {
    let plan = &stack.plan;
    let mut started: Vec<usize> = plan
        .live_tickets()
        .filter(|&index| plan.tickets[index].status != TicketStatus::Completed)
        .collect();
    started.sort_by_key(|&index| Some(index) != stack.current());
    for index in started {
        next.held.extend(ticket_hold(stack, index).into_iter().chain(task_holds(stack, index)));
        next.ready.extend(phase_step(stack, index));
    }
    let submit = submit_step(stack);
    let waits_for_review =
        submit.is_none() && plan.live_tickets().any(|index| plan.tickets[index].pushed.is_some());
    next.ready.extend(submit);
    next.ready.extend(plan.stack_order().into_iter().filter_map(|index| review_step(stack, index)));
    if plan.status.is_open() {
        starts(stack, next);
    }
    let is_approved = |index: usize| {
        let seen = stack.review_snapshot(index);
        !stack.needs_push(index)
            && seen.is_some_and(|seen| {
                seen.state == ReviewState::Open
                    && seen.decision == Decision::Approved
                    && seen.checks != Checks::Failed
            })
    };
    if let Some(&index) = plan.children(None).iter().find(|&&index| is_approved(index)) {
        next.ready.push(
            Step::new(
                StepKind::Land,
                Command::Land.arg(index + 1),
                format!("Merge {}, which is approved", plan.label(index)),
            )
            .on(stack, index),
        );
    }
    if waits_for_review {
        next.ready.push(Step::new(
            StepKind::Sync,
            Command::Sync,
            "Once a review is merged or trunk has moved, bring the stack up to date",
        ));
    }
}

fn starts(stack: &Stack, next: &mut Next) {
    let plan = &stack.plan;
    let mut is_first = true;
    for index in
        (0..plan.tickets.len()).filter(|&index| plan.tickets[index].status == TicketStatus::Pending)
    {
        if let Some(hold) = ticket_hold(stack, index) {
            next.held.push(hold);
            continue;
        }
        let command = if std::mem::take(&mut is_first) {
            Command::Start.into()
        } else {
            Command::Start.arg(index + 1)
        };
        next.ready.push(
            Step::new(StepKind::Start, command, format!("Start {}", plan.label(index)))
                .on(stack, index),
        );
    }
    if !plan.tickets.iter().any(|ticket| ticket.counts()) {
        next.ready.push(Step::new(
            StepKind::AddTicket,
            Command::TicketAdd.arg("NAME"),
            "Give the plan its first ticket",
        ));
    }
}

fn ticket_hold(stack: &Stack, index: usize) -> Option<Hold> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    let blockers = if ticket.cut.is_none() { plan.blockers(index) } else { Vec::new() };
    let approve =
        (ticket.approval == Approval::Required).then(|| Command::TicketApprove.arg(index + 1));
    let reasons: Vec<String> = blockers
        .iter()
        .map(|&blocker| plan.label(blocker))
        .chain(approve.iter().map(|_| "a person's approval".into()))
        .collect();
    (!reasons.is_empty()).then(|| Hold {
        ticket: ticket.slug.clone(),
        task: None,
        summary: format!("{} waits for {}", plan.label(index), list(reasons)),
        waits_for: blockers.iter().map(|&blocker| plan.tickets[blocker].slug.clone()).collect(),
        approve,
    })
}

fn task_holds(stack: &Stack, ticket: usize) -> Vec<Hold> {
    let plan = &stack.plan;
    let held = plan.tickets[ticket]
        .active_phases()
        .flat_map(|(phase, _)| plan.held_tasks(PhaseAt { ticket, phase }));
    held.map(|task| Hold {
        ticket: plan.tickets[ticket].slug.clone(),
        task: Some(task.to_string()),
        waits_for: Vec::new(),
        approve: Some(Command::TaskApprove.arg(task)),
        summary: format!("{} waits for a person's approval", plan.task_label(task)),
    })
    .collect()
}

/// What can be done on a started ticket's first uncommitted phase.
fn phase_step(stack: &Stack, index: usize) -> Option<Step> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    if ticket.active_phases().next().is_none() && stack.commits(index).is_empty() {
        let summary = format!("Give {} a phase", plan.label(index));
        return Some(
            Step::new(StepKind::AddPhase, Command::PhaseAdd.arg(index + 1).arg("NAME"), summary)
                .on(stack, index),
        );
    }
    let phase = ticket.open_phases().next().filter(|_| ticket.approval != Approval::Required)?;
    let at = PhaseAt { ticket: index, phase };
    let mut tasks: Vec<TaskAt> = plan.tasks_up_next(at);
    tasks.retain(|&task| plan.task(task).approval != Approval::Required);
    let label = plan.phase_label(at);
    // A phase with a held task cannot be committed, so its other tasks are ticked one by one.
    let to_tick = plan.held_tasks(at).next().map(|_| tasks.first());
    let (action, command, summary) = match (to_tick, stack.adoptable(index)) {
        (Some(None), _) => return None,
        _ if stack.current() != Some(index) => {
            (StepKind::Switch, Command::Switch.arg(index + 1), format!("Go on with {label}"))
        }
        (Some(Some(task)), _) => {
            (StepKind::Task, Command::TaskDone.arg(task), format!("Work on {label}"))
        }
        (None, Some(commit)) => (
            StepKind::CommitPhase,
            Command::CommitPhase.into(),
            format!("Adopt {} as {label}, or make its changes", commit.id.short()),
        ),
        (None, None) => (
            StepKind::CommitPhase,
            Command::CommitPhase.into(),
            format!("Make the changes for {label}, then commit them"),
        ),
    };
    let tasks = tasks
        .iter()
        .map(|&task| ReadyTask { task: task.to_string(), text: plan.task(task).text.clone() });
    Some(Step {
        phase: Some(at.to_string()),
        tasks: tasks.collect(),
        ..Step::new(action, command, summary).on(stack, index)
    })
}

/// What a review that is up to date asks of its author.
fn review_step(stack: &Stack, index: usize) -> Option<Step> {
    let seen = stack
        .review_snapshot(index)
        .filter(|seen| seen.state.is_open() && !stack.needs_push(index))?;
    let what = match (seen.checks, seen.decision) {
        _ if seen.head_sha != stack.plan.tickets[index].live().map(|cut| cut.tip) => return None,
        (Checks::Failed, _) => "Mend the failed checks",
        (_, Decision::ChangesRequested) if seen.objected_to == seen.head_sha => {
            "Make the changes asked for"
        }
        _ => return None,
    };
    let (action, command) = match stack.current() == Some(index) {
        true => (StepKind::Amend, Command::Amend.into()),
        false => (StepKind::Switch, Command::Switch.arg(index + 1)),
    };
    let summary = format!("{what} on #{}, the review of {}", seen.number, stack.plan.label(index));
    Some(Step::new(action, command, summary).on(stack, index))
}

fn submit_step(stack: &Stack) -> Option<Step> {
    let plan = &stack.plan;
    let mut can_go = vec![false; plan.tickets.len()];
    let mut wanted = Vec::new();
    for index in plan.stack_order() {
        can_go[index] =
            stack.is_reviewable(index) && plan.parent(index).is_none_or(|parent| can_go[parent]);
        if can_go[index]
            && (stack.needs_push(index) || plan.tickets[index].status == TicketStatus::InProgress)
        {
            wanted.push(index);
        }
    }
    let &top = wanted.last()?;
    let carried = plan.downstack(top);
    let command = if !wanted.iter().all(|index| carried.contains(index))
        && plan.live_tickets().all(|index| can_go[index])
    {
        Command::Submit.flag(Flag::All)
    } else if stack.current() == Some(top) {
        Command::Submit.into()
    } else {
        Command::Submit.arg(top + 1)
    };
    let summary =
        format!("Push {} for review", list(wanted.iter().map(|&index| plan.label(index))));
    Some(Step::new(StepKind::Submit, command, summary).on(stack, top))
}
