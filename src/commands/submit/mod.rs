//! `stack submit`: pushes tickets in one atomic push, then moves their statuses.

mod push;
mod select;
mod upstream;

use super::forge::unused_forge;
use crate::engine::restacked::{leave_unpushed, needless_pushes};
use crate::engine::upstream::push_remote;
use crate::team::reviews::{
    announce_dismissals, has_forge_hook, publish_unmoved, retarget_before_push,
};
use push::{announce_foreign_commits, dry_run_push, push, push_failure, without_boilerplate};
pub(crate) use select::Selection;
use select::{outdated_above, select};
pub(super) use upstream::follow_upstreams;

use super::verify::require_verified;
use crate::engine::Workspace;
use crate::engine::edit::{Edit, require_no_worker};
use crate::engine::events::run_pre_hooks;
use crate::engine::report::{Submitted, SubmittedTicket};
use crate::engine::run_state::TicketRecord;
use crate::engine::staging::require_in_scope;
use crate::engine::survey::Stack;
use crate::engine::view::TicketView;
use crate::error::{Code, Error, Result};
use crate::git::{Push, PushReport, PushResult};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{count, list};
use crate::model::{
    EventKind, Move, PhaseAt, PlanStatus, PreHook, ReviewRequests, TicketId, TicketStatus,
    TrackedBranch,
};

#[derive(Debug)]
pub(crate) struct SubmitOptions {
    pub selection: Selection,
    pub draft: bool,
    pub complete: bool,
    pub no_verify: bool,
    /// For the hooks that open reviews.
    pub invite: ReviewRequests,
}

impl SubmitOptions {
    pub fn of(selection: Selection) -> Self {
        let invite = ReviewRequests::default();
        Self { selection, draft: false, complete: false, no_verify: false, invite }
    }
}

/// A ticket to push, as it was when the push began.
struct Outgoing {
    index: usize,
    id: TicketId,
    tracked: TrackedBranch,
    draft: bool,
}

pub(crate) fn submit(ws: &Workspace, options: &SubmitOptions) -> Result<Submitted> {
    ws.repo.prefetch_config();
    require_no_worker(ws, "push")?;
    let mut stack = ws.stack_here()?;
    if let Some(paused) = ws.paused()?.filter(|paused| paused.script.plan.id == stack.plan.id) {
        return Err(paused.error());
    }
    follow_upstreams(ws, &mut stack)?;
    let remote = push_remote(&ws.repo, &stack.plan)?.to_owned();
    let chosen = select(&stack, &options.selection)?;
    let mut outgoing: Vec<_> =
        chosen.iter().map(|&index| prepare(ws, &stack, index, options)).collect::<Result<_>>()?;
    let is_again = matches!(options.selection, Selection::Again(_));
    let left = match is_again || ws.repo.config()?.flag("stack.pushRestacks", true)? {
        true => Vec::new(),
        false => needless_pushes(&ws.repo, &stack, &chosen)?,
    };
    let mut verified = Vec::new();
    for ticket in outgoing.iter().filter(|_| !options.no_verify) {
        run_pre_hooks(ws, PreHook::Submit, &stack, ticket.index, None)?;
    }
    if !options.no_verify && !ws.dry_run {
        let finished = outgoing.iter().filter(|ticket| !ticket.draft).map(|ticket| ticket.index);
        verified = require_verified(ws, &stack, finished)?;
    }
    leave_unpushed(ws, &mut stack, &left)?;
    let mut moving = Vec::new();
    for Outgoing { index, tracked, .. } in &mut outgoing {
        match stack.plan.tickets[*index].pushed {
            Some(pushed) if left.contains(index) => {
                (tracked.base, tracked.tip) = (pushed.base, pushed.tip)
            }
            Some(pushed) if pushed.tip != tracked.tip => moving.push(*index),
            _ => {}
        }
    }
    let are_fresh = is_again || matches!(options.selection, Selection::Publishable);
    announce_dismissals(ws, &mut stack, &moving, are_fresh)?;
    retarget_before_push(ws, &mut stack).map_err(|error| {
        error.prefixed("nothing was pushed, because reviews must be retargeted first: ")
    })?;
    announce_foreign_commits(ws, &stack, outgoing.iter().map(|ticket| ticket.index))?;
    let pushes = outgoing.iter().map(|ticket| Push {
        branch: stack.plan.tickets[ticket.index]
            .remote_branch()
            .unwrap_or(&ticket.tracked.branch)
            .clone(),
        local: ticket.tracked.branch.clone(),
        tip: ticket.tracked.tip,
        lease: stack.plan.tickets[ticket.index].pushed.map(|span| span.tip),
    });
    let mut pushes: Vec<Push> = pushes.collect();
    let report = if ws.dry_run || pushes.is_empty() {
        dry_run_push(ws, &remote, &pushes)?
    } else {
        push(ws, &remote, &mut pushes, !options.no_verify)?
    };

    // Print before `record_push`, which runs the hooks and reports if they cannot be listed.
    if report.succeeded && has_forge_hook(ws).unwrap_or(false) {
        ws.progress.output(without_boilerplate(&report.output).as_bytes());
    } else if report.succeeded {
        ws.progress.output(report.output.as_bytes());
    }
    let failure = (!report.succeeded).then(|| push_failure(ws, &stack, &remote, &pushes, &report));
    let (stack, tickets, unmoved) = record_push(ws, &outgoing, &report, options)?;
    failure.map_or(Ok(()), Err)?;
    if matches!(options.selection, Selection::Downstack(_)) {
        let sent: Vec<TicketId> = outgoing.iter().map(|ticket| ticket.id).collect();
        outdated_above(&stack, &sent).into_iter().for_each(|warning| ws.warn(warning));
    }
    if !report.atomic {
        ws.warn(format!("{remote} has no atomic push, so the branches went one by one"));
    }
    if stack.plan.implicit && stack.reviews.is_empty() && unused_forge(ws)?.is_some() {
        let install = Command::HooksInstall.arg("forge");
        ws.warn(hint!("no pull request was opened; after {}, each submit opens them", install));
    }
    if !unmoved.is_empty() && !ws.dry_run && !is_again {
        match publish_unmoved(ws, &unmoved, &options.invite) {
            Ok(false) if options.invite != ReviewRequests::default() => {
                let problem = "reviewers and labels reach only the tickets that changed";
                ws.warn(hint!("{problem}; {} adds them to any", Command::ForgePublish));
            }
            Ok(_) => {}
            Err(error) => ws.warn(hint!("the pull requests were not updated: {}", error)),
        }
    }
    Ok(Submitted { remote, tickets, verified, plan_status: stack.plan.status })
}

