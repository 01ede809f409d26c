//! `stack diff`: what a ticket's review will show.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::engine::versions::{earlier_versions, interdiff, version_at};
use crate::error::{Code, Error, Result};
use crate::forge::Forge;
use crate::forge::feedback::Source;
use crate::git::{Repo, TreeId};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{CommitId, Move, Slug, Span};
use crate::team::feedback::source_of;
use crate::team::forge::connect_forge;
use crate::team::reviews::{previous_version, refresh_reviews};

#[derive(Debug, Serialize)]
pub(crate) struct Diff {
    pub ticket: Slug,
    pub base_sha: CommitId,
    pub head_sha: CommitId,
    pub files: Vec<String>,
    pub diff: String,
}

/// An earlier version of the ticket to compare with, in place of its base.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Since {
    Submit,
    Review,
}

/// `options` are for `git diff`.
pub(crate) fn diff(
    ws: &Workspace,
    selector: Option<&str>,
    since: Option<Since>,
    options: &[&str],
) -> Result<Diff> {
    let (ticket, span) = span_of(ws, selector, since)?;
    let files = changed_files(&ws.repo, ws.repo.tree_of(span.base)?, ws.repo.tree_of(span.tip)?)?;
    let diff = ws.repo.diff_text(span, options)?;
    Ok(Diff { ticket, base_sha: span.base, head_sha: span.tip, files, diff })
}

/// Runs `git diff` on the terminal, so that the user's pager and colours apply.
pub(crate) fn page_diff(
    ws: &Workspace,
    selector: Option<&str>,
    since: Option<Since>,
    options: &[&str],
) -> Result<()> {
    ws.repo.show_diff(span_of(ws, selector, since)?.1, options)
}

fn span_of(ws: &Workspace, selector: Option<&str>, since: Option<Since>) -> Result<(Slug, Span)> {
    let mut stack = ws.stack()?;
    let index = stack.ticket(selector)?;
    let earlier = match since {
        Some(Since::Submit) => Some(last_submitted(ws, &mut stack, index)?),
        Some(Since::Review) => Some(last_reviewed(ws, &mut stack, index)?),
        None => None,
    };
    let ticket = &stack.plan.tickets[index];
    let tracked =
        ticket.tracked.as_ref().ok_or_else(|| stack.plan.transition_error(index, Move::Submit))?;
    let span =
        earlier.map_or(Ok(tracked.span()), |old| interdiff(&ws.repo, old, tracked.span()))?;
    Ok((ticket.slug.clone(), span))
}

/// For a colleague's ticket, which is always at its last push, it is the push before.
fn last_submitted(ws: &Workspace, stack: &mut Stack, index: usize) -> Result<Span> {
    let (ticket, label) = (&stack.plan.tickets[index], stack.plan.label(index));
    let no_version = |what: &str| {
        let hint = hint!("{} shows all of its change", Command::Diff.arg(index + 1));
        Error::new(Code::NoReview, format!("{label} {what}"), hint)
    };
    if !ticket.frozen {
        return ticket.pushed.ok_or_else(|| no_version("has not been submitted"));
    }
    let known = earlier_versions(ws, &stack.plan, index)?.pop();
    // This clone may have missed the version before, and the author's `stack` names it.
    let named = open_review(ws, stack, index).and_then(|(forge, it)| forge.review(it.review));
    match named.ok().and_then(|review| previous_version(&review.body)) {
        Some(span) if is_here(ws, span.tip)? && is_here(ws, span.base)? => Ok(span),
        _ => known.ok_or_else(|| no_version("has no earlier version that this clone knows of")),
    }
}

fn last_reviewed(ws: &Workspace, stack: &mut Stack, index: usize) -> Result<Span> {
    let (forge, source) = open_review(ws, stack, index)?;
    let what =
        match forge.into_discussions().last_reviewed(source, stack.plan.tickets[index].frozen)? {
            Some(tip) if is_here(ws, tip)? => return version_at(ws, stack, index, tip),
            Some(tip) => {
                format!("was reviewed at {}, which the remote no longer gives out", tip.short())
            }
            None => "has not been reviewed".into(),
        };
    let hint = hint!("try {}", Command::Diff.arg(index + 1).flag(Flag::SinceSubmit));
    Err(Error::new(Code::NoReview, format!("#{} {what}", source.review), hint))
}

fn open_review<'a>(
    ws: &'a Workspace,
    stack: &mut Stack,
    index: usize,
) -> Result<(Box<dyn Forge + 'a>, Source)> {
    let forge = connect_forge(ws)?;
    if source_of(stack, index).is_none() {
        refresh_reviews(ws, &*forge, stack)?;
    }
    let source = source_of(stack, index).ok_or_else(|| {
        let message = format!("{} has no open review", stack.plan.label(index));
        Error::new(
            Code::NoReview,
            message,
            hint!("{} shows all of its change", Command::Diff.arg(index + 1)),
        )
    })?;
    Ok((forge, source))
}

fn is_here(ws: &Workspace, id: CommitId) -> Result<bool> {
    ws.repo.fetch_commit(ws.repo.config()?.remote()?, id, &*ws.progress)
}

pub(super) fn changed_files(repo: &Repo, old: TreeId, new: TreeId) -> Result<Vec<String>> {
    Ok(repo.changed_paths(old, new)?.iter().map(|path| path.display().to_string()).collect())
}
