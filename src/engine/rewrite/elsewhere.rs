//! Conflicts that are resolved outside the user's work tree, and tried before any branch moves.

use super::conflict::files_with_markers;
use super::finish::finish;
use super::method::require_fast_forwards;
use super::pause::conflict_state;
use super::replay::replay;
use super::resume::require_pause;
use super::schedule::{RewriteOptions, schedule};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::script::{CheckedOut, ConflictState, Paused, Script};
use crate::error::{Code, Error, Result};
use crate::git::{TempIndex, TreeId};
use crate::hint::{Command, Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, Plan, TicketId};
use crate::txn::Txn;

/// A rewrite that is only in memory, and holds no lock. Dropping it changes nothing.
pub(crate) struct PendingRewrite {
    script: Script,
    before: Plan,
}

impl PendingRewrite {
    pub fn begin(mut edit: Edit, options: RewriteOptions) -> Result<Self> {
        let script = schedule(edit.ws, &mut edit, options)?;
        require_fast_forwards(edit.ws, &edit.before, &script)?;
        Ok(Self { script, before: edit.before })
    }

    /// A copy of a paused rewrite, to see what a resolution would lead to.
    pub fn of(paused: Paused) -> Self {
        Self { before: paused.script.plan.clone(), script: paused.script }
    }

    /// Runs up to the next conflict, if there is one.
    pub fn advance(&mut self, ws: &Workspace) -> Result<Option<ConflictState>> {
        let stop = replay(ws, &mut self.script)?;
        stop.map(|stop| conflict_state(&ws.repo, &self.script, &stop, stop.tree)).transpose()
    }

    pub fn resolve(&mut self, tree: TreeId) {
        self.script.resolve(tree);
    }

    /// Where the ticket's branch will be, once all its commits are made.
    pub fn new_tip(&self, ticket: TicketId) -> Option<CommitId> {
        let branch = self.script.plan.tickets[self.script.plan.index_of(ticket)?].branch()?;
        self.script.refs.iter().find(|step| step.branch == *branch)?.new
    }

    /// Moves the branches. Other tickets may have changed meanwhile, but not `ticket`.
    pub fn finish(mut self, ws: &Workspace, ticket: usize) -> Result<()> {
        let edit = Edit::begin_rewrite(ws)?;
        let mut plan = edit.stack.plan.clone();
        if plan.tickets.get(ticket) != self.before.tickets.get(ticket) {
            let message = format!("{} was changed meanwhile", self.before.label(ticket));
            return Err(Error::new(Code::RefMoved, message, "try again"));
        }
        plan.tickets[ticket] = self.script.plan.tickets[ticket].clone();
        self.script.plan = plan;
        finish(ws, edit, self.script, None).map(drop)
    }
}

/// The tracked files of the conflict's worktree, as they are now.
pub(crate) fn files_at_conflict(ws: &Workspace) -> Result<(Paused, TreeId)> {
    let (_txn, paused) = require_conflict_here(ws)?;
    let here = ws.repo.worktree()?;
    let index = TempIndex::new(&ws.repo, &here)?;
    index.add_tracked()?;
    Ok((paused, index.write_tree()?))
}

/// Stages the tracked files as the resolution, after changing them `from` one tree `to` another.
pub(crate) fn stage_resolution(
    ws: &Workspace,
    [from, to]: [TreeId; 2],
    allow_markers: bool,
) -> Result<()> {
    let (_txn, paused) = require_conflict_here(ws)?;
    let here = ws.repo.worktree()?;
    let index = TempIndex::new(&ws.repo, &here)?;
    index.add_tracked()?;
    if index.write_tree()? != from {
        return Err(Error::new(Code::DirtyWorktree, "files were edited meanwhile", "try again"));
    }
    let marked = files_with_markers(&ws.repo, &paused, to)?;
    if !marked.is_empty() && !allow_markers {
        let message = format!("these files still have conflict markers: {}", list(marked));
        let hint = hint!("resolve them; if the markers belong there, pass {}", Flag::AllowMarkers);
        return Err(Error::new(Code::Conflict, message, hint));
    }
    if ws.dry_run {
        return Ok(());
    }
    index.install()?;
    ws.repo.move_files(&here.root, from, to, false)
}

fn require_conflict_here(ws: &Workspace) -> Result<(Txn<'_>, Paused)> {
    let (txn, paused) = require_pause(ws)?;
    if !ws.is_here(&paused) || paused.checked_out(&ws.repo)? != CheckedOut::Conflict {
        let hint =
            hint!("run {} there to get back to it, or {}", Command::Continue, Command::Abort);
        return Err(paused.error().with_hint(hint));
    }
    Ok((txn, paused))
}
