//! The request that edits a review, and the warnings for what it could not add.

use serde_json::Value;

use super::reply::Reply;
use super::{Kind, Review, Update, draft};

/// The body of an edit, or `None` if there is nothing to send.
pub(super) fn changes(kind: Kind, review: &Review, update: &Update) -> Option<Value> {
    let (state_field, closed) =
        if kind == Kind::Gitlab { ("state_event", "close") } else { ("state", "closed") };
    let fields = [
        ("title", draft::changed_title(kind, review, update)),
        (kind.body_field(), update.body.map(str::to_owned)),
        (state_field, update.close.then(|| closed.into())),
    ];
    let sent: Vec<_> = fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    (!sent.is_empty()).then(|| sent.into_iter().collect())
}

/// The warning for a reviewer or label that was not added.
pub(super) fn not_added(what: &str, why: &str) -> String {
    format!("could not add {what}: {why}")
}

/// The same warning, if the request failed.
pub(super) fn warning(what: &str, reply: &Reply) -> Option<String> {
    (!reply.is_success()).then(|| not_added(what, &reply.message))
}
