//! `stack submit`: pushes tickets in one atomic push, then moves their statuses.

mod push;
mod select;

use push::{dry_run_push, push, push_failure, without_boilerplate};
pub(crate) use select::Selection;
use select::{left_behind, select};

use super::verify::require_verified;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::events::ask_hooks;
use crate::engine::report::{Submitted, SubmittedTicket};
use crate::engine::survey::Stack;
use crate::engine::view::TicketView;
use crate::error::{Code, Error, Result};
use crate::git::{Push, PushReport, PushResult};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{count, list};
use crate::model::{Cut, EventKind, Invite, Move, PlanStatus, TicketId, TicketStatus, Veto};
use crate::team::reviews::{has_forge_hook, publish_unmoved, retarget_before_push};

#[derive(Debug)]
pub(crate) struct SubmitOptions {
    pub selection: Selection,
    pub draft: bool,
    pub complete: bool,
    pub no_verify: bool,
    /// For the hooks that open reviews.
    pub invite: Invite,
}

impl SubmitOptions {
    pub fn of(selection: Selection) -> Self {
        Self {
            selection,
            draft: false,
            complete: false,
            no_verify: false,
            invite: Invite::default(),
        }
    }
}

/// One ticket on its way, as it was when the push began.
struct Sending {
    id: TicketId,
    cut: Cut,
    draft: bool,
}

pub(crate) fn submit(ws: &Workspace, options: &SubmitOptions) -> Result<Submitted> {
    let mut stack = ws.stack()?;
    if let Some(paused) = ws.paused()?.filter(|paused| paused.script.plan.id == stack.plan.id) {
        return Err(paused.error());
    }
    let remote = ws.repo.config()?.push_remote()?.to_owned();
    let chosen = select(&stack, &options.selection)?;
    let sending = chosen
        .iter()
        .map(|&index| admit(ws, &stack, index, options))
        .collect::<Result<Vec<_>>>()?;
    let mut verified = Vec::new();
    if !options.no_verify && !ws.dry_run {
        for &index in &chosen {
            ask_hooks(ws, Veto::Submit, &stack, index, None)?;
        }
        let finished = chosen
            .iter()
            .zip(&sending)
            .filter(|(_, ticket)| !ticket.draft)
            .map(|(&index, _)| index);
        verified = require_verified(ws, &stack, &finished.collect::<Vec<_>>())?;
    }
    retarget_before_push(ws, &mut stack).map_err(|error| {
        error.prefixed("nothing was pushed, because reviews must be retargeted first: ")
    })?;
    let lease = |index: usize| stack.plan.tickets[index].pushed.map(|span| span.tip);
    let pushes = chosen
        .iter()
        .zip(&sending)
        .map(|(&index, ticket)| Push { branch: ticket.cut.branch.clone(), lease: lease(index) });
    let mut pushes: Vec<Push> = pushes.collect();
    let report = if ws.dry_run || pushes.is_empty() {
        dry_run_push(ws, &remote, &pushes, &sending)?
    } else {
        push(ws, &remote, &mut pushes, &sending, !options.no_verify)?
    };

    // Before it is recorded, which runs the hooks. If they cannot be listed, that says so.
    if report.succeeded && has_forge_hook(ws).unwrap_or(false) {
        ws.progress.output(without_boilerplate(&report.output).as_bytes());
    } else if report.succeeded {
        ws.progress.output(report.output.as_bytes());
    }
    let (stack, tickets, unmoved) = record_push(ws, &sending, &report, options)?;
    if !report.succeeded {
        return Err(push_failure(&remote, &pushes, &report));
    }
    if matches!(options.selection, Selection::Downstack(_)) {
        let sent: Vec<TicketId> = sending.iter().map(|ticket| ticket.id).collect();
        left_behind(&stack, &sent).into_iter().for_each(|warning| ws.warn(warning));
    }
    if !report.atomic {
        ws.warn(format!("{remote} has no atomic push, so the branches went one by one"));
    }
    if !unmoved.is_empty() && !ws.dry_run {
        match publish_unmoved(ws, &unmoved, &options.invite) {
            Ok(false) if options.invite != Invite::default() => {
                let problem = "reviewers and labels reach only the tickets that changed";
                ws.warn(hint!("{problem}; {} adds them to any", Command::ForgePublish));
            }
            Ok(_) => {}
            Err(error) => {
                ws.warn(hint!("the reviews were not updated: {error}; {}", error.typed_hint()))
            }
        }
    }
    Ok(Submitted { remote, tickets, verified, plan_status: stack.plan.status })
}