/// Checks that a ticket may be pushed.
fn prepare(
    ws: &Workspace,
    stack: &Stack,
    index: usize,
    options: &SubmitOptions,
) -> Result<Outgoing> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    if plan.status == PlanStatus::Abandoned {
        plan.require_open()?;
    }
    let tracked = stack.require_branch(index)?.clone();
    let label = plan.label(index);
    let draft = match options.selection {
        Selection::Publishable => !stack.is_reviewable(index),
        Selection::Again(_) => {
            !stack.is_reviewable(index) || ticket.status == TicketStatus::InProgress
        }
        Selection::Downstack(_) | Selection::All | Selection::These(_) => options.draft,
    };
    if !draft {
        plan.require_all_approved(index)?;
    }
    // A ticket that the user has completed counts as finished.
    if !draft && !ticket.is_finished() {
        let open = count(ticket.open_phases().count(), "uncommitted phase");
        let hint =
            hint!("{}, or push it as it is with {}", stack.how_to_finish(index), Flag::Draft);
        let gone = ticket
            .open_phases()
            .next()
            .filter(|_| plan.implicit)
            .map(|phase| PhaseAt { ticket: index, phase });
        let hint = match gone {
            Some(at) => {
                hint!("{}; if you took its commit out, run {}", hint, Command::PhaseDelete.arg(at))
            }
            None => hint,
        };
        return Err(Error::new(Code::UncommittedPhases, format!("{label} has {open}"), hint));
    }
    if !draft
        && tracked.base == tracked.tip
        && ticket.phases.iter().all(|phase| phase.commit().is_none())
    {
        let message = format!("{label} has no commits to review");
        let (switch, commit) =
            (Command::Switch.arg(index + 1), Command::Commit.option(Flag::Message, "MESSAGE"));
        let delete = Command::TicketDelete.arg(index + 1);
        let hint =
            hint!("commit to it with {} and {}, or take it out with {}", switch, commit, delete);
        return Err(Error::new(Code::NothingToCommit, message, hint));
    }
    if !options.no_verify && stack.needs_push(index) {
        require_workers_in_scope(ws, stack, index, &options.selection).map_err(|error| {
            let anyway = Command::Submit.arg(index + 1).flag_if(draft, Flag::Draft);
            let hint =
                hint!("take those changes out, or push them with {}", anyway.flag(Flag::NoVerify));
            if error.code == Code::OutOfScope { error.with_hint(hint) } else { error }
        })?;
    }
    if stack.needs_restack(index) && plan.parent(index).is_some() {
        ws.warn(hint!("{label} is not on its parent's tip; {} puts it there", Command::Restack));
    }
    Ok(Outgoing { index, id: ticket.id, tracked, draft })
}

