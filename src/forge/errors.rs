//! The errors for a merge that the forge refused.

use super::reply::Reply;
use super::site::Site;
use super::{Method, Review};
use crate::error::{Code, Error};
use crate::hint::{Command, Flag, hint};

pub(super) fn needs_restack(site: &Site, reply: &Reply) -> Error {
    let why = "the branch conflicts with its base or is behind it";
    site.refused(reply, hint!("{why}: run {}, push, and try again", Command::Sync))
}

pub(super) fn head_changed(review: &Review) -> Error {
    Error::new(
        Code::RemoteChanged,
        format!("review #{} was not merged: its branch has changed on the forge", review.number),
        hint!("run {} and look at what changed, then try again", Command::Sync),
    )
}

pub(super) fn merge_blocked(review: &Review, why: &str) -> Error {
    Error::new(
        Code::ReviewGate,
        format!("review #{} cannot be merged yet: {why}", review.number),
        format!("get the approvals or checks that {} asks for, then try again", review.url),
    )
}

pub(super) fn method_not_allowed(method: Method, why: &str) -> Error {
    Error::new(
        Code::ForgeRefused,
        format!("the repository does not allow the {method} method: {why}"),
        hint!("choose another {}, or allow this one in the repository's settings", Flag::Method),
    )
}