/// Checks that a ticket may be pushed.
fn admit(ws: &Workspace, stack: &Stack, index: usize, options: &SubmitOptions) -> Result<Sending> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    if plan.status == PlanStatus::Abandoned {
        plan.require_open()?;
    }
    let cut = stack.require_branch(index)?.clone();
    let open = ticket.open_phases().count();
    let draft = match options.selection {
        Selection::Publishable => !stack.is_reviewable(index),
        Selection::Pushed => {
            !stack.is_reviewable(index) || ticket.status == TicketStatus::InProgress
        }
        Selection::Downstack(_) | Selection::All | Selection::These(_) => options.draft,
    };
    if !draft {
        plan.require_no_hold(index)?;
    }
    // A completed ticket is finished by the user's word.
    if !draft && !ticket.is_finished() {
        return Err(Error::new(
            Code::UncommittedPhases,
            format!("{} has {}", plan.label(index), count(open, "uncommitted phase")),
            hint!("{}, or push it as it is with {}", stack.how_to_finish(index), Flag::Draft),
        ));
    }
    if !draft && cut.base == cut.tip && ticket.phases.iter().all(|phase| phase.commit().is_none()) {
        return Err(Error::new(
            Code::NothingToCommit,
            format!("{} has no commits to review", plan.label(index)),
            hint!(
                "give it a phase with {}, or take it out with {}",
                Command::PhaseAdd.arg(index + 1).arg("NAME"),
                Command::TicketAbandon.arg(index + 1)
            ),
        ));
    }
    if stack.needs_restack(index) && plan.parent(index).is_some() {
        let label = plan.label(index);
        ws.warn(hint!("{label} is not on its parent's tip; {} puts it there", Command::Restack));
    }
    Ok(Sending { id: ticket.id, cut, draft })
}

/// Records what reached the remote. Statuses move only if all of it did.
/// Last in the result are the tickets that fired no event.
fn record_push(
    ws: &Workspace,
    sending: &[Sending],
    report: &PushReport,
    options: &SubmitOptions,
) -> Result<(Stack, Vec<SubmittedTicket>, Vec<TicketId>)> {
    let mut edit = Edit::begin(ws)?;
    let before = edit.stack.plan.clone();
    let (mut sent, mut unmoved) = (Vec::new(), Vec::new());
    for (ticket, result) in sending.iter().zip(&report.results) {
        // Another command may have taken it out of the stack while the push ran.
        let Some(index) =
            before.index_of(ticket.id).filter(|&index| before.tickets[index].live().is_some())
        else {
            continue;
        };
        // A push that was cut off may have arrived, and hooks have yet to hear of it.
        let is_news = before.tickets[index].pushed.is_none_or(|span| span.tip != ticket.cut.tip);
        let is_there = report.succeeded && *result == PushResult::UpToDate;
        let moved = *result == PushResult::Moved || (is_there && is_news);
        let advances = report.succeeded && !ticket.draft;
        let first_event = edit.fired.len();
        if advances {
            edit.advance(index, Move::Submit)?;
        }
        if moved || is_there {
            let (now, stored) = (edit.now, &mut edit.plan().tickets[index]);
            stored.pushed = Some(ticket.cut.span());
            stored.pushed_at = stored.pushed_at.filter(|_| !moved).or(Some(now));
        }
        if moved {
            edit.fire(EventKind::TicketPushed, Some(index));
            edit.fired[first_event..].rotate_right(1);
        }
        if advances && options.complete {
            edit.advance(index, Move::Complete)?;
        }
        unmoved.extend((edit.fired.len() == first_event).then_some(ticket.id));
        edit.fired[first_event..]
            .iter_mut()
            .for_each(|fired| fired.invite = options.invite.clone());
        sent.push((index, moved));
    }
    if options.complete && report.succeeded && edit.fired.is_empty() {
        let fire = Command::HooksFire.arg(EventKind::TicketCompleted);
        ws.warn(hint!("completed already, so no hook ran; {} runs them again", fire));
    }
    let stack = if !edit.is_changed() {
        edit.into_stack()
    } else {
        let mut request = edit.request(format!(
            "submit {}",
            list(sent.iter().map(|&(index, _)| &before.tickets[index].slug))
        ));
        request.change.pushed = true;
        edit.commit(request)?
    };
    let tickets = sent
        .into_iter()
        .map(|(index, pushed)| SubmittedTicket { pushed, ticket: TicketView::of(&stack, index) })
        .collect();
    Ok((stack, tickets, unmoved))
}
