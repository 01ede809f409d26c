//! What every forge's edits have in common, whatever it calls the fields.

use serde_json::Value;

use super::reply::Reply;
use super::{Kind, Review, Update, draft};

/// The body of an edit, or `None` if there is nothing to send.
pub(super) fn changes(kind: Kind, review: &Review, update: &Update) -> Option<Value> {
    let (body_key, base_key) = match kind {
        Kind::Gitlab => ("description", "target_branch"),
        Kind::Github | Kind::Gitea => ("body", "base"),
    };
    // In one of GitHub's own stacks, even an unchanged base is refused.
    let base = update.base.map(ToString::to_string).filter(|base| *base != review.base);
    let fields = [
        ("title", draft::retitle(kind, review, update)),
        (body_key, update.body.map(str::to_owned)),
        (base_key, base),
    ];
    let sent: Vec<_> = fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    (!sent.is_empty()).then(|| sent.into_iter().collect())
}

/// The warning for a reviewer or label that was not added.
pub(super) fn not_added(what: &str, why: &str) -> String {
    format!("could not add {what}: {why}")
}

/// That warning, if `reply` is a refusal.
pub(super) fn warning(what: &str, reply: &Reply) -> Option<String> {
    (!reply.is_success()).then(|| not_added(what, &reply.words))
}
