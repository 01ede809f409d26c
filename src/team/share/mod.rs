//! Plans that a team shares through a git ref, and claims on work.

mod branches;
mod claims;
mod document;
mod if_shared;
mod json_file;
mod merge;
mod pull;
mod push;
mod tickets;
mod versions;

pub(crate) use claims::{
    Held, Hold, Terms, claim_names, find_claim, release_claim, renew_claim, take_claim,
};
pub(crate) use if_shared::{
    has_unpushed_edits, pull_if_shared, push_if_shared, share_plan, warn_of_newer_plan,
};
pub(crate) use merge::{Clash, Side};
pub(crate) use pull::{Exchanged, Pulled, pull_version};
pub(crate) use push::push_plan;
pub(crate) use tickets::{claim_ticket, claimed_elsewhere, give_back, hold_ticket, uses_claims};
pub(crate) use versions::{PLANS, fetch_version};

use crate::engine::Workspace;
use crate::error::Result;
use crate::git::share::Exchange;

/// Plans and claims go where the tickets' branches go.
pub(crate) fn open_exchange(ws: &Workspace) -> Result<Exchange<'_>> {
    let remote = ws.repo.config()?.push_remote()?;
    Ok(Exchange { repo: &ws.repo, remote, progress: &*ws.progress })
}
