//! What other commands need to know of a shared plan, and do for it. An unshared one costs nothing.

use super::pull::{Pulled, pull_version};
use super::push::{document_to_push, push_plan};
use super::remote_refs;
use super::tickets::uses_claims;
use super::versions::{PLANS, fetch_version, read_version};
use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::hint::{Command, hint};
use crate::model::Plan;

/// Pulls the current plan if it is shared, and returns it as it then is, in a dry run too.
pub(crate) fn pull_if_shared(ws: &Workspace) -> Result<Stack> {
    let stack = ws.stack()?;
    let theirs = match &stack.plan.shared {
        Some(shared) if uses_claims(ws)? => fetch_version(ws, &shared.name)?,
        _ => None,
    };
    match theirs.filter(|theirs| theirs.doc.id == stack.plan.id) {
        Some(theirs) => Ok(pull_version(ws, &theirs, None)?.or_clash()?.1),
        None => Ok(stack),
    }
}

/// Pushes the plan, and returns the changes that it pulled first.
pub(crate) fn share_plan(ws: &Workspace) -> Result<Vec<Pulled>> {
    Ok(push_plan(ws, false)?.or_clash()?.pulled)
}

pub(crate) fn push_if_shared(ws: &Workspace) -> Result<()> {
    if uses_claims(ws)? { share_plan(ws).map(drop) } else { Ok(()) }
}

/// Whether `plan push` has something to send. It asks no remote. An error counts as no.
pub(crate) fn has_unpushed_edits(ws: &Workspace, plan: &Plan) -> bool {
    plan.shared.as_ref().is_some_and(|shared| {
        read_version(ws, &shared.name, shared.version)
            .and_then(|last| Ok(document_to_push(ws, plan, Some(&last))? != last.doc))
            .unwrap_or(false)
    })
}

pub(crate) fn warn_of_newer_plan(ws: &Workspace, plan: &Plan) -> Result<()> {
    let Some(shared) = &plan.shared else { return Ok(()) };
    let (on_remote, name) = (remote_refs(ws)?, format!("{PLANS}{}", shared.name));
    if on_remote.list(&name)?.get(&name).is_some_and(|&id| id != shared.version) {
        let remote = on_remote.remote;
        ws.warn(hint!("{remote} has a newer version of the plan; run {}", Command::PlanPull));
    }
    Ok(())
}
