//! Tickets' reviews on a forge: publishing them, and reading their state.

mod changes;
mod dismissal;
mod native;
mod publish;
mod record;
mod refresh;
mod retarget;
mod update;

pub(crate) use changes::previous_version;
pub(crate) use dismissal::announce_dismissals;
pub(crate) use publish::{
    Published, has_forge_hook, is_published, landing_lock_name, publish_reviews, publish_unmoved,
    publishable, show_opened,
};
pub(crate) use record::{close_review, edit_snapshot, record_review, set_review_url};
pub(crate) use refresh::{follow_approvals, inspect_reviews, refresh_reviews, try_refresh_reviews};
pub(crate) use retarget::{retarget_before_push, retarget_orphans};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Publication {
    Opened,
    Updated,
    Unchanged,
}
