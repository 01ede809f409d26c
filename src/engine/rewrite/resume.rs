//! Resumes a paused rewrite with the resolution of its conflict.

use std::collections::BTreeSet;

use super::Outcome;
use super::abort::side_edits;
use super::conflict::{Conflict, describe_conflict, files_with_markers, read_conflict};
use super::finish::{Rewritten, finish};
use super::pause::{conflict_state, show_conflict};
use super::replay::replay;
use super::resolutions::record;
use super::worktree::with_hint_for_conflict;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::script::{Paused, Script};
use crate::error::{Code, Error, Result};
use crate::git::{Head, TempIndex, TreeId, Worktree, list_paths};
use crate::hint::{Command, Flag, hint};
use crate::model::text::list;
use crate::store::Slot;
use crate::txn::Txn;

pub(crate) fn require_pause(ws: &Workspace) -> Result<(Txn<'_>, Paused)> {
    let none = || {
        let hint = match ws.repo.worktree().ok().and_then(|here| here.operation_in_progress()) {
            Some(command) => hint!("the {command} in progress is git's own: see `git status`"),
            None => hint!("{} reverts a command that has finished", Command::Undo),
        };
        Error::new(Code::NothingInProgress, "no stack command has stopped at a conflict", hint)
    };
    ws.paused()?.ok_or_else(none)?;
    let txn = ws.lock()?;
    let paused = ws.paused()?.ok_or_else(none)?;
    ws.current_plan.set(Some(paused.script.plan.id));
    Ok((txn, paused))
}

/// Records that the paused sync is part of `stack land`, which the command `again` resumes.
pub(crate) fn pause_landing(ws: &Workspace, again: &str) -> Result<Box<Conflict>> {
    let (_txn, mut paused) = require_pause(ws)?;
    paused.landing = Some(again.to_owned());
    ws.store.set_slot(Slot::Paused, &paused)?;
    read_conflict(ws, &paused)
}

/// A paused script that has run to its end. No branch has moved yet.
pub(crate) struct Resumed<'a> {
    pub edit: Edit<'a>,
    pub paused: Paused,
    /// The last resolution, which is what is checked out.
    resolved: TreeId,
}

impl Resumed<'_> {
    pub fn finish(self) -> Result<Rewritten> {
        let Self { edit, paused, resolved } = self;
        let hint = hint!("continuing would overwrite it; run {}, then start again", Command::Abort);
        finish(edit.ws, edit, paused.script, Some((&paused.saved, resolved))).map_err(|error| {
            if error.code == Code::RefMoved {
                error.with_hint(hint)
            } else {
                with_hint_for_conflict(error)
            }
        })
    }
}

/// Takes the staged resolution and runs the rest of the script.
pub(crate) fn resume(ws: &Workspace, allow_markers: bool) -> Result<Outcome<Resumed<'_>>> {
    let (txn, mut paused) = require_pause(ws)?;
    if !ws.is_here(&paused) {
        let hint = hint!("run {} there, or {} from anywhere", Command::Continue, Command::Abort);
        return Err(paused.error().with_hint(hint));
    }
    let here = ws.repo.worktree()?;
    here.require_idle()?;
    if paused.at.before.is_none() {
        if !ws.repo.unmerged_paths(&here.root)?.is_empty() {
            let conflict = read_conflict(ws, &paused)?;
            ws.warn(format!(
                "cannot continue until these are resolved and added with `git add`: {}",
                list(&conflict.files)
            ));
            return Ok(Outcome::Stopped(conflict));
        }
        let resolved = resolution(ws, &paused, &here, allow_markers)?;
        if !ws.dry_run {
            ws.repo.end_conflict(&here.root, true)?;
        }
        let ticket = paused.script.position()?.1;
        let edits = side_edits(&ws.repo, &paused, resolved)?;
        if edits[0] != edits[1] {
            paused.side_edits.push(edits);
            carry_edits(ws, &mut paused.script, ticket, edits)?;
        }
        if let Some(Err(error)) =
            (!ws.dry_run).then(|| record(&ws.repo, paused.at.merged, resolved))
        {
            ws.warn(format!("the resolution will not be remembered: {error}"));
        }
        let script = &mut paused.script;
        script.resolve(resolved);
        let Some(stop) = replay(ws, script)? else {
            let edit = Edit::new(ws, txn, ws.survey(script.plan.id)?);
            return Ok(Outcome::Done(Resumed { edit, paused, resolved }));
        };
        paused.at = conflict_state(&ws.repo, &paused.script, &stop, resolved)?;
    }
    if !ws.dry_run {
        show_conflict(ws, &mut paused, &here)?;
    }
    describe_conflict(ws, &paused, paused.at.paths.clone()).map(Outcome::Stopped)
}

/// Adds the user's edits to files that did not conflict to the trees that later commits will get.
fn carry_edits(
    ws: &Workspace,
    script: &mut Script,
    ticket: usize,
    [without, with]: [TreeId; 2],
) -> Result<()> {
    let mut reverted = BTreeSet::new();
    for tree in script.known_trees_above(ticket) {
        let (edited, conflicting) = ws.repo.merge_around_conflicts(without, *tree, with)?;
        *tree = edited;
        reverted.extend(conflicting);
    }
    if !reverted.is_empty() {
        let files = list_paths(&reverted);
        ws.warn(format!("a later commit changes the lines that you edited in {files}, and wins"));
    }
    Ok(())
}

/// The tree that the user has staged, or committed, as the answer to the conflict.
fn resolution(
    ws: &Workspace,
    paused: &Paused,
    here: &Worktree,
    allow_markers: bool,
) -> Result<TreeId> {
    if !paused.is_at_conflict(&ws.repo, here)? {
        return Err(Error::new(
            Code::WrongBranch,
            "something else was checked out during the conflict",
            hint!("run {}, then start again; no branch has moved", Command::Abort),
        ));
    }
    let stage = TempIndex::new(&ws.repo, here)?;
    let staged = stage.write_tree()?;
    stage.add_tracked()?;
    let unstaged = ws.repo.changed_paths(staged, stage.write_tree()?)?;
    if !unstaged.is_empty() {
        return Err(Error::new(
            Code::DirtyWorktree,
            format!(
                "these files have changes that are not staged: {}",
                list(unstaged.iter().map(|path| path.display()))
            ),
            "`git add` them to make them part of the resolution, or `git restore` them",
        ));
    }
    if let Head::Detached(head) = here.head
        && let by_hand @ 2.. = ws.repo.commits(&[paused.at.head], head)?.len()
    {
        ws.warn(format!(
            "your {by_hand} commits at the conflict become one commit, with the original message"
        ));
    }
    let marked = files_with_markers(&ws.repo, paused, staged)?;
    if allow_markers || marked.is_empty() {
        return Ok(staged);
    }
    Err(Error::new(
        Code::Conflict,
        format!("these files are staged with their conflict markers: {}", list(marked)),
        hint!(
            "resolve them and `git add` them again; if the markers belong there, pass {}",
            Flag::AllowMarkers
        ),
    ))
}
