//! Reads the versions of a shared plan, each a commit of its ref.

use super::document::PlanDoc;
use super::json_file::{JsonFile, unusable};
use super::remote_refs;
use crate::engine::Workspace;
use crate::error::Result;
use crate::model::{CommitId, Plan, Slug};

pub(crate) const PLANS: &str = "refs/stack/plans/";

/// One commit of a plan's ref, read and checked.
pub(crate) struct Version {
    pub name: Slug,
    pub id: CommitId,
    pub doc: PlanDoc,
}

pub(super) fn place_of(ws: &Workspace, name: &Slug) -> Result<String> {
    Ok(format!("{PLANS}{name} on {}", remote_refs(ws)?.remote))
}

/// What the remote has under `name` now.
pub(crate) fn fetch_version(ws: &Workspace, name: &Slug) -> Result<Option<Version>> {
    let found = remote_refs(ws)?.read(&format!("{PLANS}{name}"))?;
    found.map(|id| read_version(ws, name, id)).transpose()
}

pub(super) fn read_version(ws: &Workspace, name: &Slug, id: CommitId) -> Result<Version> {
    let place = place_of(ws, name)?;
    let mut doc = PlanDoc::read(&ws.repo, id, &place)?;
    doc.validate(name).map_err(|cause| unusable(&place, cause))?;
    Ok(Version { name: name.clone(), id, doc })
}

/// Keeps a version, and so those before it, from `git gc`.
pub(super) fn keep_version(ws: &Workspace, name: &Slug, id: CommitId) -> Result<()> {
    if ws.dry_run { Ok(()) } else { ws.repo.set_private_ref(&format!("{PLANS}{name}"), Some(id)) }
}

/// The newest version that both sides have seen.
pub(super) fn common_version(
    ws: &Workspace,
    ours: &Plan,
    theirs: &Version,
) -> Result<Option<PlanDoc>> {
    let last = ours.shared.as_ref().map(|shared| shared.version);
    let base = last.map(|last| ws.repo.merge_base(last, theirs.id)).transpose()?.flatten();
    base.map(|id| Ok(read_version(ws, &theirs.name, id)?.doc)).transpose()
}
