//! A review's state in a few words, with the bad news first.

use console::style;

use crate::cli::style::{clipped, safe, screen_width};
use crate::engine::view::ReviewView;
use crate::model::text::{count, list};
use crate::model::{Checks, Decision, Obstacle, ReviewState};

/// Room for the margin before a note that has a line of its own.
const MARGIN: usize = 10;

pub(super) fn has_bad_news(review: &ReviewView) -> bool {
    review.approval_dismissed || review.obstacles.iter().any(Obstacle::is_bad_news)
}

/// As `checks failed: lint`, `#41 open, approved`, `threads unresolved`.
pub(in crate::cli) fn notes(review: &ReviewView) -> Vec<String> {
    let fit = |text: String| style(clipped(&text, screen_width().saturating_sub(MARGIN).max(40)));
    let (bad, other): (Vec<_>, Vec<_>) = review.obstacles.iter().partition(|it| it.is_bad_news());
    let dismissed = review.approval_dismissed.then(|| "approval dismissed".to_owned());
    let bad = bad.iter().map(ToString::to_string).chain(dismissed).map(|it| fit(it).red());

    let mut state = review.number.map_or(safe(&review.url), |number| format!("#{number}"));
    state.extend(review.state.map(|state| format!(" {state}")));
    let good = [
        (review.decision == Some(Decision::Approved), ", approved"),
        (review.checks == Some(Checks::Passed), ", checks passed"),
        (review.queued, ", in the merge queue"),
    ];
    let is_open = review.state.is_some_and(ReviewState::is_open);
    state.extend(good.into_iter().filter(|it| it.0 && is_open).map(|it| it.1));

    let optional = (!review.optional_failures.is_empty())
        .then(|| format!("optional checks failed: {}", list(&review.optional_failures)));
    let other = other.iter().filter(|it| ***it != Obstacle::Checking).map(ToString::to_string);
    let comments = (review.open_feedback > 0).then(|| count(review.open_feedback, "open comment"));
    let other = comments.into_iter().chain(other).chain(optional).map(|it| fit(it).yellow());
    bad.chain([style(state)]).chain(other).map(|it| it.to_string()).collect()
}
