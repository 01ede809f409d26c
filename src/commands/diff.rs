//! `stack diff`: what a ticket's review will show.

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::Result;
use crate::git::{Repo, TreeId};
use crate::model::{CommitId, Move, Slug, Span};

#[derive(Debug, Serialize)]
pub(crate) struct Diff {
    pub ticket: Slug,
    pub base_sha: CommitId,
    pub head_sha: CommitId,
    pub files: Vec<String>,
    pub diff: String,
}

/// `options` are for `git diff`.
pub(crate) fn diff(ws: &Workspace, selector: Option<&str>, options: &[&str]) -> Result<Diff> {
    let (ticket, span) = span_of(ws, selector)?;
    let files = changed_files(&ws.repo, ws.repo.tree_of(span.base)?, ws.repo.tree_of(span.tip)?)?;
    let diff = ws.repo.diff_text(span, options)?;
    Ok(Diff { ticket, base_sha: span.base, head_sha: span.tip, files, diff })
}

/// Runs `git diff` on the terminal, so that the user's pager and colours apply.
pub(crate) fn page_diff(ws: &Workspace, selector: Option<&str>, options: &[&str]) -> Result<()> {
    ws.repo.show_diff(span_of(ws, selector)?.1, options)
}

fn span_of(ws: &Workspace, selector: Option<&str>) -> Result<(Slug, Span)> {
    let stack = ws.stack()?;
    let index = stack.ticket(selector)?;
    let ticket = &stack.plan.tickets[index];
    let tracked =
        ticket.tracked.as_ref().ok_or_else(|| stack.plan.transition_error(index, Move::Submit))?;
    Ok((ticket.slug.clone(), tracked.span()))
}

pub(super) fn changed_files(repo: &Repo, old: TreeId, new: TreeId) -> Result<Vec<String>> {
    Ok(repo.changed_paths(old, new)?.iter().map(|path| path.display().to_string()).collect())
}
