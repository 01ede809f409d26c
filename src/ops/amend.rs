//! `stack amend`: folds changes into a committed phase, or rewords it, from anywhere in the stack.

use super::Workspace;
use super::edit::Edit;
use super::rewrite::{Amended, Orders, Outcome, Pick, Purpose, Report, Revision};
use super::staging::{Gathered, Take};
use super::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, Worktree, message};
use crate::model::{Branch, CommitId, Link, PhaseAt};
use crate::txn::Taken;

#[derive(Debug, Default)]
pub(crate) struct AmendOptions {
    pub phase: Option<String>,
    pub message: Option<String>,
    pub edit: bool,
    pub take: Take,
    pub no_verify: bool,
}

/// The branch that uncommitted changes are taken from.
pub(super) struct Source {
    pub worktree: Worktree,
    pub branch: Branch,
    pub tip: CommitId,
}

impl Workspace {
    pub(crate) fn amend(&self, options: &AmendOptions) -> Result<Outcome<Report>> {
        self.amend_with(options, false)
    }

    /// If `alone`, the tickets above neither follow nor matter: others are at work on them.
    pub(super) fn amend_with(
        &self,
        options: &AmendOptions,
        alone: bool,
    ) -> Result<Outcome<Report>> {
        let stack = self.stack()?;
        let source = self.source()?;
        let at = target(&stack, options.phase.as_deref())?;
        let old = self.repo.commit(own_commit(&stack, at)?)?;
        let verify = !options.no_verify;
        let mut gathered = self.gather(&source.worktree, &options.take)?;
        let rewords = options.message.is_some() || options.edit;
        if !gathered.is_empty() {
            gathered.pre_commit(self, verify)?;
        }
        if verify {
            self.require_in_scope(&stack.plan, at.ticket, gathered.base, gathered.tree)?;
        }
        let mut new_message = None;
        if rewords && !self.dry_run {
            // A squashed commit names several phases, and keeps them all.
            let phases =
                self.trailers(message::phases(&old.message).chain([stack.plan.phase(at).id]))?;
            let draft = options.message.as_ref().map_or(&old.message[..], |text| text.as_bytes());
            new_message = Some(gathered.hooks(self, verify, options.edit).message(draft, &phases)?)
                .filter(|new| *new != old.message);
        }
        if gathered.is_empty() && new_message.is_none() && !(rewords && self.dry_run) {
            return Err(Error::new(
                Code::NothingToCommit,
                format!("there is nothing to amend {} with", stack.plan.phase_label(at)),
                "change some files first, or give a new message with `-m`",
            ));
        }
        let mut patches = vec![old.id];
        if !gathered.is_empty() {
            if self.repo.merge(gathered.base, old.tree, gathered.tree)?.clean() == Some(old.tree) {
                return Err(Error::new(
                    Code::NoChange,
                    format!(
                        "{} has these changes already: they undo something that came after it",
                        stack.plan.phase_label(at)
                    ),
                    "`stack absorb` finds the phase that last touched those lines",
                ));
            }
            patches.push(self.repo.scratch_commit(gathered.tree, &[source.tip], "your changes")?);
        }

        let only = alone.then_some(at.ticket);
        let edit = self.edit_unmoved(&stack, &source, only)?;
        let mut picks: Vec<Pick> = edit.stack.commits(at.ticket).iter().map(Pick::of).collect();
        for pick in picks.iter_mut().filter(|pick| pick.commit == old.id) {
            *pick = Pick {
                commit: old.id,
                patches: patches.clone().into(),
                message: new_message.clone(),
                purpose: Purpose::Amend,
            };
        }
        let mut orders = Orders {
            summary: format!("amend {}", stack.plan.phase_label(at)),
            only,
            ..Orders::default()
        };
        orders
            .revisions
            .insert(at.ticket, Revision { was: stack.require_branch(at.ticket)?.tip, picks });
        orders.taken_stays =
            stack.current().is_some_and(|here| stack.plan.downstack(here).contains(&at.ticket));
        let files = self.repo.changed_paths(gathered.base, gathered.tree)?;
        orders.report.amended.push(Amended::of(
            &stack.plan,
            at,
            files.iter().map(|path| path.display().to_string()).collect(),
        ));
        self.rewrite_with(edit, orders, &source, &gathered)
    }

