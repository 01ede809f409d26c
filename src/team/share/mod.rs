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
    HeldClaim, Hold, Terms, claim_names, find_claim, release_claim, renew_claim, take_claim,
};
pub(crate) use if_shared::{
    has_unpushed_edits, pull_if_shared, push_if_shared, share_plan, warn_of_newer_plan,
};
pub(crate) use merge::{Clash, Side};
pub(crate) use pull::{Pulled, SyncOutcome, pull_version};
pub(crate) use push::push_plan;
pub(crate) use tickets::{
    claim_ticket, claimed_elsewhere, release_unused_claim, take_ticket_claim, uses_claims,
};
pub(crate) use versions::{PLANS, fetch_version};

use crate::engine::Workspace;
use crate::error::Result;
use crate::git::share::RemoteRefs;

/// Plans and claims go where the tickets' branches go.
pub(crate) fn remote_refs(ws: &Workspace) -> Result<RemoteRefs<'_>> {
    let remote = ws.repo.config()?.push_remote()?;
    Ok(RemoteRefs { repo: &ws.repo, remote, progress: &*ws.progress })
}
