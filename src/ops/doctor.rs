//! `stack doctor`: where the plan and git disagree, and mending that without losing anything.

use serde::Serialize;

use super::Workspace;
use super::edit::Edit;
use super::survey::{Stack, tie};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, RefMove};
use crate::model::text::count;
use crate::model::{CommitId, Link, PhaseAt, PlanId, PlanStatus};
use crate::txn::{Txn, stray_pins};

const OLDEST_GIT: (u32, u32) = (2, 39);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Health {
    /// Worth knowing, but nothing is wrong.
    Note,
    /// `--fix` would mend it.
    Fixable,
    Fixed,
    /// It takes a person.
    Broken,
}

#[derive(Debug, Serialize)]
pub(crate) struct Diagnosis {
    pub state: Health,
    pub message: String,
    /// What mends it, or did.
    pub remedy: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Checkup {
    pub findings: Vec<Diagnosis>,
    #[serde(skip)]
    fixing: bool,
}

impl Checkup {
    fn add(&mut self, state: Health, message: impl Into<String>, remedy: impl Into<String>) {
        let state = if state == Health::Fixable && self.fixing { Health::Fixed } else { state };
        self.findings.push(Diagnosis { state, message: message.into(), remedy: remedy.into() });
    }

    /// The error for the problems that remain.
    pub fn failure(&self) -> Option<Error> {
        let having = |state| self.findings.iter().filter(|finding| finding.state == state).count();
        let hint = match (having(Health::Fixable), having(Health::Broken)) {
            (0, 0) => return None,
            (0, _) => "each says what mends it",
            _ => "`stack doctor --fix` mends what it can, and `stack undo` takes that back",
        };
        Some(Error::new(
            Code::NeedsDoctor,
            format!("found {}", count(having(Health::Fixable) + having(Health::Broken), "problem")),
            hint,
        ))
    }
}

impl Workspace {
    pub(crate) fn doctor(&self, fix: bool) -> Result<Checkup> {
        let mut checkup = Checkup { findings: Vec::new(), fixing: fix && !self.dry_run };
        self.check_set_up(&mut checkup)?;
        if self.store.exists() {
            self.check_journal(&mut checkup)?;
            let paused = self.paused()?.map(|paused| paused.rewrite.plan.id);
            let plans = self
                .store
                .plans()?
                .into_iter()
                .filter(|plan| plan.status != PlanStatus::Abandoned && Some(plan.id) != paused);
            plans
                .into_iter()
                .try_for_each(|plan| self.check_plan_against_git(plan.id, &mut checkup))?;
        }
        Ok(checkup)
    }

    fn check_set_up(&self, checkup: &mut Checkup) -> Result<()> {
        let version = self.repo.git_version()?;
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST_GIT {
            checkup.add(
                Health::Broken,
                format!("git {version} is too old"),
                "install git 2.39 or newer",
            );
        }
        for error in
            [self.repo.trunk().err(), self.repo.config()?.push_remote().err()].into_iter().flatten()
        {
            checkup.add(Health::Note, error.message, error.hint);
        }
        for hook in self.hooks().all()? {
            if let Some(why) = hook.why_skipped() {
                checkup.add(Health::Note, format!("hook {} is skipped", hook.name), why);
            }
        }
        for path in self.hooks().misnamed() {
            checkup.add(
                Health::Note,
                format!("{} is named after no event", path.display()),
                "rename it, or it never runs",
            );
        }
        for failed in self.failed_events()? {
            checkup.add(
                Health::Note,
                format!("{} was not delivered: {}", failed.event, failed.reason),
                "`stack hooks retry`",
            );
        }
        for damage in self.store.damage()? {
            checkup.add(
                Health::Broken,
                format!("the database is damaged: {damage}"),
                "save each plan with `stack plan export`; commits are not affected",
            );
        }
        Ok(())
    }

    fn check_journal(&self, checkup: &mut Checkup) -> Result<()> {
        let txn = Txn::lock(&self.repo, &self.store, &*self.progress)?;
        if let Some(summary) = Txn::unfinished(&self.store)? {
            let done = if checkup.fixing { txn.recover(true)? } else { None };
            let remedy = done
                .map_or("finish it, keeping whatever has changed since".into(), |recovery| {
                    recovery.to_string()
                });
            checkup.add(Health::Fixable, format!("a command was interrupted: {summary}"), remedy);
        }
        match self.paused()? {
            Some(paused) if paused.root.exists() => {
                checkup.add(Health::Note, paused.in_the_way().message, paused.in_the_way().hint)
            }
            Some(paused) => {
                checkup.add(
                    Health::Fixable,
                    format!("{}, which is gone", paused.in_the_way()),
                    "abort it",
                );
                if checkup.fixing {
                    self.give_up(&txn, &paused)?;
                }
            }
            None => {}
        }
        let strays = if Txn::unfinished(&self.store)?.is_none() {
            stray_pins(&self.repo, &self.store)?
        } else {
            Vec::new()
        };
        if !strays.is_empty() {
            checkup.add(
                Health::Fixable,
                format!(
                    "{} under refs/stack/keep belong to no operation",
                    count(strays.len(), "ref")
                ),
                "delete them",
            );
            strays
                .iter()
                .filter(|_| checkup.fixing)
                .try_for_each(|name| self.repo.set_private_ref(name, None))?;
        }
        Ok(())
    }