    pub(super) fn source(&self) -> Result<Source> {
        self.require_can_rewrite()?;
        let worktree = self.repo.worktree()?;
        match worktree.head.branch().cloned().zip(self.repo.head_commit(&worktree.head)?) {
            Some((branch, tip)) => Ok(Source { worktree, branch, tip }),
            None => Err(Error::new(
                Code::DetachedHead,
                "HEAD is not on a branch with commits",
                "check a ticket out with `stack switch TICKET`",
            )),
        }
    }

    /// Takes the lock, if the stack, or `only` that ticket, is still what it was before hooks and editors ran.
    pub(super) fn edit_unmoved(
        &self,
        before: &Stack,
        source: &Source,
        only: Option<usize>,
    ) -> Result<Edit<'_>> {
        let edit = self.edit_history()?;
        let shape = |stack: &Stack| {
            let cuts = stack.plan.tickets.iter().map(|ticket| ticket.cut.clone()).enumerate();
            cuts.filter(|(index, cut)| cut.is_some() && only.is_none_or(|only| only == *index))
                .collect::<Vec<_>>()
        };
        let is_on_source = edit.stack.head.as_ref() == Some(&source.branch)
            && self.repo.tip(&source.branch)? == Some(source.tip);
        if !is_on_source || shape(&edit.stack) != shape(before) {
            return Err(RefMove { branch: source.branch.clone(), old: None, new: None }.overtaken());
        }
        Ok(edit)
    }

    /// Runs a rewrite that takes the gathered changes out of the work tree and into commits.
    pub(super) fn rewrite_with(
        &self,
        edit: Edit,
        mut orders: Orders,
        source: &Source,
        gathered: &Gathered,
    ) -> Result<Outcome<Report>> {
        orders.taken = (!gathered.is_empty())
            .then(|| Taken { branch: source.branch.clone(), tree: gathered.tree });
        Ok(gathered.stage_for(self, || self.rewrite(edit, orders))?.map(|(_, report)| report))
    }
}

/// The phase that `selector` names, or else the newest of the ticket that it names or that is current.
fn target(stack: &Stack, selector: Option<&str>) -> Result<PhaseAt> {
    if let Some(selector) = selector.filter(|selector| selector.contains('/')) {
        return stack.plan.find_phase(selector);
    }
    let ticket = stack.ticket(selector)?;
    stack.require_branch(ticket)?;
    let phases = &stack.plan.tickets[ticket].phases;
    let mut owners = stack.commits(ticket).iter().rev().filter_map(|commit| {
        phases.iter().rposition(|phase| phase.linked(Link::Own) == Some(commit.id))
    });
    owners.next().map(|phase| PhaseAt { ticket, phase }).ok_or_else(|| {
        Error::new(
            Code::NotCommitted,
            format!("{} has no committed phase to amend", stack.plan.label(ticket)),
            "`stack commit-phase` commits one; `stack amend TICKET/N` amends another ticket's",
        )
    })
}

fn own_commit(stack: &Stack, at: PhaseAt) -> Result<CommitId> {
    stack.require_branch(at.ticket)?;
    let (phase, label) = (stack.plan.phase(at), stack.plan.phase_label(at));
    phase.linked(Link::Own).ok_or_else(|| match phase.commit() {
        Some(holder) => Error::new(
            Code::NotCommitted,
            format!("{label} has no commit of its own: its change is in {}", holder.short()),
            format!(
                "amend another phase, or add one with `stack phase add {} NAME`",
                at.ticket + 1
            ),
        ),
        None => Error::new(
            Code::NotCommitted,
            format!("{label} is not committed yet"),
            format!("`stack commit-phase {at}` commits it"),
        ),
    })
}
