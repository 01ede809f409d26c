//! What has been pushed, and what the forge last said about each review.

use super::Stack;
use crate::hint::{Action, Arguments, Command, Flag};
use crate::model::{Obstacle, PublishedReview, ReviewSnapshot, TicketStatus};

impl Stack {
    /// Whether the branch has moved since it was last pushed, or has never been.
    pub fn needs_push(&self, index: usize) -> bool {
        let ticket = &self.plan.tickets[index];
        ticket
            .live()
            .filter(|_| !ticket.frozen)
            .is_some_and(|tracked| ticket.pushed.is_none_or(|pushed| pushed.tip != tracked.tip))
            && !self.is_left_unpushed(index)
    }

    /// Whether to remind the user of a push. Work that was never submitted needs no reminder.
    pub fn is_push_due(&self, index: usize) -> bool {
        let ticket = &self.plan.tickets[index];
        self.needs_push(index)
            && (ticket.pushed_at.is_some() || ticket.status != TicketStatus::InProgress)
    }

    /// Whether it was only restacked, and `submit` or `land` chose not to push that.
    pub fn is_left_unpushed(&self, index: usize) -> bool {
        let ticket = &self.plan.tickets[index];
        let tips = ticket.pushed.zip(ticket.live());
        tips.is_some_and(|(pushed, tracked)| {
            self.left_unpushed.contains(&[pushed.tip, tracked.tip])
        })
    }

    /// What keeps the ticket's open review from being merged, leaving out what the next push ends.
    pub fn obstacles(&self, index: usize) -> Vec<Obstacle> {
        let Some(seen) = self.review_snapshot(index).filter(|it| it.state.is_open()) else {
            return Vec::new();
        };
        let pushed = self.plan.tickets[index].pushed.map(|it| it.tip);
        let is_current = seen.head_sha == pushed && !self.needs_push(index);
        let mut obstacles = seen.readiness.all_obstacles();
        obstacles.retain(|it| is_current || !it.is_about_head());
        obstacles
    }

    /// Whether it is finished, has commits, and needs no approval.
    pub fn is_reviewable(&self, index: usize) -> bool {
        self.plan.tickets[index].is_finished()
            && !self.commits(index).is_empty()
            && self.plan.require_all_approved(index).is_ok()
    }

    /// Whether the ticket has been pushed, and has moved since.
    pub fn is_ahead_of_push(&self, index: usize) -> bool {
        self.plan.tickets[index].pushed.is_some() && self.needs_push(index)
    }

    /// A command that pushes `tickets`, which are in stack order, and leaves drafts as drafts.
    pub fn how_to_push(&self, tickets: &[usize]) -> Action {
        let plan = &self.plan;
        let is_ready = |index: usize| {
            self.is_reviewable(index) && plan.tickets[index].status != TicketStatus::InProgress
        };
        match tickets.last() {
            Some(&top) if !plan.live_tickets().all(is_ready) => {
                let is_draft = !plan.downstack(top).into_iter().all(is_ready);
                Command::Submit.arg(top + 1).flag_if(is_draft, Flag::Draft)
            }
            _ => Command::Submit.flag(Flag::All),
        }
    }

    /// The last known state of the review of the ticket's current branch.
    pub fn review_snapshot(&self, index: usize) -> Option<&ReviewSnapshot> {
        let ticket = &self.plan.tickets[index];
        self.reviews
            .get(&ticket.id)?
            .seen
            .as_ref()
            .filter(|seen| Some(&seen.head) == ticket.remote_branch())
    }

    pub fn sent(&self, index: usize) -> Option<&PublishedReview> {
        self.review_snapshot(index)
            .and(self.reviews.get(&self.plan.tickets[index].id)?.sent.as_ref())
    }
}
