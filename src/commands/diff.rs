//! `stack diff`: what a ticket's review will show.

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::Result;
use crate::model::{CommitId, Move, Slug, Span};

#[derive(Debug, Serialize)]
pub(crate) struct Diff {
    pub ticket: Slug,
    pub base_sha: CommitId,
    pub head_sha: CommitId,
    pub files: Vec<String>,
    pub diff: String,
}

fn span_of(ws: &Workspace, selector: Option<&str>) -> Result<(Slug, Span)> {
    let stack = ws.stack()?;
    let index = stack.ticket(selector)?;
    let ticket = &stack.plan.tickets[index];
    let cut = ticket.cut.as_ref().ok_or_else(|| stack.plan.refusal(index, Move::Submit))?;
    Ok((ticket.slug.clone(), cut.span()))
}

/// `options` are for `git diff`.
pub(crate) fn diff(ws: &Workspace, selector: Option<&str>, options: &[&str]) -> Result<Diff> {
    let (ticket, span) = span_of(ws, selector)?;
    let paths = ws.repo.changed_paths(ws.repo.tree_of(span.base)?, ws.repo.tree_of(span.tip)?)?;
    Ok(Diff {
        ticket,
        base_sha: span.base,
        head_sha: span.tip,
        files: paths.iter().map(|path| path.display().to_string()).collect(),
        diff: ws.repo.diff_text(span, options)?,
    })
}

/// Hands the terminal to `git diff`, for the user's own pager and colours.
pub(crate) fn page_diff(ws: &Workspace, selector: Option<&str>, options: &[&str]) -> Result<()> {
    ws.repo.show_diff(span_of(ws, selector)?.1, options)
}
