//! The statuses of plans, tickets, phases and tasks.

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
    /// Where a plan is in its life.
    PlanStatus {
        /// From creation.
        InProgress,
        /// A person has agreed to it.
        Accepted,
        /// Its last ticket is completed.
        Completed,
        /// Given up.
        Abandoned,
    }
}

status! {
    /// Where a ticket is in its life.
    TicketStatus {
        /// It has no branch yet.
        Pending,
        /// Its branch has been cut.
        InProgress,
        /// It has been submitted.
        ReadyForReview,
        /// Its review is over.
        Reviewed,
        /// The user is done with it, whether or not it is merged.
        Completed,
        /// Taken out before it was started.
        Dropped,
        /// Taken out after it was started. Its branch is kept.
        Abandoned,
    }
}

status! {
    /// Whether a phase is part of the plan.
    PhaseStatus {
        /// It is.
        Active,
        /// It was taken out, and can be restored.
        Dropped,
    }
}

status! {
    /// How far a task has got.
    TaskStatus {
        /// Not begun.
        Pending,
        /// Being worked on.
        InProgress,
        /// Ticked.
        Done,
        /// Taken out, and can be reopened.
        Dropped,
    }
}

impl PlanStatus {
    /// Whether work on the plan can go on.
    pub fn is_open(self) -> bool {
        matches!(self, Self::InProgress | Self::Accepted)
    }
}
