//! GitLab and Gitea mark a draft with a prefix in its title.

use super::{Kind, Review, Update};
use crate::model::ReviewState;

/// The forge's draft prefixes. We write the first.
fn prefixes(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Github => &[],
        Kind::Gitlab => &["Draft:", "[Draft]", "(Draft)"],
        Kind::Gitea => &["WIP:", "[WIP]"],
    }
}

/// The title without its draft prefixes, and whether it had any.
pub(super) fn strip_prefix(kind: Kind, title: &str) -> (&str, bool) {
    let rest = prefixes(kind).iter().find_map(|prefix| {
        let (start, rest) = title.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then_some(rest)
    });
    rest.map_or((title, false), |rest| (strip_prefix(kind, rest.trim_start()).0, true))
}

/// The title to send.
pub(super) fn title(kind: Kind, title: &str, is_draft: bool) -> String {
    let (bare, _) = strip_prefix(kind, title);
    match prefixes(kind).first() {
        Some(prefix) if is_draft => format!("{prefix} {bare}"),
        _ => bare.to_owned(),
    }
}

/// The title to send for `update`, if it changes.
pub(super) fn changed_title(kind: Kind, review: &Review, update: &Update) -> Option<String> {
    let was_draft = review.state == ReviewState::Draft;
    let new = title(kind, update.title.unwrap_or(&review.title), update.draft.unwrap_or(was_draft));
    (new != title(kind, &review.title, was_draft)).then_some(new)
}
