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
