//! The one error type: a stable code for programs, a message and a hint for people.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::hint::{Hint, hint};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The snake-case names are the `error.code` of `--json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "docs/reference.md lists the codes")]
pub enum Code {
    // What was asked for.
    Usage,
    InvalidInput,
    NeedsInput,
    Cancelled,
    NoChange,
    NotFound,
    SlugTaken,
    UnreadableFile,
    InvalidPlanFile,

    // The plan.
    NoPlan,
    AmbiguousPlan,
    PlanClosed,
    NoTicket,
    NotStarted,
    AlreadyStarted,
    AlreadyCommitted,
    NotCommitted,
    InvalidTransition,
    InvalidPosition,
    Dropped,
    Cycle,
    Blocked,
    UncommittedPhases,

    // Gates.
    ApprovalRequired,
    OutOfScope,
    VerifyFailed,
    NotAccepted,

    // Agents.
    NoAgent,
    WorkerFailed,
    Waiting,
    DraftFailed,
    DraftStopped,

    // Shared plans.
    PlanClash,
    Claimed,
    NewerFormat,

    // The repository.
    NotARepository,
    UnsupportedRepository,
    NoWorktree,
    NoCommits,
    NoTrunk,
    NoRemote,
    NoIdentity,
    InvalidConfig,
    DetachedHead,
    WrongBranch,
    BranchBlocked,
    BranchMissing,
    DirtyWorktree,
    WorktreeBusy,
    OperationInProgress,
    NothingToCommit,
    EmptyMessage,
    MergeCommit,
    RefMoved,
    Conflict,
    NothingInProgress,
    NeedsDoctor,

    // Remotes and hooks.
    PushFailed,
    RemoteChanged,
    FetchFailed,
    GitHookFailed,
    HookVeto,
    HookFailed,

    // Forges.
    NoForge,
    NoToken,
    ForgeDenied,
    ForgeRefused,
    ForgeUnavailable,
    NoReview,
    ChecksFailed,
    ReviewGate,

    // git, SQLite and the file system.
    Git,
    Database,
    NewerDatabase,
    Io,
}

/// How a failure ends the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Refused or failed.
    Failed = 1,
    /// Wrong usage.
    Usage = 2,
    /// Stopped for a person.
    Stopped = 3,
    /// The change was made, and a hook then failed.
    HookFailed = 4,
}

impl Code {
    /// The kind of failure, whose value is the exit code.
    pub fn kind(self) -> Kind {
        match self {
            Self::Usage => Kind::Usage,
            Self::Conflict
            | Self::ApprovalRequired
            | Self::ReviewGate
            | Self::NotAccepted
            | Self::Waiting
            | Self::DraftStopped
            | Self::PlanClash => Kind::Stopped,
            Self::HookFailed => Kind::HookFailed,
            _ => Kind::Failed,
        }
    }
}

/// A failure: what happened, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Error {
    /// Stable across releases.
    pub code: Code,
    /// What happened.
    pub message: String,
    /// What to do next.
    pub hint: String,
    #[serde(skip)]
    typed_hint: Hint,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        let typed_hint = hint.into();
        Self { code, message: message.into(), hint: typed_hint.to_string(), typed_hint }
    }

    pub(crate) fn with_hint(self, hint: impl Into<Hint>) -> Self {
        Self::new(self.code, self.message, hint)
    }

    /// Builds a new hint around the present one.
    pub(crate) fn map_hint(self, change: impl FnOnce(Hint) -> Hint) -> Self {
        Self::new(self.code, self.message, change(self.typed_hint))
    }

    /// Puts `context` before the message.
    pub(crate) fn prefixed(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}{}", self.message), ..self }
    }

    /// The hint with its actions. Use this, not `hint`, to build another hint or a warning.
    pub(crate) fn typed_hint(&self) -> Hint {
        self.typed_hint.clone()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The message and then the hint, for a warning.
impl From<Error> for Hint {
    fn from(error: Error) -> Self {
        hint!("{}; {}", error.message, error.typed_hint)
    }
}

/// Names the file in an I/O error, which the standard library does not.
pub(crate) trait IoContext<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| {
            Error::new(
                Code::Io,
                format!("{}: {cause}", path.as_ref().display()),
                "check that path, its permissions and the free disk space, then try again",
            )
        })
    }
}
