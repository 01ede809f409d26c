//! GitLab and Gitea mark a draft by how its title begins.

use super::{Kind, Review, Update};
use crate::model::ReviewState;

/// The forge's marks; the first is the one that we write.
fn marks(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Github => &[],
        Kind::Gitlab => &["Draft:", "[Draft]", "(Draft)"],
        Kind::Gitea => &["WIP:", "[WIP]"],
    }
}

/// The title without its marks, and whether it had any.
pub(super) fn split(kind: Kind, title: &str) -> (&str, bool) {
    let rest = marks(kind).iter().find_map(|mark| {
        let (start, rest) = title.split_at_checked(mark.len())?;
        start.eq_ignore_ascii_case(mark).then_some(rest)
    });
    rest.map_or((title, false), |rest| (split(kind, rest.trim_start()).0, true))
}

/// The title to send.
pub(super) fn title(kind: Kind, title: &str, is_draft: bool) -> String {
    let (bare, _) = split(kind, title);
    match marks(kind).first() {
        Some(mark) if is_draft => format!("{mark} {bare}"),
        _ => bare.to_owned(),
    }
}

/// The title to send for `update`, if it changes.
pub(super) fn retitle(kind: Kind, review: &Review, update: &Update) -> Option<String> {
    let was_draft = review.state == ReviewState::Draft;
    let new = title(kind, update.title.unwrap_or(&review.title), update.draft.unwrap_or(was_draft));
    (new != title(kind, &review.title, was_draft)).then_some(new)
}
