//! Whether the forge would merge a review into trunk, and if not, why.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::{count, list};

/// The combined result of the checks on a review's head commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Checks {
    /// There are none, or none yet.
    #[default]
    None,
    Pending,
    Passed,
    Failed,
}

/// The combined decision, from each reviewer's latest review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    #[default]
    Undecided,
    /// Someone approves, the forge asks for no more approvals, and nobody asks for changes.
    Approved,
    ChangesRequested,
}

/// What the forge's own rules make of an open review. It is stored, so every field has a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Readiness {
    /// Of the checks that count: the required ones or, if none is required, all.
    pub checks: Checks,
    pub decision: Decision,
    /// The worst first.
    pub obstacles: Vec<Obstacle>,
    /// Those whose approvals count.
    pub approved_by: Vec<String>,
    /// Whether the forge says that its diff has changed since each of those approvals.
    pub has_only_stale_approvals: bool,
    /// Whether it is known that the token's user may not merge against the rules.
    pub cannot_be_bypassed: bool,
    /// The checks that have failed but do not count.
    pub optional_failures: Vec<String>,
    pub dismissal: Dismissal,
    /// Whether a branch must contain trunk's tip to be merged.
    pub must_be_current: bool,
    pub queue: Queue,
}

/// One reason why a review cannot be merged now. They are in order, the worst first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Obstacle {
    ChangesRequested {
        by: Vec<String>,
    },
    FailedChecks {
        names: Vec<String>,
    },
    Conflict,
    /// The token's user may not merge into trunk.
    NotAllowed,
    /// `from` are those who were asked, or who may approve.
    Approvals {
        missing: u32,
        from: Vec<String>,
    },
    UnresolvedThreads,
    ManualChecks {
        names: Vec<String>,
    },
    /// Any other rule, in the forge's words.
    Rule {
        reason: String,
    },
    Behind,
    /// Required checks that have not begun.
    MissingChecks {
        names: Vec<String>,
    },
    PendingChecks {
        names: Vec<String>,
    },
    /// The forge has not yet worked out whether it can be merged.
    Checking,
}

/// Which pushes to a review dismiss its approvals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dismissal {
    #[default]
    Never,
    /// Those that change its diff.
    OnChange,
    OnPush,
    /// Its base is protected, and only an admin can read how.
    Unknown,
}

/// GitHub's merge queue, or GitLab's merge train.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Queue {
    #[default]
    None,
    Required,
    Entered,
}

impl Obstacle {
    /// Whether it ends with nobody's help.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::MissingChecks { .. } | Self::PendingChecks { .. } | Self::Checking)
    }

    /// Whether the author must change the code.
    pub fn is_bad_news(&self) -> bool {
        matches!(self, Self::ChangesRequested { .. } | Self::FailedChecks { .. } | Self::Conflict)
    }

    /// Whether it is about the pushed commit, so that a push ends it.
    pub fn is_about_head(&self) -> bool {
        self.is_passing()
            || matches!(
                self,
                Self::FailedChecks { .. }
                    | Self::ManualChecks { .. }
                    | Self::Conflict
                    | Self::Behind
            )
    }
}

/// A few words, which fit after a review's number.
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, joint, names): (String, _, &[String]) = match self {
            Self::ChangesRequested { by } => ("changes requested".into(), " by ", by),
            Self::FailedChecks { names } => ("checks failed".into(), ": ", names),
            Self::Approvals { missing, from } => {
                (format!("needs {}", count(*missing as usize, "approval")), " from ", from)
            }
            Self::ManualChecks { names } => ("checks wait for a person".into(), ": ", names),
            Self::MissingChecks { names } => ("checks not started".into(), ": ", names),
            Self::PendingChecks { names } => ("checks pending".into(), ": ", names),
            Self::Conflict => return f.write_str("conflicts with its base"),
            Self::NotAllowed => return f.write_str("you may not merge it"),
            Self::UnresolvedThreads => return f.write_str("threads unresolved"),
            Self::Rule { reason } => return f.write_str(reason),
            Self::Behind => return f.write_str("behind its base"),
            Self::Checking => return f.write_str("the forge is checking it"),
        };
        write!(f, "{words}{}{}", if names.is_empty() { "" } else { joint }, list(names))
    }
}

impl Readiness {
    /// What is still known once a new commit has been pushed.
    pub fn after_push(mut self) -> Self {
        self.obstacles.retain(|it| !it.is_about_head());
        self.optional_failures.clear();
        if self.checks != Checks::None {
            self.checks = Checks::Pending;
        }
        self
    }

    /// `obstacles`, and those that only `checks` and `decision` show: version 0.1.0 stored no others.
    pub fn all_obstacles(&self) -> Vec<Obstacle> {
        let implied = [
            (
                self.decision == Decision::ChangesRequested,
                Obstacle::ChangesRequested { by: vec![] },
            ),
            (self.checks == Checks::Failed, Obstacle::FailedChecks { names: vec![] }),
            (self.checks == Checks::Pending, Obstacle::PendingChecks { names: vec![] }),
        ];
        match self.obstacles.is_empty() {
            true => implied.into_iter().filter(|it| it.0).map(|it| it.1).collect(),
            false => self.obstacles.clone(),
        }
    }
}
