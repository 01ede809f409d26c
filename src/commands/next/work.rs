//! The plan's own work: phases to commit, tickets to start and submit, and what waits.

use super::{Hold, Next, ReadyTask, Step, StepKind};
use crate::engine::survey::Stack;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{count, list};
use crate::model::{Approval, Decision, Obstacle, PhaseAt, Plan, ReviewState, TicketStatus};

/// The checked-out ticket comes first. A finished ticket is submitted before another starts.
pub(super) fn add(stack: &Stack, next: &mut Next) {
    let plan = &stack.plan;
    let mut started: Vec<usize> = plan
        .live_tickets()
        .filter(|&index| plan.tickets[index].status != TicketStatus::Completed)
        .collect();
    started.sort_by_key(|&index| Some(index) != stack.current());
    for index in started {
        next.held.extend(ticket_hold(plan, index).into_iter().chain(task_holds(plan, index)));
        next.ready.extend(phase_step(stack, index));
    }
    let submit = submit_step(stack);
    let waits_for_review =
        submit.is_none() && plan.live_tickets().any(|index| plan.tickets[index].pushed.is_some());
    next.ready.extend(submit);
    next.ready.extend(feedback_step(stack));
    next.ready.extend(plan.stack_order().into_iter().filter_map(|index| review_step(stack, index)));
    next.held.extend(plan.stack_order().into_iter().filter_map(|index| review_hold(stack, index)));
    if plan.status.is_open() {
        add_starts(stack, next);
    }
    next.ready.extend(land_step(stack));
    if waits_for_review {
        let summary =
            "Once a pull request is merged or trunk has moved, bring the stack up to date";
        next.ready.push(Step::new(StepKind::Sync, Command::Sync, summary));
    }
}

fn ticket_hold(plan: &Plan, index: usize) -> Option<Hold> {
    let ticket = &plan.tickets[index];
    let blockers = if ticket.tracked.is_none() { plan.blockers(index) } else { Vec::new() };
    let approve =
        (ticket.approval == Approval::Required).then(|| Command::TicketApprove.arg(index + 1));
    let mut reasons: Vec<String> = blockers.iter().map(|&blocker| plan.label(blocker)).collect();
    reasons.extend(approve.is_some().then(|| "a person's approval".into()));
    (!reasons.is_empty()).then(|| Hold {
        waits_for: blockers.iter().map(|&blocker| plan.tickets[blocker].slug.clone()).collect(),
        approve,
        ..Hold::new(ticket, format!("{} waits for {}", plan.label(index), list(reasons)))
    })
}

fn task_holds(plan: &Plan, ticket: usize) -> impl Iterator<Item = Hold> {
    let phases = plan.tickets[ticket].active_phases();
    phases.flat_map(move |(phase, _)| plan.held_tasks(PhaseAt { ticket, phase })).map(move |task| {
        let summary = format!("{} waits for a person's approval", plan.task_label(task));
        let (task, approve) = (Some(task.to_string()), Some(Command::TaskApprove.arg(task)));
        Hold { task, approve, ..Hold::new(&plan.tickets[ticket], summary) }
    })
}

/// What can be done on a started ticket's first phase with work left.
fn phase_step(stack: &Stack, index: usize) -> Option<Step> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    if ticket.active_phases().next().is_none() && stack.commits(index).is_empty() {
        if plan.implicit {
            let (action, command) = match stack.current() == Some(index) {
                true => (StepKind::Commit, Command::Commit.option(Flag::Message, "MESSAGE")),
                false => (StepKind::Switch, Command::Switch.arg(index + 1)),
            };
            return Some(
                Step::new(action, command, format!("Commit to {}", plan.label(index)))
                    .on(stack, index),
            );
        }
        let summary = format!("Give {} a phase", plan.label(index));
        let command = Command::PhaseAdd.arg(index + 1).arg("NAME");
        return Some(Step::new(StepKind::AddPhase, command, summary).on(stack, index));
    }
    let phase = ticket.next_phase().filter(|_| ticket.approval != Approval::Required)?;
    let at = PhaseAt { ticket: index, phase };
    let mut tasks = plan.tasks_up_next(at);
    tasks.retain(|&task| plan.task(task).approval != Approval::Required);
    let label = plan.phase_label(at);
    // A phase with a held task cannot be committed, so its other tasks are ticked one by one.
    let to_tick = plan.held_tasks(at).next().map(|_| tasks.first());
    let commit = |summary: String| Step::new(StepKind::CommitPhase, Command::CommitPhase, summary);
    let step = match (to_tick, stack.adoptable(index)) {
        (Some(None), _) => return None,
        _ if stack.current() != Some(index) => {
            Step::new(StepKind::Switch, Command::Switch.arg(index + 1), format!("Continue {label}"))
        }
        (Some(Some(task)), _) => {
            Step::new(StepKind::Task, Command::TaskDone.arg(task), format!("Work on {label}"))
        }
        (None, _) if plan.phase(at).commit().is_some() => {
            let summary = format!("Do the new tasks of {label}, then amend it");
            Step::new(StepKind::Amend, Command::Amend.arg(at), summary)
        }
        (None, Some(it)) => {
            commit(format!("Adopt {} as {label}, or make its changes", it.id.short()))
        }
        (None, None) => commit(format!("Make the changes for {label}, then commit them")),
    };
    let ready = |task| ReadyTask { text: plan.task(task).text.clone(), task: task.to_string() };
    let tasks = tasks.into_iter().map(ready).collect();
    Some(Step { phase: Some(at.to_string()), tasks, ..step.on(stack, index) })
}

