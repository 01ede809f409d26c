//! What the `stack` format shows and never reads back, kept so that an edit to it can be reported.

/// One such thing, as a file has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shown {
    pub fact: Fact,
    /// The name of the ticket, phase or task that it is about.
    pub owner: String,
    /// Empty where the file does not show it.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    PlanSlug,
    Abandoned,
    TicketApproved,
    Commit,
    TaskApproved,
}
