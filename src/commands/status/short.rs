//! `stack status --short`: the checked-out ticket, for a shell prompt.
//!
//! A prompt asks far more often than the answer changes, and opening the database is half of the
//! work. So the last answer is kept in a file, with all that it depends on.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::Workspace;
use crate::engine::script::Paused;
use crate::engine::survey::Stack;
use crate::engine::trunk::Trunk;
use crate::error::Result;
use crate::git::{Head, RefsStamp, Repo};
use crate::model::{Branch, CommitId, Slug};
use crate::store::Stamp;

const CACHE: &str = "short-status.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShortStatus {
    pub ticket: Slug,
    pub position: usize,
    pub tickets: usize,
    pub committed: usize,
    pub phases: usize,
    pub needs_restack: bool,
    pub needs_push: bool,
    pub conflict: bool,
}

#[derive(Serialize, Deserialize)]
struct Cached {
    database: Stamp,
    root: Option<PathBuf>,
    refs: Option<RefsStamp>,
    head: Head,
    tips: Vec<(Branch, CommitId)>,
    trunk: Option<(Branch, Trunk)>,
    answer: Option<ShortStatus>,
}

/// It repairs nothing, because a prompt must not change the repository.
pub(crate) fn short_status(ws: &Workspace) -> Result<Option<ShortStatus>> {
    if !ws.store.exists() {
        return Ok(None);
    }
    let (path, refs) = (ws.store.dir().join(CACHE), ws.repo.refs_stamp()?);
    let cached = fs::read(&path).ok().and_then(|text| serde_json::from_slice::<Cached>(&text).ok());
    if let Some(cached) = cached.filter(|it| it.is_current(ws, refs.as_ref()) == Ok(true)) {
        return Ok(cached.answer);
    }
    let file = File::create(&path).ok();
    // Within one tick of the file system's clock, a second write would leave the same stamp.
    let now = file.as_ref().and_then(|file| file.metadata().ok()?.modified().ok());
    let database = ws.store.stamp().filter(|stamp| Some(stamp.modified) < now);

    let head = ws.repo.head()?;
    let paused = ws.paused()?.filter(|paused| ws.is_here(paused));
    let stack = match (&paused, head.branch()) {
        (Some(paused), None) => Some(ws.survey(paused.script.plan.id)?),
        (_, Some(branch)) => {
            ws.plan_of(branch)?.map(|id| ws.survey_branch(id, branch)).transpose()?
        }
        (None, None) => None,
    };
    let answer = stack.as_ref().and_then(|stack| summary(stack, paused.as_ref()));
    if let (Some(mut file), Some(database)) = (file, database)
        && let Some(tips) = stack.as_ref().map_or(Some(Vec::new()), surveyed_tips)
    {
        let trunk = stack.and_then(|stack| Some((stack.plan.base_branch?, stack.trunk)));
        let root = ws.repo.root().map(PathBuf::from);
        let cached = Cached { database, root, refs, head, tips, trunk, answer: answer.clone() };
        let _ = file.write_all(&serde_json::to_vec(&cached).unwrap_or_default());
    }
    Ok(answer)
}

fn summary(stack: &Stack, paused: Option<&Paused>) -> Option<ShortStatus> {
    let stopped_at =
        |it: &Paused| stack.plan.index_of(it.script.plan.tickets[it.script.position().ok()?.1].id);
    let index = stack.current().or_else(|| stopped_at(paused.filter(|_| stack.head.is_none())?))?;
    let ticket = &stack.plan.tickets[index];
    Some(ShortStatus {
        ticket: ticket.slug.clone(),
        position: index + 1,
        tickets: stack.plan.tickets.len(),
        committed: ticket.active_phases().filter(|(_, phase)| phase.commit().is_some()).count(),
        phases: ticket.active_phases().count(),
        needs_restack: stack.needs_restack(index),
        needs_push: stack.is_push_due(index),
        conflict: paused.is_some(),
    })
}

/// `None` if a branch is gone or renamed, because any other branch may then be the ticket's.
fn surveyed_tips(stack: &Stack) -> Option<Vec<(Branch, CommitId)>> {
    let surveyed = stack.plan.live_tickets().filter(|&index| stack.branch_state(index).is_some());
    let tip = |index: usize| {
        let (now, stored) =
            (stack.plan.tickets[index].live()?, &stack.stored.as_ref()?.tickets[index]);
        let is_there = !stack.is_missing(index) && stored.branch() == Some(&now.branch);
        is_there.then(|| (now.branch.clone(), now.tip))
    };
    surveyed.map(tip).collect()
}

impl Cached {
    fn is_current(&self, ws: &Workspace, refs: Option<&RefsStamp>) -> Result<bool> {
        Ok(ws.store.stamp().as_ref() == Some(&self.database)
            && ws.repo.root() == self.root.as_deref()
            && refs == self.refs.as_ref()
            && (refs.is_some() || self.has_same_refs(&ws.repo)?))
    }

    fn has_same_refs(&self, repo: &Repo) -> Result<bool> {
        Ok(repo.head()? == self.head
            && self.tips.iter().all(|(branch, tip)| repo.tip(branch) == Ok(Some(*tip)))
            && self.trunk.iter().all(|(name, was)| Trunk::read(repo, Some(name)).as_ref() == Ok(was))
            // A ticket's branch may have been given this name.
            && match self.head.branch().filter(|_| self.answer.is_none()) {
                Some(branch) => repo.former_names(branch)?.is_empty(),
                None => true,
            })
    }
}
