//! `stack submit`: pushes tickets in one atomic push, then moves their statuses.

mod push;
mod select;

use push::{push_failure, without_boilerplate};
pub(crate) use select::Selection;
use select::{left_behind, select};
use serde::Serialize;

use super::survey::Stack;
use super::verify::Verified;
use super::{TicketView, Workspace};
use crate::error::{Code, Error, Result};
use crate::git::{Push, PushReport, PushResult};
use crate::model::text::{count, list};
use crate::model::{Cut, EventKind, Invite, Move, PlanStatus, TicketId, TicketStatus, Veto};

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

#[derive(Debug, Serialize)]
pub(crate) struct Submitted {
    pub remote: String,
    /// Bottom first.
    pub tickets: Vec<SubmittedTicket>,
    pub verified: Vec<Verified>,
    pub plan_status: PlanStatus,
}

#[derive(Debug, Serialize)]
pub(crate) struct SubmittedTicket {
    /// Whether the push moved its branch on the remote.
    pub pushed: bool,
    #[serde(flatten)]
    pub ticket: TicketView,
}

/// One ticket on its way, as it was when the push began.
struct Sending {
    id: TicketId,
    cut: Cut,
    draft: bool,
}

impl Workspace {
    pub(crate) fn submit(&self, options: &SubmitOptions) -> Result<Submitted> {
        let mut stack = self.stack()?;
        if let Some(paused) =
            self.paused()?.filter(|paused| paused.rewrite.plan.id == stack.plan.id)
        {
            return Err(paused.in_the_way());
        }
        let remote = self.repo.config()?.push_remote()?.to_owned();
        let chosen = select(&stack, &options.selection)?;
        let sending = chosen
            .iter()
            .map(|&index| self.admit(&stack, index, options))
            .collect::<Result<Vec<_>>>()?;
        let mut verified = Vec::new();
        if !options.no_verify && !self.dry_run {
            for &index in &chosen {
                self.ask_hooks(Veto::Submit, &stack, index, None)?;
            }
            let finished = chosen
                .iter()
                .zip(&sending)
                .filter(|(_, ticket)| !ticket.draft)
                .map(|(&index, _)| index);
            verified = self.require_verified(&stack, &finished.collect::<Vec<_>>())?;
        }
        self.retarget_before_push(&mut stack).map_err(|error| {
            error.prefixed("nothing was pushed, because reviews must be retargeted first: ")
        })?;
        let lease = |index: usize| stack.plan.tickets[index].pushed.map(|span| span.tip);
        let pushes = chosen.iter().zip(&sending).map(|(&index, ticket)| Push {
            branch: ticket.cut.branch.clone(),
            lease: lease(index),
        });
        let mut pushes: Vec<Push> = pushes.collect();
        let report = if self.dry_run || pushes.is_empty() {
            self.rehearse_push(&remote, &pushes, &sending)?
        } else {
            self.push(&remote, &mut pushes, &sending, !options.no_verify)?
        };

        // Before it is recorded, which runs the hooks. If they cannot be listed, that says so.
        if report.succeeded && self.has_forge_hook().unwrap_or(false) {
            self.progress.output(without_boilerplate(&report.output).as_bytes());
        } else if report.succeeded {
            self.progress.output(report.output.as_bytes());
        }
        let (stack, tickets, unmoved) = self.record_push(&sending, &report, options)?;
        if !report.succeeded {
            return Err(push_failure(&remote, &pushes, &report));
        }
        if matches!(options.selection, Selection::Downstack(_)) {
            let sent: Vec<TicketId> = sending.iter().map(|ticket| ticket.id).collect();
            left_behind(&stack, &sent).into_iter().for_each(|warning| self.warn(warning));
        }
        if !report.atomic {
            self.warn(format!("{remote} has no atomic push, so the branches went one by one"));
        }
        if !unmoved.is_empty() && !self.dry_run {
            match self.publish_unmoved(&unmoved, &options.invite) {
                Ok(false) if options.invite != Invite::default() => self.warn(
                    "reviewers and labels reach only the tickets that changed; `stack forge publish` adds them to any",
                ),
                Ok(_) => {}
                Err(error) => self.warn(format!("the reviews were not updated: {error}; {}", error.hint)),
            }
        }
        Ok(Submitted { remote, tickets, verified, plan_status: stack.plan.status })
    }

    /// Checks that a ticket may be pushed.
    fn admit(&self, stack: &Stack, index: usize, options: &SubmitOptions) -> Result<Sending> {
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
                format!("{}, or push it as it is with `--draft`", stack.how_to_finish(index)),
            ));
        }
        if !draft
            && cut.base == cut.tip
            && ticket.phases.iter().all(|phase| phase.commit().is_none())
        {
            return Err(Error::new(
                Code::NothingToCommit,
                format!("{} has no commits to review", plan.label(index)),
                format!(
                    "give it a phase with `stack phase add {0} NAME`, or take it out with `stack ticket abandon {0}`",
                    index + 1
                ),
            ));
        }
        if stack.needs_restack(index) && plan.parent(index).is_some() {
            self.warn(format!(
                "{} is not on its parent's tip; `stack restack` puts it there",
                plan.label(index)
            ));
        }
        Ok(Sending { id: ticket.id, cut, draft })
    }

    /// Records what reached the remote. Statuses move only if all of it did.
    /// Last in the result are the tickets that fired no event.
    fn record_push(
        &self,
        sending: &[Sending],
        report: &PushReport,
        options: &SubmitOptions,
    ) -> Result<(Stack, Vec<SubmittedTicket>, Vec<TicketId>)> {
        let mut edit = self.edit()?;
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
            let is_news =
                before.tickets[index].pushed.is_none_or(|span| span.tip != ticket.cut.tip);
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
            self.warn("completed already, so no hook ran; `stack hooks fire ticket.completed` runs them again");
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
            .map(|(index, pushed)| SubmittedTicket { pushed, ticket: stack.ticket_view(index) })
            .collect();
        Ok((stack, tickets, unmoved))
    }
}
