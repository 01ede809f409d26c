//! Values that the `stack` format shows but does not import. An update reports edits to them.

/// One read-only value in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ReadOnlyValue {
    pub kind: ReadOnlyField,
    /// The name of the ticket, phase or task that it is about.
    pub owner: String,
    /// Empty where the file does not show it.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ReadOnlyField {
    PlanSlug,
    Abandoned,
    TicketApproved,
    Commit,
    TaskApproved,
}
