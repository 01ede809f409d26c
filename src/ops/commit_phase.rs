//! `stack commit-phase`: one commit for one phase, made as `git commit` would make it.

use serde::Serialize;

use super::edit::Edit;
use super::events::Fired;
use super::staging::{Gathered, Take};
use super::survey::{Stack, tie};
use super::{PhaseView, TicketView, Workspace};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, CommitHooks, Draft, RefMove, TreeId};
use crate::model::text::one_line;
use crate::model::{
    Branch, CommitId, Cut, Link, Phase, PhaseAt, PhaseId, PlanStatus, TaskStatus, Veto,
};
use crate::txn::{Files, Taken};

#[derive(Debug, Default)]
pub(crate) struct CommitOptions {
    pub phase: Option<String>,
    pub message: Option<String>,
    pub edit: bool,
    pub take: Take,
    /// A hand-made commit to record, in place of making one.
    pub adopt: Option<String>,
    pub no_verify: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Committed {
    /// `None` in a dry run that would make a commit.
    pub commit: Option<CommitId>,
    pub adopted: bool,
    pub files_changed: usize,
    /// The files that are new, where `stack` chose what to take.
    pub new_files: Vec<String>,
    pub phase: PhaseView,
    pub ticket: TicketView,
}

impl Workspace {
    pub(crate) fn commit_phase(&self, options: &CommitOptions) -> Result<Committed> {
        self.require_no_conflict_here()?;
        let worktree = self.repo.worktree()?;
        worktree.require_idle()?;
        let stack = self.stack()?;
        let at = stack.phase(options.phase.as_deref())?;
        let cut = committable(&stack, at)?.clone();
        if let Some(phase) =
            stack.plan.tickets[at.ticket].open_phases().next().filter(|&first| first < at.phase)
        {
            self.warn(format!(
                "{} comes before it in the plan, and is not committed",
                stack.plan.phase_label(PhaseAt { phase, ..at })
            ));
        }
        let verify = !options.no_verify;
        if verify {
            self.ask_hooks(Veto::CommitPhase, &stack, at.ticket, Some(at.phase))?;
        }
        if let Some(revision) = &options.adopt {
            return self.record_adoption(
                &stack,
                at,
                self.unowned_commit(&stack, at, revision)?,
                options,
            );
        }
        let mut gathered = self.gather(&worktree, &options.take)?;
        if gathered.is_empty() {
            let commit =
                stack.adoptable(at.ticket).filter(|_| !matches!(options.take, Take::Paths(_)));
            return self.record_adoption(
                &stack,
                at,
                commit.ok_or_else(|| empty_phase(&stack, at))?,
                options,
            );
        }
        self.repo.author()?;
        let in_scope = |gathered: &Gathered| match verify {
            true => self.require_in_scope(&stack.plan, at.ticket, gathered.base, gathered.tree),
            false => Ok(()),
        };
        in_scope(&gathered)?;
        if self.dry_run {
            return self.committed(
                &stack,
                at,
                None,
                [gathered.base, gathered.tree],
                gathered.swept,
            );
        }
        gathered.pre_commit(self, verify)?;
        if gathered.is_empty() {
            return Err(empty_phase(&stack, at));
        }
        in_scope(&gathered)?;

        let phase = stack.plan.phase(at);
        let draft = options.message.clone().unwrap_or_else(|| default_message(phase));
        let hooks = gathered.hooks(self, verify, options.edit);
        let message = hooks.message(draft.as_bytes(), &self.trailers([phase.id])?)?;
        let id = self.repo.write_commit(&Draft {
            tree: gathered.tree,
            parent: cut.tip,
            replaces: None,
            message: Some(&message),
        })?;

        let (mut edit, at) = self.edit_phase_again(&stack, at)?;
        record(&mut edit, at, &self.repo.commit(id)?);
        edit.plan().tickets[at.ticket].cut = Some(Cut { tip: id, ..cut.clone() });
        let mut request = edit.request(format!("commit {}", edit.stack.plan.phase_label(at)));
        request.change.refs.push(RefMove {
            branch: cut.branch.clone(),
            old: Some(cut.tip),
            new: Some(id),
        });
        request.change.taken = Some(Taken { branch: cut.branch, tree: gathered.tree });
        request.files = Some(Files {
            root: worktree.root.clone(),
            from: gathered.tree,
            to: gathered.tree,
            index: None,
        });
        let hooks = CommitHooks { index: worktree.index(), ..hooks };
        let stack =
            gathered.stage_for(self, || edit.commit_then(request, |_| hooks.post_commit()))?;
        self.committed(&stack, at, Some(id), [gathered.base, gathered.tree], gathered.swept)
    }

    /// The phases that a commit's message should name, unless `stack.trailer` is off.
    pub(super) fn trailers(&self, ids: impl IntoIterator<Item = PhaseId>) -> Result<Vec<PhaseId>> {
        let wanted = self.repo.config()?.flag("stack.trailer", true)?;
        Ok(ids.into_iter().filter(|_| wanted).collect())
    }

