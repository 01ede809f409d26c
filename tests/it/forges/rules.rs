//! Trunk's protection, as the fakes apply it.

use std::collections::BTreeMap;

use super::model::{Model, Review, Verdict};
use super::{AUTHOR, OWNER, REVIEWER};

/// The rules of `main`.
#[derive(Clone, Default)]
pub struct Protection {
    pub approvals: usize,
    pub checks: Vec<&'static str>,
    pub resolved_threads: bool,
    pub up_to_date: bool,
    /// Whether a push dismisses approvals.
    pub dismisses: bool,
    pub queue: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Changes,
    Approvals,
    Checks,
    Threads,
    UpToDate,
}

impl Review {
    pub fn has_open_thread(&self) -> bool {
        self.discussion.threads.iter().any(|it| !it.is_resolved)
    }

    /// The writers who gave this verdict.
    pub fn votes(&self, verdict: Verdict) -> Vec<&'static str> {
        let counts = |who: &&str| [AUTHOR, REVIEWER].contains(who);
        self.verdicts.iter().filter(|it| *it.1 == verdict).map(|it| *it.0).filter(counts).collect()
    }
}

impl Model {
    /// The state of each check's last run.
    pub fn latest_checks(&self, review: &Review) -> BTreeMap<String, String> {
        self.runs(review).into_iter().collect()
    }

    /// The first rule that keeps the review from being merged into its present base.
    pub fn unmet_rule(&self, n: u64) -> Option<Rule> {
        let (review, rules) = (self.get(n), &self.protection);
        let checks = self.latest_checks(review);
        let has_passed = |name: &&str| checks.get(*name).is_some_and(|state| state == "success");
        let is_behind = || !self.bare(OWNER).contains(&review.head_sha, &review.base_sha);
        let unmet = [
            (
                rules.approvals > 0 && !review.votes(Verdict::ChangesRequested).is_empty(),
                Rule::Changes,
            ),
            (review.votes(Verdict::Approved).len() < rules.approvals, Rule::Approvals),
            (!rules.checks.iter().all(has_passed), Rule::Checks),
            (rules.resolved_threads && review.has_open_thread(), Rule::Threads),
            (rules.up_to_date && is_behind(), Rule::UpToDate),
        ];
        unmet.into_iter().find(|it| it.0 && review.base == "main").map(|it| it.1)
    }
}
