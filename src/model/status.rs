//! The statuses of plans, tickets, phases and tasks, and the table of ticket status changes.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

macro_rules! status {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant,)+ }

        impl $name {
            /// The status as it reads in a sentence.
            pub fn words(self) -> String {
                self.to_string().replace('_', " ")
            }
        }
    };
}

status! {
    /// A plan's status.
    PlanStatus {
        /// The status of a new plan.
        InProgress,
        /// A person has agreed to it.
        Accepted,
        /// Its last ticket is completed.
        Completed,
        /// The user has stopped work on it.
        Abandoned,
    }
}

status! {
    /// A ticket's status.
    TicketStatus {
        /// It has no branch yet.
        Pending,
        /// Its branch has been created.
        InProgress,
        /// It has been submitted.
        ReadyForReview,
        /// Its review is over.
        Reviewed,
        /// The user is done with it, whether or not it is merged.
        Completed,
        /// Removed before it was started.
        Dropped,
        /// Removed after it was started. Its branch is kept.
        Abandoned,
    }
}

status! {
    /// Whether a phase is part of the plan.
    PhaseStatus {
        /// It is part of the plan.
        Active,
        /// It was removed, and can be restored.
        Dropped,
    }
}

status! {
    /// A task's status.
    TaskStatus {
        /// Not started.
        Pending,
        /// Being worked on.
        InProgress,
        /// Ticked.
        Done,
        /// Removed, and can be reopened.
        Dropped,
    }
}

impl PlanStatus {
    /// Whether work on the plan can go on.
    pub fn is_open(self) -> bool {
        matches!(self, Self::InProgress | Self::Accepted)
    }
}

/// What a user can ask of a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Start,
    Submit,
    Review,
    /// The forge no longer counts its approval.
    Unreview,
    Complete,
    Drop,
    Restore,
    Abandon,
    Reopen,
}

/// The result of a [`Move`] from a given status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transition {
    To(TicketStatus),
    /// The ticket already has that status, or a later one.
    Stay,
    Refused,
}

impl TicketStatus {
    pub(crate) fn has_passed_review(self) -> bool {
        matches!(self, Self::Reviewed | Self::Completed)
    }

    pub(crate) fn after(self, step: Move) -> Transition {
        use TicketStatus::*;
        use Transition::*;
        match (step, self) {
            (Move::Start, Pending) => To(InProgress),
            (Move::Submit, InProgress) => To(ReadyForReview),
            (Move::Submit, ReadyForReview | Reviewed | Completed) => Stay,
            (Move::Review, InProgress | ReadyForReview) => To(Reviewed),
            (Move::Review, Reviewed | Completed) => Stay,
            (Move::Unreview, Reviewed) => To(ReadyForReview),
            (Move::Complete, InProgress | ReadyForReview | Reviewed) => To(Completed),
            (Move::Complete, Completed) => Stay,
            (Move::Drop, Pending) => To(Dropped),
            (Move::Drop, Dropped) => Stay,
            (Move::Restore, Dropped) => To(Pending),
            (Move::Abandon, InProgress | ReadyForReview | Reviewed | Completed) => To(Abandoned),
            (Move::Abandon, Abandoned) => Stay,
            (Move::Reopen, ReadyForReview | Reviewed | Completed | Abandoned) => To(InProgress),
            _ => Refused,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::TicketStatus::*;
    use super::*;

    #[test]
    fn the_whole_table() {
        let from = [Pending, InProgress, ReadyForReview, Reviewed, Completed, Dropped, Abandoned];
        // One letter per status above: where the move leads, `=` for stay, `.` for refused.
        for (step, expected) in [
            (Move::Start, "i......"),
            (Move::Submit, ".r===.."),
            (Move::Review, ".vv==.."),
            (Move::Unreview, "...r..."),
            (Move::Complete, ".ccc=.."),
            (Move::Drop, "d....=."),
            (Move::Restore, ".....p."),
            (Move::Abandon, ".aaaa.="),
            (Move::Reopen, "..iii.i"),
        ] {
            let letter = |status: &TicketStatus| match status.after(step) {
                Transition::To(to) => {
                    from.iter().zip("pirvcda".chars()).find(|(s, _)| **s == to).unwrap().1
                }
                Transition::Stay => '=',
                Transition::Refused => '.',
            };
            assert_eq!(from.iter().map(letter).collect::<String>(), expected, "{step:?}");
        }
    }
}
