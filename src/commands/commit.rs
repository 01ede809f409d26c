//! `stack commit`: commits to a ticket as a new phase, and restacks what is above.

use super::amend::{Source, rewrite_with_changes, source_branch};
use super::commit_phase::{
    CommitOptions, Committed, commit_phase, committed, mark_committed, write_commit,
};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::events::run_pre_hooks;
use crate::engine::rewrite::{Outcome, RewriteOptions, Rewritten};
use crate::engine::staging::stage_changes;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, CommitHooks, Head, RefMove, TreeId, head_moved};
use crate::hint::{Command, hint};
use crate::model::{Phase, PhaseAt, Plan, PlanStatus, PreHook};

/// What stands for a subject until the editor has closed.
const UNNAMED: &str = "New commit";

pub(crate) fn commit(ws: &Workspace, options: &CommitOptions) -> Result<Outcome<Committed>> {
    let source = source_branch(ws)?;
    ws.prefer_checked_out_plan()?;
    let begin = |_: &str| {
        let edit = Edit::begin(ws)?;
        let index = edit.stack.ticket(None).map_err(|error| {
            error.map_hint(|hint| {
                hint!("{} makes a ticket of your changes; or {}", Command::Create, hint)
            })
        })?;
        edit.stack.require_branch(index)?;
        Ok((edit, index))
    };
    let outcome = commit_to(ws, &source, options, begin)?;
    outcome.try_map(|Added { done, ticket, commit }| {
        let (at, trees, staged_by_us) = commit.ok_or_else(no_changes)?;
        let id = done.stack.plan.phase(at).commit().filter(|_| !ws.dry_run);
        let made =
            committed(&ws.repo, &done.stack, PhaseAt { ticket, ..at }, id, trees, staged_by_us)?;
        Ok(Committed { restack: Some(done.report), ..made })
    })
}

/// `stack commit-phase`, which with a message and no phase left to commit adds one.
pub(crate) fn commit_phase_or_new(
    ws: &Workspace,
    options: &CommitOptions,
) -> Result<Outcome<Committed>> {
    let adds_one = options.phase.is_none() && options.message.is_some();
    match commit_phase(ws, options) {
        Err(error) if error.code == Code::AlreadyCommitted && adds_one => commit(ws, options),
        result => result.map(Outcome::Done),
    }
}

pub(super) struct Added {
    pub done: Rewritten,
    pub ticket: usize,
    /// The new phase, the trees before and after it, and whether `stack` chose what to stage.
    pub commit: Option<(PhaseAt, [TreeId; 2], bool)>,
}

/// Commits the changes to the ticket that `begin` finds or starts, given the commit's subject. A
/// ticket that it starts is checked out, even if there are no changes.
///
/// `begin` is called twice, because hooks and the editor run without the lock.
pub(super) fn commit_to<'a>(
    ws: &'a Workspace,
    source: &Source,
    options: &CommitOptions,
    begin: impl Fn(&str) -> Result<(Edit<'a>, usize)>,
) -> Result<Outcome<Added>> {
    let given =
        options.message.as_deref().map(|text| crate::git::message::subject(text.as_bytes()));
    let mut phase = Phase::new(given.filter(|it| !it.is_empty()).unwrap_or(UNNAMED.into()));
    let (edit, index) = begin(&phase.name)?;
    edit.confine_worker()?;
    let mut preview = edit.into_stack();
    let is_new = preview.plan.require_live(index)?.branch != source.branch;
    if preview.plan.status == PlanStatus::Abandoned {
        preview.plan.require_open()?;
    }
    preview.plan.require_approved(index)?;
    preview.plan.require_unfrozen(index)?;
    let at = insert_phase(&mut preview.plan, index, phase.clone());
    if is_new {
        run_pre_hooks(ws, PreHook::Start, &preview, index, None)?;
    }
    if !options.no_verify {
        run_pre_hooks(ws, PreHook::CommitPhase, &preview, index, Some(at.phase))?;
    }
    let mut staged = stage_changes(ws, &source.worktree, source.tip, &options.take)?;
    let mut commit: Option<Commit> = None;
    if !staged.is_empty() {
        let (text, edits) = (options.message.as_deref(), options.edit || options.message.is_none());
        let id = write_commit(
            ws,
            &mut staged,
            &preview.plan,
            at,
            source.tip,
            (text.unwrap_or(""), edits),
            !options.no_verify,
        )?;
        commit = id.map(|id| ws.repo.commit(id)).transpose()?;
    }
    match &commit {
        Some(commit) => phase.name = commit.name(),
        None if is_new => {}
        None => return Err(no_changes()),
    }

    let (mut edit, index) =
        begin(if commit.is_some() || options.message.is_some() { &phase.name } else { "" })?;
    let mut tracked = edit.stack.plan.require_live(index)?.clone();
    if edit.stack.head.as_ref() != Some(&source.branch)
        || tracked.tip != source.tip
        || ws.repo.tip(&source.branch)? != Some(source.tip)
    {
        return Err(head_moved(&source.worktree.root));
    }
    let mut rewriting = RewriteOptions {
        summary: format!("create {}", edit.stack.plan.label(index)),
        ..RewriteOptions::default()
    };
    let mut added = None;
    if let Some(commit) = &commit {
        let at = insert_phase(edit.plan(), index, phase);
        mark_committed(&mut edit, at, commit);
        (tracked.tip, added) =
            (commit.id, Some((at, [staged.base, staged.tree], staged.staged_by_us)));
        if !is_new {
            rewriting.summary = format!("commit {}", edit.stack.plan.phase_label(at));
        }
    }
    let branch = tracked.branch.clone();
    rewriting.switch_to = is_new.then(|| Head::Branch(branch.clone()));
    rewriting.refs.push(RefMove {
        branch,
        old: (!is_new).then_some(source.tip),
        new: Some(tracked.tip),
    });
    edit.plan().tickets[index].tracked = Some(tracked);
    edit.stack.plan.check_order()?;
    rewriting.retarget = edit.stack.plan.children(Some(index));
    if !rewriting.retarget.is_empty() {
        edit.stack.refresh(&ws.repo, &[])?;
    }
    let outcome = rewrite_with_changes(edit, rewriting, source, &staged)?;
    Ok(outcome.map(|done| {
        if commit.is_some() && !ws.dry_run {
            CommitHooks { index: source.worktree.index(), ..staged.hooks(ws, false, false) }
                .post_commit();
        }
        Added { done, ticket: index, commit: added }
    }))
}

/// Puts a phase after the ticket's committed ones.
fn insert_phase(plan: &mut Plan, ticket: usize, new: Phase) -> PhaseAt {
    let phases = &mut plan.tickets[ticket].phases;
    let phase = phases.iter().rposition(|it| it.commit().is_some()).map_or(0, |last| last + 1);
    phases.insert(phase, new);
    PhaseAt { ticket, phase }
}

fn no_changes() -> Error {
    Error::new(Code::NothingToCommit, "there are no changes to commit", "change some files first")
}
