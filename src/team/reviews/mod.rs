//! Tickets' reviews on a forge: publishing them, and reading their state.

mod publish;
mod record;
mod refresh;
mod update;

pub(crate) use publish::{
    Published, has_forge_hook, is_published, publish_reviews, publish_unmoved, publishable,
    show_opened,
};
pub(crate) use record::{close_review, record_review, set_review_url};
pub(crate) use refresh::{
    mark_approved, refresh_reviews, retarget_before_push, retarget_orphans, try_refresh_reviews,
};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Publication {
    Opened,
    Updated,
    Unchanged,
}
