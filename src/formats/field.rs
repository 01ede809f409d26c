//! The labels of the `stack` format's `- **Label:** value` lines, for its writer and its reader.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(super) enum Field {
    Title,
    Type,
    Source,
    Base,
    #[strum(to_string = "Closed decision")]
    ClosedDecision,
    Slug,
    Branch,
    /// The branch below, which follows from the plan. [`Field::On`] is the setting.
    #[strum(to_string = "Stacks on")]
    StacksOn,
    Status,
    Skills,
    On,
    #[strum(to_string = "Depends on", serialize = "After")]
    DependsOn,
    #[strum(to_string = "Write scope", serialize = "Scope")]
    WriteScope,
    #[strum(to_string = "Acceptance", serialize = "Accept")]
    Acceptance,
    #[strum(to_string = "Manual check")]
    ManualCheck,
    Milestone,
    Kind,
    Approval,
}
