//! Finds the commit that wrote the lines in question, and what that commit has become since.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::Workspace;
use crate::engine::survey::{Stack, StackCommit, is_same_change};
use crate::error::Result;
use crate::git::{Commit, Repo, message, split_lines};
use crate::model::feedback::{Feedback, FeedbackKind, Origin, Place};
use crate::model::{CommitId, Link};

/// How many lines of code are shown.
const CONTEXT: usize = 4;

/// Sets the item's origin. It also gives a check its place, and a thread its code, if they lack them.
pub(super) fn find(ws: &Workspace, stack: &Stack, item: &mut Feedback) -> Result<()> {
    let (repo, index) = (&ws.repo, stack.plan.require_ticket(item.ticket)?);
    if item.kind == FeedbackKind::Check {
        item.place = place_in_log(repo, stack, index, item)?;
    }
    let Some(Place { path, line: Some(line), commit: Some(tip), code }) = &mut item.place else {
        return Ok(());
    };
    if !repo.fetch_commit(repo.config()?.remote()?, *tip, &*ws.progress)? {
        return Ok(());
    }
    if code.is_empty()
        && let Some(text) = repo.text_file(repo.tree_of(*tip)?, Path::new(path))?
    {
        let lines = split_lines(&text);
        let shown =
            lines.iter().take(*line as usize).skip((*line as usize).saturating_sub(CONTEXT));
        *code = shown.map(|it| format!(" {}\n", String::from_utf8_lossy(it).trim_end())).collect();
        code.pop();
    }
    if let Some(id) = repo.blame_line(&stack.trunk.tips(), *tip, path, *line)? {
        let text = repo.commit(id)?.message;
        let current = stack.commit_at(repo, &id.to_string())?.and_then(|it| it.phase);
        let phase = current.map(|at| stack.plan.phase(at).id);
        let phase = phase.or(message::amended_phase(&text)).or(message::phases(&text).last());
        item.origin = Origin { phase, commit: Some(id) };
    }
    Ok(())
}

/// The first `file:line` in a check's output that is in a file of this ticket, or of one below it.
fn place_in_log(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    item: &Feedback,
) -> Result<Option<Place>> {
    static PLACE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"([\w./@+-]+)(?::|", line |\()([0-9]+)"#).ok());
    let (Some(remark), Some(pattern)) = (item.remarks.first(), &*PLACE) else { return Ok(None) };
    let bottom = stack.plan.require_live(stack.plan.downstack(index)[0])?.base;
    let changed = repo
        .changed_paths(repo.tree_of(bottom)?, repo.tree_of(stack.plan.require_live(index)?.tip)?)?;
    Ok(pattern.captures_iter(&remark.text).find_map(|found| {
        let path = changed.iter().find(|path| Path::new(&found[1]).ends_with(path))?;
        let (line, commit): (_, Option<CommitId>) = (found[2].parse().ok(), remark.id.parse().ok());
        Some(Place { path: path.display().to_string(), line, commit, code: String::new() })
    }))
}

/// The commit of the stack that a change for this item belongs in: the one that wrote its line, else
/// the last to change its file, else the last of its review's ticket.
pub(crate) fn written_by(
    repo: &Repo,
    stack: &Stack,
    item: &Feedback,
) -> Result<Option<StackCommit>> {
    let plan = &stack.plan;
    if let Some(at) = item.origin.phase.and_then(|id| plan.locate(id).ok())
        && let Some(id) = plan.phase(at).linked(Link::Own).or(plan.phase(at).linked(Link::Folded))
        && let Some(found) = stack.commit_at(repo, &id.to_string())?
    {
        return Ok(Some(found));
    }
    let Some(index) = plan.index_of(item.ticket) else { return Ok(None) };
    let newest_first = |tickets: Vec<usize>| {
        let commits =
            tickets.into_iter().flat_map(|at| stack.commits(at).iter().map(move |it| (at, it)));
        commits.rev().filter(|(_, it)| !it.is_merge())
    };
    let origin = item.origin.commit.and_then(|id| repo.commit(id).ok());
    let is_origin = |it: &Commit| origin.as_ref().is_some_and(|origin| is_same_change(origin, it));
    let has_file = |it: &Commit| {
        let paths = item.place.as_ref().zip(repo.paths_of(it).ok());
        paths.is_some_and(|(place, paths)| paths.iter().any(|it| it == Path::new(&place.path)))
    };
    let found = newest_first(plan.stack_order())
        .find(|(_, it)| is_origin(it))
        .or_else(|| {
            newest_first(plan.downstack(index)).find(|(_, it)| item.place.is_some() && has_file(it))
        })
        .or_else(|| newest_first(vec![index]).next());
    Ok(found.map(|(at, commit)| stack.with_phase(at, commit)))
}