/// Checks the scope of commits that an agent may have made, and that no run has checked.
fn require_workers_in_scope(
    ws: &Workspace,
    stack: &Stack,
    index: usize,
    selection: &Selection,
) -> Result<()> {
    let unchecked: Vec<_> =
        match TicketRecord::read(ws, stack.plan.tickets[index].id)?.before_worker {
            // The run is still on, or was killed. The agent may have amended any of them.
            Some(before) if before.span.tip != stack.require_branch(index)?.tip => {
                stack.commits(index).iter().collect()
            }
            _ if matches!(selection, Selection::These(_)) => stack.unowned(index).collect(),
            _ => Vec::new(),
        };
    unchecked.into_iter().filter(|commit| !commit.is_merge()).try_for_each(|commit| {
        require_in_scope(&ws.repo, &stack.plan, index, ws.repo.tree_before(commit)?, commit.tree)
    })
}

/// Records what reached the remote. Statuses move only if all of it did.
/// The last item of the result is the tickets that fired no event.
fn record_push(
    ws: &Workspace,
    outgoing: &[Outgoing],
    report: &PushReport,
    options: &SubmitOptions,
) -> Result<(Stack, Vec<SubmittedTicket>, Vec<TicketId>)> {
    let mut edit = Edit::begin(ws).map_err(|error| match report.succeeded && !ws.dry_run {
        true => error
            .prefixed("the push went through, but is not recorded yet: ")
            .map_hint(|hint| hint!("{}; then submit again", hint)),
        false => error,
    })?;
    let (mut sent, mut unmoved) = (Vec::new(), Vec::new());
    for (ticket, result) in outgoing.iter().zip(&report.results) {
        // Another command may have taken it out of the stack while the push ran.
        let index = edit.before.index_of(ticket.id);
        let Some(index) = index.filter(|&index| edit.before.tickets[index].live().is_some()) else {
            continue;
        };
        // An interrupted push may have arrived without its hooks having run.
        let is_new =
            edit.before.tickets[index].pushed.is_none_or(|it| it.tip != ticket.tracked.tip);
        let is_there = report.succeeded && *result == PushResult::UpToDate;
        let moved = *result == PushResult::Moved || (is_there && is_new);
        let advances = report.succeeded && !ticket.draft;
        let first_event = edit.fired.len();
        if advances {
            edit.advance(index, Move::Submit)?;
        }
        if moved || is_there {
            let (now, stored) = (edit.now, &mut edit.plan().tickets[index]);
            stored.pushed = Some(ticket.tracked.span());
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
        for fired in &mut edit.fired[first_event..] {
            fired.invite = options.invite.clone();
            fired.pushed = Some(ticket.tracked.span());
        }
        if (moved || is_there) && edit.stack.needs_push(index) {
            let (label, tip) = (edit.before.label(index), ticket.tracked.tip.short());
            let again = Command::Submit.arg(index + 1).flag_if(ticket.draft, Flag::Draft);
            ws.warn(hint!(
                "{label} changed meanwhile, so only {tip} was pushed; {} pushes the rest",
                again
            ));
        }
        sent.push((index, moved));
    }
    if options.complete && report.succeeded && edit.fired.is_empty() {
        let fire = Command::HooksFire.arg(EventKind::TicketCompleted);
        ws.warn(hint!("completed already, so no hook ran; {} runs them again", fire));
    }
    let slugs = list(sent.iter().map(|&(index, _)| &edit.before.tickets[index].slug));
    let mut request = edit.request(format!("submit {slugs}"));
    request.change.pushed = true;
    let stack = if edit.is_changed() { edit.commit(request)? } else { edit.into_stack() };
    let view = |(index, pushed)| SubmittedTicket {
        pushed,
        only_restacked: stack.is_left_unpushed(index),
        ticket: TicketView::of(&stack, index),
    };
    let tickets = sent.into_iter().map(view).collect();
    Ok((stack, tickets, unmoved))
}