    fn check_plan_against_git(&self, id: PlanId, checkup: &mut Checkup) -> Result<()> {
        let txn = Txn::lock(&self.repo, &self.store, &*self.progress)?;
        let mut edit = Edit::new(self, txn, self.survey(id)?);
        let mut request = edit.request(format!("repair plan {}", edit.stack.plan.slug));
        let mut renamed = false;
        for index in edit.stack.plan.stack_order() {
            let stack = &mut edit.stack;
            let label = format!("{} of {}", stack.plan.label(index), stack.plan.slug);
            let cut = stack.plan.require_live(index)?.clone();
            if let Some(old) = stack
                .stored
                .as_ref()
                .and_then(|stored| stored.tickets[index].branch())
                .filter(|old| **old != cut.branch)
            {
                checkup.add(
                    Health::Note,
                    format!("the branch of {label} was renamed from {old} to {}", cut.branch),
                    "stack follows it",
                );
                renamed = true;
            }
            if stack.is_missing(index) {
                let message = format!("the branch {} of {label} has been deleted", cut.branch);
                let Some(tip) = self.last_tip(stack, index)? else {
                    checkup.add(
                        Health::Broken,
                        message,
                        format!("its commits are gone too: `stack ticket abandon {}`", index + 1),
                    );
                    continue;
                };
                checkup.add(Health::Fixable, message, format!("restore it at {}", tip.short()));
                request.change.refs.push(RefMove { branch: cut.branch, old: None, new: Some(tip) });
                stack.look(&self.repo, index, Some(tip), true)?;
            }
            self.check_phases(stack, index, checkup)?;
            for commit in stack.unowned(index) {
                let message = format!(
                    "no phase owns {} \"{}\" in {label}",
                    commit.id.short(),
                    commit.subject()
                );
                checkup.add(
                    Health::Note,
                    message,
                    "it stays in the ticket; `stack commit-phase --adopt COMMIT` gives it a phase",
                );
            }
        }
        if checkup.fixing && (renamed || edit.is_changed() || !request.change.refs.is_empty()) {
            edit.commit(request)?;
        }
        Ok(())
    }

    /// Where a deleted branch was, as far as anything here remembers.
    fn last_tip(&self, stack: &Stack, index: usize) -> Result<Option<CommitId>> {
        let cut = stack.plan.require_live(index)?;
        let mut best = self.repo.has_commit(cut.tip)?.then_some(cut.tip);
        // Commits made by hand since it was last seen are only in HEAD's reflog.
        if let Some(left_at) = self.repo.last_left(&cut.branch)?
            && self.repo.is_ancestor(cut.tip, left_at)?
        {
            best = Some(left_at);
        }
        Ok(best.or(self.repo.remote_tips(&cut.branch)?.first().copied()))
    }

    fn check_phases(&self, stack: &mut Stack, ticket: usize, checkup: &mut Checkup) -> Result<()> {
        for phase in 0..stack.plan.tickets[ticket].phases.len() {
            let at = PhaseAt { ticket, phase };
            let Some(old) = stack.plan.phase(at).linked(Link::Missing) else { continue };
            let message = format!(
                "the commit {} of {} has left its branch",
                old.short(),
                stack.plan.phase_label(at)
            );
            match self.squashed_into(stack.commits(ticket), old)?.cloned() {
                Some(commit) => {
                    checkup.add(
                        Health::Fixable,
                        message,
                        format!("tie the phase to {}, which holds its change", commit.id.short()),
                    );
                    tie(stack.plan.phase_mut(at), &commit, Link::Own);
                }
                None => {
                    checkup.add(Health::Fixable, message, format!("mark the phase as uncommitted; `git cherry-pick {}` brings its change back", old.short()));
                    stack.plan.phase_mut(at).commit = None;
                }
            }
        }
        Ok(())
    }

    /// The commit that brings in the change of `old`, as after a `fixup` in `git rebase -i`.
    fn squashed_into<'a>(
        &self,
        commits: &'a [Commit],
        old: CommitId,
    ) -> Result<Option<&'a Commit>> {
        if !self.repo.has_commit(old)? {
            return Ok(None);
        }
        let old = self.repo.commit(old)?;
        let holds = |tree| {
            Ok::<_, Error>(
                self.repo.merge(self.repo.tree_before(&old)?, tree, old.tree)?.clean()
                    == Some(tree),
            )
        };
        for commit in commits {
            if holds(commit.tree)? && !holds(self.repo.tree_before(commit)?)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }
}
