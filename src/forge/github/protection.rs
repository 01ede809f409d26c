//! Trunk's rules on GitHub: its branch protection, and the rulesets that apply to it.

use serde::Deserialize;

use crate::forge::graphql::Nodes;
use crate::forge::rules::Rules;
use crate::model::Dismissal;

/// Only an admin may read `branchProtectionRule`, and `refUpdateRule` is for the others.
pub(super) const FIELDS: &str = "
    refUpdateRule { requiredApprovingReviewCount requiredStatusCheckContexts requiresConversationResolution }
    branchProtectionRule { requiredApprovingReviewCount requiredStatusCheckContexts requiresConversationResolution
        dismissesStaleReviews requiresStrictStatusChecks requiresStatusChecks }
    rules(first: 100) { nodes { parameters {
        ... on PullRequestParameters {
            requiredApprovingReviewCount dismissStaleReviewsOnPush requiredReviewThreadResolution }
        ... on RequiredStatusChecksParameters {
            strictRequiredStatusChecksPolicy requiredStatusChecks { context } } } } }";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Trunk {
    ref_update_rule: Option<Parameters>,
    branch_protection_rule: Option<Parameters>,
    rules: Option<Nodes<Rule>>,
}

#[derive(Deserialize)]
struct Rule {
    parameters: Option<Parameters>,
}

/// The aliases are a ruleset's names for the fields.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    required_approving_review_count: Option<u32>,
    required_status_check_contexts: Option<Vec<Option<String>>>,
    required_status_checks: Vec<RequiredCheck>,
    requires_status_checks: Option<bool>,
    #[serde(alias = "requiredReviewThreadResolution")]
    requires_conversation_resolution: bool,
    #[serde(alias = "dismissStaleReviewsOnPush")]
    dismisses_stale_reviews: bool,
    #[serde(alias = "strictRequiredStatusChecksPolicy")]
    requires_strict_status_checks: bool,
}

#[derive(Deserialize)]
struct RequiredCheck {
    context: String,
}

impl Trunk {
    /// The strictest of all its rules.
    pub fn into_rules(self) -> Rules {
        let mut rules = Rules::default();
        if self.ref_update_rule.is_some() && self.branch_protection_rule.is_none() {
            rules.dismissal = Dismissal::Unknown;
        }
        let of_rulesets = self.rules.into_iter().flatten().filter_map(|rule| rule.parameters);
        for it in
            self.branch_protection_rule.or(self.ref_update_rule).into_iter().chain(of_rulesets)
        {
            rules.approvals = rules.approvals.max(it.required_approving_review_count.unwrap_or(0));
            rules.resolved_threads |= it.requires_conversation_resolution;
            if it.dismisses_stale_reviews {
                rules.dismissal = Dismissal::OnPush;
            }
            let mut checks =
                Vec::from_iter(it.required_status_checks.into_iter().map(|it| it.context));
            checks.extend(it.required_status_check_contexts.into_iter().flatten().flatten());
            // The rule that a branch be up to date has no effect without a required check.
            if it.requires_status_checks != Some(false) && !checks.is_empty() {
                rules.must_be_current |= it.requires_strict_status_checks;
                rules.checks.extend(checks);
            }
        }
        rules.checks.sort();
        rules.checks.dedup();
        rules
    }
}
