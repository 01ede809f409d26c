//! Claims: a ref on the remote that says who has a piece of work, and until when.
//!
//! Every change is a compare-and-swap of that ref, so exactly one of several clones wins.

use std::fs::File;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::json_file::JsonFile;
use super::remote_refs;
use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::error::{Code, Error, IoContext, Result};
use crate::fault;
use crate::git::Repo;
use crate::model::{CommitId, Time};
use crate::store::RecordKind;

const FOLDER: &str = "refs/stack/claims/";

/// How often to retry a claim that changes owner while it is being taken.
const ATTEMPTS: usize = 5;

/// Whether a process is at work under a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Hold {
    /// One is, so not even the owner may take it.
    Working,
    /// None is, and the owner may resume the work from any clone.
    Reserved,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms<'a> {
    pub owner: &'a str,
    pub hold: Hold,
    pub lasts: Duration,
}

/// A claim as the remote has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    format: u64,
    pub owner: String,
    pub hold: Hold,
    /// The git identity that took it, for people to read.
    pub by: String,
    /// The clone that took it.
    clone: String,
    pub taken_at: Time,
    pub expires_at: Time,
}

impl JsonFile for Claim {
    const FILE: &str = "claim.json";
    const FORMAT: u64 = 1;
}

/// A claim of ours. Dropping it leaves the claim on the remote, until it expires.
#[derive(Debug)]
pub(crate) struct HeldClaim {
    name: String,
    claim: Claim,
    /// `None` in a dry run.
    commit: Option<CommitId>,
    /// Whether its owner had it already.
    pub resumed: bool,
    /// Excludes this clone's other processes, and so shows when a `Working` one has died.
    _lock: Option<File>,
}

#[derive(Serialize, Deserialize)]
struct CloneId {
    id: String,
    folder: String,
}

impl Claim {
    pub fn is_expired(&self) -> bool {
        self.expires_at <= Time::now()
    }

    fn can_be_replaced_by(&self, ours: &Self) -> bool {
        self.is_expired()
            || (self.owner == ours.owner
                && (self.hold == Hold::Reserved || self.clone == ours.clone))
    }
}

/// Takes the claim `name` if it is free, expired, or the owner's and not in use.
/// Otherwise fails with [`Code::Claimed`]. `what` names the work in that error.
pub(crate) fn take_claim(
    ws: &Workspace,
    name: &str,
    what: &str,
    terms: Terms,
) -> Result<HeldClaim> {
    require_no_worker(ws, "claim tickets")?;
    let (on_remote, full) = (remote_refs(ws)?, format!("{FOLDER}{name}"));
    let lock = lock_claim(ws, name, what)?;
    let claim = Claim {
        format: Claim::FORMAT,
        owner: terms.owner.to_owned(),
        hold: terms.hold,
        by: ws.repo.committer().map_or_else(|_| terms.owner.to_owned(), |me| me.name_and_email()),
        clone: clone_id(ws)?,
        taken_at: Time::now(),
        expires_at: after(terms.lasts)?,
    };
    for _ in 0..ATTEMPTS {
        let (old, there) = find_claim(ws, name)?.unzip();
        if let Some(there) = there.as_ref().filter(|there| !there.can_be_replaced_by(&claim)) {
            let until = there.expires_at.to_string().replace('T', " ");
            let message = format!("{what} is claimed by {} until {until:.16} UTC", there.by);
            let hint =
                format!("if they no longer need it, {} frees it", on_remote.how_to_delete(&full));
            return Err(Error::new(Code::Claimed, message, hint));
        }
        let commit = (!ws.dry_run).then(|| write_claim(&ws.repo, name, &claim)).transpose()?;
        if ws.dry_run || on_remote.swap(&full, old, commit)? {
            fault::point("claim-taken");
            let resumed = there.is_some_and(|there| there.owner == claim.owner);
            return Ok(HeldClaim { name: name.to_owned(), claim, commit, resumed, _lock: lock });
        }
    }
    Err(Error::new(Code::Claimed, format!("others keep claiming {what}"), "try again later"))
}

