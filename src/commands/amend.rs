//! `stack amend`: folds changes into a committed phase, or rewords it, from anywhere in the stack.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::{Amended, Report};
use crate::engine::rewrite::{Outcome, Revision, RewriteOptions, rewrite};
use crate::engine::script::{Pick, Purpose};
use crate::engine::staging::{StagedChanges, Take, require_in_scope, stage_changes, trailers};
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, Worktree, message};
use crate::hint::{Arguments, Command, Flag, hint};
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

pub(crate) fn amend(ws: &Workspace, options: &AmendOptions) -> Result<Outcome<Report>> {
    amend_with(ws, options, false)
}

/// If `alone`, the tickets above neither follow nor matter: others are at work on them.
pub(crate) fn amend_with(
    ws: &Workspace,
    options: &AmendOptions,
    alone: bool,
) -> Result<Outcome<Report>> {
    let stack = ws.stack()?;
    let source = source_branch(ws)?;
    let at = target(&stack, options.phase.as_deref())?;
    let old = ws.repo.commit(own_commit(&stack, at)?)?;
    let verify = !options.no_verify;
    let mut staged = stage_changes(ws, &source.worktree, &options.take)?;
    let rewords = options.message.is_some() || options.edit;
    if !staged.is_empty() {
        staged.pre_commit(ws, verify)?;
    }
    if verify {
        require_in_scope(&ws.repo, &stack.plan, at.ticket, staged.base, staged.tree)?;
    }
    let mut new_message = None;
    if rewords && !ws.dry_run {
        // A squashed commit names several phases, and keeps them all.
        let phases =
            trailers(&ws.repo, message::phases(&old.message).chain([stack.plan.phase(at).id]))?;
        let draft = options.message.as_ref().map_or(&old.message[..], |text| text.as_bytes());
        new_message = Some(staged.hooks(ws, verify, options.edit).message(draft, &phases)?)
            .filter(|new| *new != old.message);
    }
    if staged.is_empty() && new_message.is_none() && !(rewords && ws.dry_run) {
        return Err(Error::new(
            Code::NothingToCommit,
            format!("there is nothing to amend {} with", stack.plan.phase_label(at)),
            hint!("change some files first, or give a new message with {}", Flag::Message),
        ));
    }
    let mut patches = vec![old.id];
    if !staged.is_empty() {
        if ws.repo.merge(staged.base, old.tree, staged.tree)?.clean() == Some(old.tree) {
            return Err(Error::new(
                Code::NoChange,
                format!(
                    "{} has these changes already: they undo something that came after it",
                    stack.plan.phase_label(at)
                ),
                hint!("{} finds the phase that last touched those lines", Command::Absorb),
            ));
        }
        patches.push(ws.repo.scratch_commit(staged.tree, &[source.tip], "your changes")?);
    }

    let only = alone.then_some(at.ticket);
    let edit = edit_unmoved(ws, &stack, &source, only)?;
    let mut picks: Vec<Pick> = edit.stack.commits(at.ticket).iter().map(Pick::of).collect();
    for pick in picks.iter_mut().filter(|pick| pick.commit == old.id) {
        (pick.patches, pick.message) = (patches.clone().into(), new_message.clone());
        pick.purpose = Purpose::Amend;
    }
    let mut rewriting = RewriteOptions {
        summary: format!("amend {}", stack.plan.phase_label(at)),
        only,
        ..RewriteOptions::default()
    };
    rewriting
        .revisions
        .insert(at.ticket, Revision { old_tip: Some(stack.require_branch(at.ticket)?.tip), picks });
    rewriting.taken_stays =
        stack.current().is_some_and(|here| stack.plan.downstack(here).contains(&at.ticket));
    let files = ws.repo.changed_paths(staged.base, staged.tree)?;
    rewriting.report.amended.push(Amended::of(
        &stack.plan,
        at,
        files.iter().map(|path| path.display().to_string()).collect(),
    ));
    rewrite_with(ws, edit, rewriting, &source, &staged)
}

pub(super) fn source_branch(ws: &Workspace) -> Result<Source> {
    ws.require_can_rewrite()?;
    let worktree = ws.repo.worktree()?;
    match worktree.head.branch().cloned().zip(ws.repo.head_commit(&worktree.head)?) {
        Some((branch, tip)) => Ok(Source { worktree, branch, tip }),
        None => Err(Error::new(
            Code::DetachedHead,
            "HEAD is not on a branch with commits",
            hint!("check a ticket out with {}", Command::Switch.arg("TICKET")),
        )),
    }
}

/// Takes the lock, if the stack, or `only` that ticket, is still what it was before hooks and editors ran.
pub(super) fn edit_unmoved<'a>(
    ws: &'a Workspace,
    before: &Stack,
    source: &Source,
    only: Option<usize>,
) -> Result<Edit<'a>> {
    let edit = Edit::begin_rewrite(ws)?;
    let shape = |stack: &Stack| {
        let cuts = stack.plan.tickets.iter().map(|ticket| ticket.cut.clone()).enumerate();
        cuts.filter(|(index, cut)| cut.is_some() && only.is_none_or(|only| only == *index))
            .collect::<Vec<_>>()
    };
    let is_on_source = edit.stack.head.as_ref() == Some(&source.branch)
        && ws.repo.tip(&source.branch)? == Some(source.tip);
    if !is_on_source || shape(&edit.stack) != shape(before) {
        return Err(RefMove { branch: source.branch.clone(), old: None, new: None }.overtaken());
    }
    Ok(edit)
}

/// Runs a rewrite that takes the gathered changes out of the work tree and into commits.
pub(super) fn rewrite_with(
    ws: &Workspace,
    edit: Edit,
    mut rewriting: RewriteOptions,
    source: &Source,
    staged: &StagedChanges,
) -> Result<Outcome<Report>> {
    rewriting.taken =
        (!staged.is_empty()).then(|| Taken { branch: source.branch.clone(), tree: staged.tree });
    Ok(staged.stage_for(ws, || rewrite(ws, edit, rewriting))?.map(|done| done.report))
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
        let message = format!("{} has no committed phase to amend", stack.plan.label(ticket));
        let other = Command::Amend.arg("TICKET/N");
        let hint = hint!("{} commits one; {} amends another ticket's", Command::CommitPhase, other);
        Error::new(Code::NotCommitted, message, hint)
    })
}

fn own_commit(stack: &Stack, at: PhaseAt) -> Result<CommitId> {
    stack.require_branch(at.ticket)?;
    let (phase, label) = (stack.plan.phase(at), stack.plan.phase_label(at));
    let add_phase = Command::PhaseAdd.arg(at.ticket + 1).arg("NAME");
    phase.linked(Link::Own).ok_or_else(|| match phase.commit() {
        Some(holder) => Error::new(
            Code::NotCommitted,
            format!("{label} has no commit of its own: its change is in {}", holder.short()),
            hint!("amend another phase, or add one with {}", add_phase),
        ),
        None => Error::new(
            Code::NotCommitted,
            format!("{label} is not committed yet"),
            hint!("{} commits it", Command::CommitPhase.arg(at)),
        ),
    })
}