    /// Takes the lock and finds the phase again: hooks and editors ran without it.
    fn edit_phase_again(&self, before: &Stack, at: PhaseAt) -> Result<(Edit<'_>, PhaseAt)> {
        let edit = self.edit()?;
        let at = edit.stack.plan.locate(before.plan.phase(at).id)?;
        let cut = committable(&edit.stack, at)?;
        if before.plan.tickets.iter().all(|ticket| ticket.live() != Some(cut)) {
            return Err(RefMove { branch: cut.branch.clone(), old: None, new: None }.overtaken());
        }
        Ok((edit, at))
    }

    fn unowned_commit<'a>(
        &self,
        stack: &'a Stack,
        at: PhaseAt,
        revision: &str,
    ) -> Result<&'a Commit> {
        let id = self.repo.resolve(revision)?;
        stack.unowned(at.ticket).find(|commit| Some(commit.id) == id).ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!(
                    "`{revision}` is not a commit of {} that no phase owns",
                    stack.plan.label(at.ticket)
                ),
                "`stack status` lists those",
            )
        })
    }

    /// Records a hand-made commit as the phase's, without rewriting it.
    fn record_adoption(
        &self,
        stack: &Stack,
        at: PhaseAt,
        commit: &Commit,
        options: &CommitOptions,
    ) -> Result<Committed> {
        let trees = [self.repo.tree_before(commit)?, commit.tree];
        if !options.no_verify {
            self.require_in_scope(&stack.plan, at.ticket, trees[0], trees[1])?;
        }
        if options.message.is_some() || options.edit {
            self.warn(format!(
                "an adopted commit keeps its message; `stack amend {at} -m MESSAGE` changes it"
            ));
        }
        let (mut edit, at) = self.edit_phase_again(stack, at)?;
        record(&mut edit, at, commit);
        let request = edit.request(format!(
            "adopt {} as {}",
            commit.id.short(),
            edit.stack.plan.phase_label(at)
        ));
        let stack = edit.commit(request)?;
        Ok(Committed {
            adopted: true,
            ..self.committed(&stack, at, Some(commit.id), trees, false)?
        })
    }

    fn committed(
        &self,
        stack: &Stack,
        at: PhaseAt,
        commit: Option<CommitId>,
        [old, new]: [TreeId; 2],
        swept: bool,
    ) -> Result<Committed> {
        let changes = self.repo.changes(old, new)?;
        let added = changes.iter().filter(|change| swept && change.is_addition());
        Ok(Committed {
            commit,
            adopted: false,
            files_changed: changes.len(),
            new_files: added.map(|change| change.path.display().to_string()).collect(),
            phase: PhaseView::of(at.phase, stack.plan.phase(at)),
            ticket: stack.ticket_view(at.ticket),
        })
    }
}

/// The branch that the phase's commit goes on, if it may be committed here and now.
fn committable(stack: &Stack, at: PhaseAt) -> Result<&Cut> {
    let plan = &stack.plan;
    if plan.status == PlanStatus::Abandoned {
        plan.require_open()?;
    }
    let cut = stack.require_branch(at.ticket)?;
    plan.require_active(at)?;
    if let Some(id) = plan.phase(at).commit() {
        return Err(Error::new(
            Code::AlreadyCommitted,
            format!("{} is committed already, as {}", plan.phase_label(at), id.short()),
            format!("`stack amend {at}` folds more changes into it"),
        ));
    }
    if stack.head.as_ref() != Some(&cut.branch) {
        let (code, here) = match stack.head.as_ref().map(Branch::to_string) {
            Some(branch) => (Code::WrongBranch, format!("{branch} is checked out")),
            None => (Code::DetachedHead, "HEAD is detached".into()),
        };
        return Err(Error::new(
            code,
            format!("{} belongs on {}, but {here}", plan.phase_label(at), cut.branch),
            format!("`stack switch {}` goes there, and takes your changes along", at.ticket + 1),
        ));
    }
    plan.require_approved(at.ticket)?;
    plan.held_tasks(at).next().map_or(Ok(()), |task| plan.require_task_approved(task))?;
    Ok(cut)
}

fn record(edit: &mut Edit, at: PhaseAt, commit: &Commit) {
    let phase = edit.plan().phase_mut(at);
    tie(phase, commit, Link::Own);
    for task in phase.tasks.iter_mut().filter(|task| task.is_open()) {
        task.status = TaskStatus::Done;
    }
    edit.fired.push(Fired::phase_committed(&edit.stack.plan, at));
}

fn default_message(phase: &Phase) -> String {
    let tasks = phase
        .active_tasks()
        .map(|(_, task)| format!("{}- {}\n", "  ".repeat(task.depth.into()), one_line(&task.text)));
    format!("{}\n\n{}", one_line(&phase.name), tasks.collect::<String>())
}

fn empty_phase(stack: &Stack, at: PhaseAt) -> Error {
    Error::new(
        Code::NothingToCommit,
        format!("there is nothing to commit for {}", stack.plan.phase_label(at)),
        format!("make its changes first; if it needs none, `stack phase drop {at}`"),
    )
}
