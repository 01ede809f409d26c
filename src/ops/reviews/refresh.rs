//! Looks at the reviews, and keeps each on a base that will not get it closed or marked as merged.

use serde::Serialize;

use crate::error::Result;
use crate::forge::{Forge, Kind, Update};
use crate::model::{Branch, Checks, Decision, Move, ReviewState, Sighting, TicketStatus};
use crate::ops::edit::Edit;
use crate::ops::survey::Stack;
use crate::ops::{Mention, TicketView, Workspace};

#[derive(Debug, Serialize)]
pub(crate) struct ForgeStatus {
    pub forge: Kind,
    pub repository: String,
    pub tickets: Vec<TicketView>,
}

impl Workspace {
    /// `stack forge status`: a fresh look, which changes no ticket.
    pub(crate) fn forge_status(&self) -> Result<ForgeStatus> {
        let (mut stack, forge) = (self.stack()?, self.forge()?);
        self.refresh_reviews(&*forge, &mut stack)?;
        if stack.plan.live_tickets().all(|index| stack.sighting(index).is_none()) {
            // With no review to look at, a bad token or address would go unnoticed.
            forge.find_open(&self.repo.trunk()?)?;
        }
        let tickets =
            stack.plan.stack_order().into_iter().map(|index| stack.ticket_view(index)).collect();
        Ok(ForgeStatus { forge: forge.kind(), repository: forge.repository(), tickets })
    }

    pub(super) fn refresh_reviews(&self, forge: &dyn Forge, stack: &mut Stack) -> Result<()> {
        for index in stack.plan.stack_order() {
            if stack.plan.tickets[index].pushed.is_none() && stack.sighting(index).is_none() {
                continue;
            }
            if let Some(review) = self.current_review(forge, stack, index)? {
                let verdicts = review.state.is_open().then(|| {
                    Ok::<_, crate::error::Error>((forge.checks(&review)?, forge.decision(&review)?))
                });
                self.note_review(stack, index, &review, verdicts.transpose()?, None)?;
            }
        }
        Ok(())
    }

    /// For `sync`, which git alone can carry out: a forge that fails is only a warning.
    /// Says whether the forge answered.
    pub(in crate::ops) fn try_refresh_reviews(&self, stack: &mut Stack) -> Result<bool> {
        let is_in_use = stack.plan.live_tickets().any(|index| stack.sighting(index).is_some());
        if !is_in_use && self.repo.config()?.get("stack.forge").is_none() {
            return Ok(false);
        }
        let order = stack.plan.stack_order();
        let before: Vec<_> = order.iter().map(|&index| stack.sighting(index).cloned()).collect();
        let looked = self.forge().and_then(|forge| self.refresh_reviews(&*forge, stack));
        if let Err(error) = &looked {
            self.warn(format!("going on without the forge: {error}; {}", error.hint));
        }
        for (index, before) in order.into_iter().zip(before) {
            stack.setbacks(index, before.as_ref()).into_iter().for_each(|news| self.warn(news));
        }
        Ok(looked.is_ok())
    }

    /// Moves the tickets whose reviews are approved to `reviewed`.
    pub(in crate::ops) fn mark_approved(&self, edit: &mut Edit) -> Result<Vec<Mention>> {
        let mut approved = Vec::new();
        for index in edit.stack.plan.stack_order() {
            let is_approved = edit.stack.sighting(index).is_some_and(|seen| {
                seen.state == ReviewState::Open && seen.decision == Decision::Approved
            });
            let plan = &edit.stack.plan;
            if is_approved
                && plan.tickets[index].status == TicketStatus::ReadyForReview
                && plan.require_no_hold(index).is_ok()
            {
                edit.advance(index, Move::Review)?;
                approved.push(Mention::of(&edit.stack.plan, index));
            }
        }
        Ok(approved)
    }

    /// Retargets the open reviews whose base is the branch of a ticket that has left the stack.
    pub(in crate::ops) fn retarget_orphans(&self, stack: &mut Stack) -> Result<Vec<Mention>> {
        let plan = &stack.plan;
        let moves = plan.stack_order().into_iter().filter_map(|index| {
            let base = plan.owner_of(&stack.open_base(index)?)?;
            plan.tickets[base]
                .live()
                .is_none()
                .then_some((index, plan.target_branch(index)?.clone()))
        });
        let moves: Vec<_> = moves.collect();
        self.retarget(stack, &moves)
    }

    /// Before a push, moves to trunk each review that is on a branch it no longer stands on.
    ///
    /// If that branch came to hold the review's commits, the forge would mark it as merged. Its
    /// new parent may not do either until the push is done, and publishing sets it then.
    pub(in crate::ops) fn retarget_before_push(&self, stack: &mut Stack) -> Result<()> {
        let plan = &stack.plan;
        let moves = plan.stack_order().into_iter().filter_map(|index| {
            let base = stack.open_base(index).filter(|base| plan.owner_of(base).is_some())?;
            (plan.target_branch(index) != Some(&base)).then_some((index, plan.base_branch.clone()?))
        });
        let moves: Vec<_> = moves.collect();
        self.retarget(stack, &moves).map(drop)
    }

    fn retarget(&self, stack: &mut Stack, moves: &[(usize, Branch)]) -> Result<Vec<Mention>> {
        if moves.is_empty() || self.dry_run {
            return Ok(moves.iter().map(|(index, _)| Mention::of(&stack.plan, *index)).collect());
        }
        let forge = self.forge()?;
        let mut moved = Vec::new();
        for (index, base) in moves {
            let Some(mut review) = self.current_review(&*forge, stack, *index)? else { continue };
            if review.state.is_open() && review.base != **base {
                forge.update(&review, &Update { base: Some(base), ..Update::default() })?;
                review.base = base.to_string();
                moved.push(Mention::of(&stack.plan, *index));
            }
            self.note_review(stack, *index, &review, None, None)?;
        }
        Ok(moved)
    }
}

impl Stack {
    /// What stands in the way of the ticket's review now, and did not at the look `before`.
    fn setbacks(&self, index: usize, before: Option<&Sighting>) -> Vec<String> {
        let Some(seen) = self.sighting(index).filter(|seen| seen.state.is_open()) else {
            return Vec::new();
        };
        let before = before.filter(|before| before.number == seen.number);
        let objects = |look: &Sighting| look.decision == Decision::ChangesRequested;
        let fails =
            |look: &Sighting| look.checks == Checks::Failed && look.head_sha == seen.head_sha;
        let news = [
            (objects(seen) && !before.is_some_and(objects), "changes are requested"),
            (fails(seen) && !before.is_some_and(fails), "checks have failed"),
        ];
        let label = self.plan.label(index);
        news.into_iter()
            .filter(|(is_new, _)| *is_new)
            .map(|(_, what)| format!("{what} on #{}, the review of {label}", seen.number))
            .collect()
    }

    /// What the ticket's review targeted at the last look, if it was open.
    fn open_base(&self, index: usize) -> Option<Branch> {
        self.sighting(index).filter(|seen| seen.state.is_open())?.base.parse().ok()
    }
}