fn submit_step(stack: &Stack) -> Option<Step> {
    let plan = &stack.plan;
    let mut is_ready = vec![false; plan.tickets.len()];
    let mut wanted = Vec::new();
    for index in plan.stack_order() {
        is_ready[index] =
            stack.is_reviewable(index) && plan.parent(index).is_none_or(|parent| is_ready[parent]);
        if is_ready[index]
            && !plan.tickets[index].frozen
            && (stack.needs_push(index) || plan.tickets[index].status == TicketStatus::InProgress)
        {
            wanted.push(index);
        }
    }
    let &top = wanted.last()?;
    let downstack = plan.downstack(top);
    let command = if !wanted.iter().all(|index| downstack.contains(index))
        && plan.live_tickets().all(|index| is_ready[index])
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

fn feedback_step(stack: &Stack) -> Option<Step> {
    let ours = stack.plan.stack_order().into_iter().filter(|&it| !stack.plan.tickets[it].frozen);
    let open = ours.filter_map(|index| stack.review_snapshot(index));
    let open: Vec<_> = open.filter(|it| it.state.is_open() && it.open_feedback > 0).collect();
    let comments = count(open.iter().map(|it| it.open_feedback).sum(), "comment");
    let reviews = list(open.iter().map(|it| format!("#{}", it.number)));
    let summary =
        hint!("Answer {comments} on {reviews}, or give them to a worker with {}", Command::Address);
    (!open.is_empty()).then(|| Step::new(StepKind::Feedback, Command::Feedback, summary))
}

/// What the author must do about a review of the ticket's current tip.
fn review_step(stack: &Stack, index: usize) -> Option<Step> {
    let seen = stack.review_snapshot(index)?;
    let (what, why) = stack.obstacles(index).into_iter().find_map(|obstacle| match obstacle {
        _ if stack.needs_push(index) || stack.plan.tickets[index].frozen => None,
        Obstacle::FailedChecks { names } => Some(("Fix the failed checks", names)),
        Obstacle::ChangesRequested { by }
            if seen.objected_to == stack.plan.tickets[index].pushed.map(|it| it.tip) =>
        {
            Some(("Make the changes asked for", by))
        }
        _ => None,
    })?;
    let (action, command) = match stack.current() == Some(index) {
        true => (StepKind::Amend, Command::Amend.into()),
        false => (StepKind::Switch, Command::Switch.arg(index + 1)),
    };
    let why = if why.is_empty() { String::new() } else { format!(" ({})", list(why)) };
    let summary =
        format!("{what} on #{}, the review of {}{why}", seen.number, stack.plan.label(index));
    Some(Step::new(action, command, summary).on(stack, index))
}

/// What keeps a review from being merged, other than work for its author.
fn review_hold(stack: &Stack, index: usize) -> Option<Hold> {
    let mut obstacles = stack.obstacles(index);
    obstacles.retain(|it| !matches!(it, Obstacle::FailedChecks { .. } | Obstacle::Checking));
    let (number, label) = (stack.review_snapshot(index)?.number, stack.plan.label(index));
    let summary = format!("#{number}, the review of {label}: {}", list(&obstacles));
    (!obstacles.is_empty()).then(|| Hold::new(&stack.plan.tickets[index], summary))
}

fn add_starts(stack: &Stack, next: &mut Next) {
    let (plan, mut is_first) = (&stack.plan, true);
    let tickets = plan.tickets.iter().enumerate();
    for (index, _) in tickets.filter(|(_, ticket)| ticket.status == TicketStatus::Pending) {
        if let Some(hold) = ticket_hold(plan, index) {
            next.held.push(hold);
            continue;
        }
        let command = if is_first { Command::Start.into() } else { Command::Start.arg(index + 1) };
        let summary = format!("Start {}", plan.label(index));
        next.ready.push(Step::new(StepKind::Start, command, summary).on(stack, index));
        is_first = false;
    }
    if !plan.tickets.iter().any(|ticket| ticket.is_in_plan()) {
        let summary = "Give the plan its first ticket";
        next.ready.push(Step::new(StepKind::AddTicket, Command::TicketAdd.arg("NAME"), summary));
    }
}

fn land_step(stack: &Stack) -> Option<Step> {
    let index = stack.plan.children(None).into_iter().find(|&index| {
        let open = stack.review_snapshot(index).filter(|seen| seen.state == ReviewState::Open);
        // `land` waits for checks, and updates a branch that is behind.
        open.is_some_and(|seen| seen.readiness.decision == Decision::Approved)
            && stack.obstacles(index).iter().all(|it| it.is_passing() || *it == Obstacle::Behind)
            && !stack.needs_push(index)
            && !stack.plan.tickets[index].frozen
    })?;
    let summary = format!("Merge {}, which is approved", stack.plan.label(index));
    Some(Step::new(StepKind::Land, Command::Land.arg(index + 1), summary).on(stack, index))
}