/// Makes a claim last from now. Fails with [`Code::Claimed`] if it has been taken from us.
pub(crate) fn renew_claim(
    ws: &Workspace,
    held: &mut HeldClaim,
    hold: Hold,
    lasts: Duration,
) -> Result<()> {
    let claim = Claim { hold, expires_at: after(lasts)?, ..held.claim.clone() };
    if held.commit.is_some() {
        let commit = Some(write_claim(&ws.repo, &held.name, &claim)?);
        if !remote_refs(ws)?.swap(&format!("{FOLDER}{}", held.name), held.commit, commit)? {
            let message =
                format!("the claim {} expired or was deleted, and is no longer ours", held.name);
            return Err(Error::new(Code::Claimed, message, "leave the work to whoever has it now"));
        }
        held.commit = commit;
        fault::point("claim-renewed");
    }
    held.claim = claim;
    Ok(())
}

/// Releases a claim. One that has been taken from us stays with its new owner.
pub(crate) fn release_claim(ws: &Workspace, held: HeldClaim) -> Result<()> {
    if held.commit.is_some() {
        remote_refs(ws)?.swap(&format!("{FOLDER}{}", held.name), held.commit, None)?;
        fault::point("claim-released");
    }
    Ok(())
}

/// Releases a claim that `owner` has reserved, and says whether there was one.
pub(super) fn release_own_claim(ws: &Workspace, name: &str, owner: &str) -> Result<bool> {
    let lock = match lock_claim(ws, name, name) {
        Err(error) if error.code == Code::Claimed => return Ok(false),
        lock => lock?,
    };
    let Some((id, claim)) = find_claim(ws, name)?.filter(|(_, it)| it.owner == owner) else {
        return Ok(false);
    };
    let commit = (!ws.dry_run).then_some(id);
    let held = HeldClaim { name: name.to_owned(), claim, commit, resumed: true, _lock: lock };
    release_claim(ws, held).map(|()| true)
}

/// The claim `name` and its commit, if the remote has one. It may have expired.
pub(crate) fn find_claim(ws: &Workspace, name: &str) -> Result<Option<(CommitId, Claim)>> {
    let (on_remote, full) = (remote_refs(ws)?, format!("{FOLDER}{name}"));
    let place = format!("{full} on {}", on_remote.remote);
    let found = on_remote.read(&full)?;
    found.map(|id| Ok((id, Claim::read(&ws.repo, id, &place)?))).transpose()
}

/// The names of the claims in `folder`, such as `issues/`, without it.
pub(crate) fn claim_names(ws: &Workspace, folder: &str) -> Result<Vec<String>> {
    let folder = format!("{FOLDER}{folder}");
    let refs = remote_refs(ws)?.list(&format!("{folder}*"))?;
    Ok(refs.keys().filter_map(|name| Some(name.strip_prefix(&folder)?.to_owned())).collect())
}

fn write_claim(repo: &Repo, name: &str, claim: &Claim) -> Result<CommitId> {
    claim.write(repo, None, &format!("Claim {name}"))
}

/// `None` in a dry run.
fn lock_claim(ws: &Workspace, name: &str, what: &str) -> Result<Option<File>> {
    if ws.dry_run {
        return Ok(None);
    }
    let file = ws.store.lock_file(&format!("claim-{}", name.replace('/', "-")))?;
    let message = format!("{what} is claimed by another stack command in this clone");
    let busy = || Error::new(Code::Claimed, message, "wait for it to end");
    ws.store.try_lock_file(file)?.ok_or_else(busy).map(Some)
}

/// What tells this clone from every other. A copy of its folder gets a new one.
pub(super) fn clone_id(ws: &Workspace) -> Result<String> {
    let folder = ws.repo.common_dir();
    let folder = folder.canonicalize().at(folder)?.display().to_string();
    let stored = || {
        let known: Option<CloneId> = ws.store.record(RecordKind::Claims, "clone")?;
        Ok::<_, Error>(known.filter(|known| known.folder == folder).map(|known| known.id))
    };
    let fresh = format!("{:016x}", fastrand::u64(..));
    match stored()? {
        Some(id) => Ok(id),
        None if ws.dry_run => Ok(fresh),
        None => ws.store.atomically(|| {
            let identity = CloneId { id: stored()?.unwrap_or(fresh), folder: folder.clone() };
            ws.store.set_record(RecordKind::Claims, "clone", &identity).map(|()| identity.id)
        }),
    }
}

fn after(span: Duration) -> Result<Time> {
    jiff::Timestamp::now().checked_add(span).unwrap_or(jiff::Timestamp::MAX).to_string().parse()
}
