//! Applies trunk's rules to a review's checks and votes, in the same way for every forge.
//!
//! A review higher in the stack targets a branch with no rules, but will be merged under trunk's.

use globset::Glob;

use crate::model::{Checks, Decision, Dismissal, Obstacle, Queue, Readiness};

/// What trunk asks of a review, as far as the token can read it.
#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    pub approvals: u32,
    /// Who may approve, if only some writers may.
    pub approvers: Vec<String>,
    /// Names or, on Gitea, globs.
    pub checks: Vec<String>,
    pub resolved_threads: bool,
    pub must_be_current: bool,
    pub dismissal: Dismissal,
}

/// What the forge says of one review.
#[derive(Default)]
pub(super) struct Facts {
    /// The latest run of each.
    pub checks: Vec<CheckRun>,
    /// Only those whose votes count.
    pub approved_by: Vec<String>,
    pub objections_by: Vec<String>,
    /// Those who were asked to review, and have not.
    pub asked: Vec<String>,
    pub has_unresolved_threads: bool,
    /// What the forge itself names.
    pub obstacles: Vec<Obstacle>,
    /// Set if the forge would refuse for a reason that it does not name.
    pub blocked: Option<Obstacle>,
    /// Whether trunk's rule for dismissing approvals applies to it now.
    pub is_dismissable: bool,
    pub queue: Queue,
}

pub(super) struct CheckRun {
    pub name: String,
    pub state: CheckState,
    /// Set if the forge says so itself.
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CheckState {
    Passed,
    Pending,
    /// It waits for a person.
    Manual,
    Failed,
}

impl CheckState {
    /// From any forge's name for it. An unknown one never passes.
    pub fn of(status: &str) -> Self {
        match status.to_ascii_lowercase().as_str() {
            "success" | "neutral" | "skipped" | "warning" => Self::Passed,
            "failure" | "failed" | "error" | "cancelled" | "canceled" | "canceling"
            | "timed_out" | "startup_failure" | "stale" => Self::Failed,
            "manual" | "action_required" | "waiting" => Self::Manual,
            _ => Self::Pending,
        }
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern == name || Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

impl Rules {
    pub fn judge(&self, facts: Facts) -> Readiness {
        let Facts { approved_by, objections_by, mut obstacles, .. } = facts;
        let (checks, optional_failures) = self.judge_checks(&facts.checks, &mut obstacles);
        let missing = self.approvals.saturating_sub(approved_by.len() as u32);
        let is_approvals = |it: &Obstacle| matches!(it, Obstacle::Approvals { .. });
        if missing > 0 {
            let mut from =
                if self.approvers.is_empty() { facts.asked } else { self.approvers.clone() };
            from.retain(|name| !approved_by.contains(name));
            obstacles.retain(|it| !is_approvals(it));
            obstacles.push(Obstacle::Approvals { missing, from });
        }
        let decision = match objections_by.is_empty() {
            false => Decision::ChangesRequested,
            true if approved_by.is_empty() || obstacles.iter().any(is_approvals) => {
                Decision::Undecided
            }
            true => Decision::Approved,
        };
        if !objections_by.is_empty() {
            obstacles.push(Obstacle::ChangesRequested { by: objections_by });
        }
        if self.resolved_threads && facts.has_unresolved_threads {
            obstacles.push(Obstacle::UnresolvedThreads);
        }
        if obstacles.is_empty() {
            obstacles.extend(facts.blocked);
        }
        obstacles.sort();
        obstacles.dedup();
        Readiness {
            checks,
            decision,
            obstacles,
            approved_by,
            optional_failures,
            dismissal: if facts.is_dismissable { self.dismissal } else { Dismissal::Never },
            must_be_current: self.must_be_current && facts.queue == Queue::None,
            queue: facts.queue,
            ..Readiness::default()
        }
    }

    /// Returns the worst state of the checks that count, and the others that failed.
    fn judge_checks(&self, all: &[CheckRun], found: &mut Vec<Obstacle>) -> (Checks, Vec<String>) {
        let is_required =
            |run: &CheckRun| run.is_required || self.checks.iter().any(|it| matches(it, &run.name));
        let all_count = self.checks.is_empty() && !all.iter().any(is_required);
        let (counted, optional): (Vec<_>, Vec<_>) =
            all.iter().partition(|run| all_count || is_required(run));
        let named = |runs: &[&CheckRun], state| -> Vec<String> {
            runs.iter().filter(|run| run.state == state).map(|run| run.name.clone()).collect()
        };
        let mut missing = self.checks.clone();
        missing.retain(|pattern| !all.iter().any(|run| matches(pattern, &run.name)));
        type Make = fn(Vec<String>) -> Obstacle;
        let worst_last: [(_, _, Make); 4] = [
            (missing, Checks::Pending, |names| Obstacle::MissingChecks { names }),
            (named(&counted, CheckState::Pending), Checks::Pending, |names| {
                Obstacle::PendingChecks { names }
            }),
            (named(&counted, CheckState::Manual), Checks::Pending, |names| {
                Obstacle::ManualChecks { names }
            }),
            (named(&counted, CheckState::Failed), Checks::Failed, |names| Obstacle::FailedChecks {
                names,
            }),
        ];
        let mut worst = if counted.is_empty() { Checks::None } else { Checks::Passed };
        for (names, state, make) in worst_last.into_iter().filter(|it| !it.0.is_empty()) {
            worst = state;
            found.push(make(names));
        }
        (worst, named(&optional, CheckState::Failed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(required: &[&str], runs: &[(&str, &str)]) -> String {
        let rules =
            Rules { checks: required.iter().map(|it| (*it).into()).collect(), ..Rules::default() };
        let run = |&(name, state): &(&str, &str)| CheckRun {
            name: name.into(),
            state: CheckState::of(state),
            is_required: false,
        };
        let it = rules.judge(Facts { checks: runs.iter().map(run).collect(), ..Facts::default() });
        let obstacles: Vec<_> = it.obstacles.iter().map(ToString::to_string).collect();
        format!("{:?} {obstacles:?} {:?}", it.checks, it.optional_failures)
    }

    #[test]
    fn all_checks_count_unless_some_are_required() {
        assert_eq!(judged(&[], &[]), "None [] []");
        assert_eq!(judged(&[], &[("a", "success"), ("b", "SKIPPED")]), "Passed [] []");
        assert_eq!(
            judged(&[], &[("a", "unheard of"), ("b", "timed_out")]),
            r#"Failed ["checks failed: b", "checks pending: a"] []"#
        );
        let runs = [("ci / test [linux]", "success"), ("lint", "failure"), ("docs", "pending")];
        assert_eq!(judged(&["ci / *"], &runs), r#"Passed [] ["lint"]"#);
        assert_eq!(
            judged(&["ci / test [linux]", "e2e"], &runs),
            r#"Pending ["checks not started: e2e"] ["lint"]"#
        );
    }
}
