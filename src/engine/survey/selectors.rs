//! Finds the ticket or phase that a command is about.

use super::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Repo};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::Link;
use crate::model::text::one_line;
use crate::model::{Branch, PhaseAt, TrackedBranch};

/// A commit of a ticket. One that was made with plain git has no phase.
#[derive(Clone, Debug)]
pub(crate) struct StackCommit {
    pub ticket: usize,
    pub commit: Commit,
    pub phase: Option<PhaseAt>,
}

impl Stack {
    /// The commit that `selector` names as a phase or a revision, or else a ticket's newest.
    pub fn commit(&self, repo: &Repo, selector: Option<&str>) -> Result<StackCommit> {
        let (plan, named) = (&self.plan, selector.unwrap_or_default());
        let ticket = match self.ticket(selector) {
            Err(error) if selector.is_some() => {
                let phase = plan.find_phase(named);
                if phase.is_err()
                    && let Some(found) = self.commit_at(repo, named)?
                {
                    return Ok(found);
                }
                let at = if named.contains('/') { phase? } else { return Err(error) };
                self.require_branch(at.ticket)?;
                let commit = repo.commit(plan.own_commit(at)?)?;
                return Ok(StackCommit { ticket: at.ticket, commit, phase: Some(at) });
            }
            found => found?,
        };
        self.require_branch(ticket)?;
        let newest = self.commits(ticket).iter().rfind(|commit| !commit.is_merge());
        newest.map(|commit| self.with_phase(ticket, commit)).ok_or_else(|| {
            let hint = match plan.tickets[ticket].open_phases().next() {
                Some(_) => self.how_to_finish(ticket),
                None => hint!("{} makes one", Command::Commit.option(Flag::Message, "MESSAGE")),
            };
            Error::new(
                Code::NotCommitted,
                format!("{} has no commit yet", plan.label(ticket)),
                hint,
            )
        })
    }

    /// The commit of the stack that `revision` names, unless it is a merge.
    pub fn commit_at(&self, repo: &Repo, revision: &str) -> Result<Option<StackCommit>> {
        let id = repo.resolve(revision)?;
        Ok(self.plan.live_tickets().find_map(|ticket| {
            let found = self.commits(ticket).iter().find(|it| Some(it.id) == id && !it.is_merge());
            found.map(|commit| self.with_phase(ticket, commit))
        }))
    }

    pub fn with_phase(&self, ticket: usize, commit: &Commit) -> StackCommit {
        let phases = &self.plan.tickets[ticket].phases;
        let amended = self.phase_amended_by(ticket, commit).map(|phase| phase.id);
        let phase = phases
            .iter()
            .rposition(|it| it.linked(Link::Own) == Some(commit.id) || Some(it.id) == amended);
        StackCommit {
            ticket,
            commit: commit.clone(),
            phase: phase.map(|phase| PhaseAt { ticket, phase }),
        }
    }

    /// `phase 1/2 "Name"`, or `commit 1a2b3c4 "Subject"`.
    pub fn commit_label(&self, found: &StackCommit) -> String {
        let by_hand = || {
            format!("commit {} \"{}\"", found.commit.id.short(), one_line(&found.commit.subject()))
        };
        found.phase.map_or_else(by_hand, |at| self.plan.phase_label(at))
    }

    /// How to get a ticket's open phases committed, from what is checked out.
    pub fn how_to_finish(&self, index: usize) -> Hint {
        let switch = Command::Switch.arg(index + 1);
        match self.current() == Some(index) {
            true => hint!("finish it with {}", Command::CommitPhase),
            false => hint!("finish it with {} and {}", switch, Command::CommitPhase),
        }
    }

    /// The ticket whose branch is checked out.
    pub fn current(&self) -> Option<usize> {
        self.plan.owner_of(self.head.as_ref()?)
    }

    /// The ticket that `selector` names, or else the current one.
    pub fn ticket(&self, selector: Option<&str>) -> Result<usize> {
        if let Some(selector) = selector {
            return self.plan.find_ticket(selector);
        }
        self.current().ok_or_else(|| {
            let hint = match self.plan.live_tickets().last() {
                Some(last) => {
                    hint!("check a ticket out, as with {}", Command::Switch.arg(last + 1))
                }
                None => hint!("{} creates the first ticket's branch", Command::Start),
            };
            match &self.head {
                Some(branch) => Error::new(
                    Code::WrongBranch,
                    format!("{branch} is not the branch of a ticket in plan {}", self.plan.slug),
                    hint,
                ),
                None => Error::new(
                    Code::DetachedHead,
                    "HEAD is detached, so no ticket is checked out",
                    hint,
                ),
            }
        })
    }

    /// The phase that `selector` names, or else the current ticket's first uncommitted one.
    pub fn phase(&self, selector: Option<&str>) -> Result<PhaseAt> {
        if let Some(selector) = selector {
            return self.plan.find_phase(selector);
        }
        let ticket = self.ticket(None)?;
        let phase = self.plan.tickets[ticket].open_phases().next().ok_or_else(|| {
            let add = Command::Commit.option(Flag::Message, "MESSAGE");
            let hint = match self.commits(ticket).is_empty() {
                false => hint!("{} adds a commit; {} changes the last", add, Command::Amend),
                true => hint!("{} adds a commit", add),
            };
            let message = format!("{} has no uncommitted phase", self.plan.label(ticket));
            Error::new(Code::AlreadyCommitted, message, hint)
        })?;
        Ok(PhaseAt { ticket, phase })
    }

    /// A ticket's live branch, which must exist.
    pub fn require_branch(&self, index: usize) -> Result<&TrackedBranch> {
        let tracked = self.plan.require_live(index)?;
        if self.is_missing(index) {
            let (branch, label) = (&tracked.branch, self.plan.label(index));
            let (error, abandon) =
                (branch_missing(branch, &label), Command::TicketAbandon.arg(index + 1));
            return Err(match self.is_lost(index) {
                true => {
                    error.with_hint(hint!("its commits are gone too; {} takes it out", abandon))
                }
                false => error,
            });
        }
        Ok(tracked)
    }
}

pub(crate) fn branch_missing(branch: &Branch, ticket: &str) -> Error {
    let fix = Command::Doctor.flag(Flag::Fix);
    let hint = hint!("{} restores it; if it was merged, run {}", fix, Command::Sync);
    Error::new(
        Code::BranchMissing,
        format!("the branch {branch} of {ticket} has been deleted"),
        hint,
    )
}
