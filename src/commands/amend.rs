//! `stack amend`: folds changes into a committed phase, or rewords it, from anywhere in the stack.

use std::path::PathBuf;

use super::diff::changed_files;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::{Amended, Report};
use crate::engine::rewrite::{Outcome, Revision, RewriteOptions, Rewritten, only_adds, rewrite};
use crate::engine::script::{Pick, Purpose};
use crate::engine::staging::{StagedChanges, Take, require_in_scope, stage_changes, trailers};
use crate::engine::survey::{Stack, StackCommit};
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, Repo, Worktree, message};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Branch, CommitId, PhaseAt, Plan, TaskStatus};
use crate::txn::CommittedChanges;

#[derive(Default)]
pub(crate) struct AmendOptions<'a> {
    pub phase: Option<String>,
    pub message: Option<String>,
    pub edit: bool,
    pub take: Take,
    pub no_verify: bool,
    /// Asks whether to take these untracked files, if the user did not say what to take.
    pub ask: Option<AskAboutFiles<'a>>,
}

type AskAboutFiles<'a> = &'a dyn Fn(&[PathBuf]) -> Result<bool>;

pub(crate) fn amend(ws: &Workspace, options: &AmendOptions) -> Result<Outcome<Report>> {
    amend_ticket(ws, options, false)
}

/// If `alone`, the tickets above are neither restacked nor checked: others are working on them.
pub(crate) fn amend_ticket(
    ws: &Workspace,
    options: &AmendOptions,
    alone: bool,
) -> Result<Outcome<Report>> {
    let (repo, stack) = (&ws.repo, ws.stack_here()?);
    let source = source_branch(ws)?;
    let target = stack.commit(repo, options.phase.as_deref())?;
    let (old, ticket, label) = (&target.commit, target.ticket, stack.commit_label(&target));
    stack.plan.require_unfrozen(ticket)?;
    let old_tip = Some(stack.require_branch(ticket)?.tip);
    let verify = !options.no_verify;
    let mut staged = stage_changes(ws, &source.worktree, source.tip, &options.take)?;
    if let Some(ask) = options.ask.filter(|_| options.take == Take::StagedOrAll)
        && let untracked @ [_, ..] = &staged.new_files(repo)?[..]
        && !ask(untracked)?
    {
        staged.narrow(repo.with_files_of(staged.tree, staged.base, untracked)?)?;
    }
    let rewords = options.message.is_some() || options.edit;
    if !staged.is_empty() {
        staged.pre_commit(ws, verify)?;
    }
    if verify {
        require_in_scope(repo, &stack.plan, ticket, staged.base, staged.tree)?;
    }
    let adds = !staged.is_empty() && only_adds(ws, &stack.plan, ticket)?;
    let mut new_message = None;
    if adds && !ws.dry_run {
        let draft = options.message.clone().unwrap_or_else(|| amendment_subject(&stack, &target));
        new_message = Some(staged.hooks(ws, verify, options.edit).message(draft.as_bytes(), &[])?);
    } else if rewords && !ws.dry_run {
        // A squashed commit names several phases, and keeps them all.
        let phases =
            message::phases(&old.message).chain(target.phase.map(|at| stack.plan.phase(at).id));
        let draft = options.message.as_ref().map_or(&old.message[..], |text| text.as_bytes());
        let new =
            staged.hooks(ws, verify, options.edit).message(draft, &trailers(repo, phases)?)?;
        new_message = (new != old.message).then_some(new);
    }
    let mut patch = None;
    if !staged.is_empty() {
        let onto = if adds { repo.tree_of(stack.require_branch(ticket)?.tip)? } else { old.tree };
        if repo.merge(staged.base, onto, staged.tree)?.clean() == Some(onto) {
            let message = format!("{label} has these changes already: they undo a later commit");
            let hint = hint!("{} finds the phase that last touched those lines", Command::Absorb);
            return Err(Error::new(Code::NoChange, message, hint));
        }
        patch = Some(repo.scratch_commit(staged.tree, &[source.tip], "your changes")?);
    } else if new_message.is_none() && !(rewords && ws.dry_run) {
        if options.take == Take::Nothing {
            return Ok(Outcome::Done(Report::default()));
        }
        let message = format!("there are no changes to add to {label}");
        let hint = hint!("change some files first, or give a new message with {}", Flag::Message);
        return Err(Error::new(Code::NothingToCommit, message, hint));
    }

    let only = alone.then_some(ticket);
    let mut edit = lock_if_unchanged(ws, &stack, &source, only)?;
    if let (Some(at), Some(new)) = (target.phase.filter(|_| !adds), &new_message) {
        let at = edit.stack.plan.locate(stack.plan.phase(at).id)?;
        follow_subject(edit.plan(), at, &old.subject(), message::subject(new));
    }
    if let Some(at) = target.phase.filter(|_| options.phase.is_some() && patch.is_some()) {
        // As a commit does. Only a phase that is named: a plain amend is often for something else.
        let at = edit.stack.plan.locate(stack.plan.phase(at).id)?;
        for task in edit.stack.plan.free_tasks(at) {
            edit.plan().task_mut(task).status = TaskStatus::Done;
        }
    }
    let (picks, amended) = revise(&edit, &target, patch, new_message, adds)?;
    let is_at_or_above = |here| stack.plan.downstack(here).contains(&ticket);
    let verb = if options.take == Take::Nothing { "reword" } else { "amend" };
    let rewriting = RewriteOptions {
        summary: format!("{verb} {label}"),
        only,
        must_rewrite: staged.is_empty(),
        revisions: [(ticket, Revision { old_tip, picks })].into(),
        taken_stays: stack.current().is_some_and(is_at_or_above),
        report: Report { amended: vec![amended], ..Report::default() },
        ..RewriteOptions::default()
    };
    Ok(rewrite_with_changes(edit, rewriting, &source, &staged)?.map(|done| done.report))
}

/// Adds the change of the commit `patch`, which is from no work tree, to `target`.
pub(crate) fn amend_with_patch(
    edit: Edit,
    target: &StackCommit,
    patch: CommitId,
) -> Result<Outcome<Report>> {
    let (ws, stack, ticket) = (edit.ws, &edit.stack, target.ticket);
    let old_tip = Some(stack.require_branch(ticket)?.tip);
    let (picks, amended) =
        revise(&edit, target, Some(patch), None, only_adds(ws, &stack.plan, ticket)?)?;
    let rewriting = RewriteOptions {
        summary: format!("amend {}", stack.commit_label(target)),
        revisions: [(ticket, Revision { old_tip, picks })].into(),
        report: Report { amended: vec![amended], ..Report::default() },
        ..RewriteOptions::default()
    };
    Ok(rewrite(ws, edit, rewriting)?.map(|done| done.report))
}

/// The picks of the target's ticket, with `patch` and `message` in the target or, if it `adds`, on top.
fn revise(
    edit: &Edit,
    target: &StackCommit,
    patch: Option<CommitId>,
    message: Option<Vec<u8>>,
    adds: bool,
) -> Result<(Vec<Pick>, Amended)> {
    let (repo, stack) = (&edit.ws.repo, &edit.stack);
    let mut picks: Vec<Pick> = stack.commits(target.ticket).iter().map(Pick::of).collect();
    let change = patch.map(|id| repo.commit(id)).transpose()?;
    let files =
        change.map(|it| changed_files(repo, repo.tree_before(&it)?, it.tree)).transpose()?;
    let mut amended = Amended::of(&stack.plan, target, files.unwrap_or_default());
    if let Some(patch) = patch.filter(|_| adds) {
        picks.push(amendment(repo, stack, target, message, patch, &mut amended)?);
    } else if let Some(pick) = picks.iter_mut().find(|pick| pick.commit == target.commit.id) {
        pick.patches = [pick.commit].into_iter().chain(patch).collect();
        (pick.message, pick.purpose) = (message, Purpose::Amend);
    }
    Ok((picks, amended))
}

/// Not `fixup!`, which some forges take for a draft.
fn amendment_subject(stack: &Stack, target: &StackCommit) -> String {
    let first = target.phase.and_then(|at| stack.plan.phase(at).commit.as_ref());
    let subject = first.map_or_else(|| target.commit.subject(), |it| it.subject.clone());
    if subject.starts_with("Amend \"") { subject } else { format!("Amend \"{subject}\"") }
}

/// The new commit that adds `patch` to a commit that must not be rewritten.
pub(super) fn amendment(
    repo: &Repo,
    stack: &Stack,
    target: &StackCommit,
    text: Option<Vec<u8>>,
    patch: CommitId,
    report: &mut Amended,
) -> Result<Pick> {
    let text =
        message::strip_space(&text.unwrap_or_else(|| amendment_subject(stack, target).into()));
    let phase = trailers(repo, target.phase.map(|at| stack.plan.phase(at).id))?;
    let pick = Pick::adding(repo, phase.into_iter().fold(text, message::with_amends))?;
    // The patch names it, because two subjects may be the same.
    let commit =
        repo.scratch_commit(repo.empty_tree()?, &[patch], &repo.commit(pick.commit)?.subject())?;
    (report.added, report.commit) = (true, Some(commit));
    Ok(Pick { commit, patches: [patch].into(), ..pick })
}

/// With no written plan, a name that only repeats the commit's subject changes with it.
fn follow_subject(plan: &mut Plan, at: PhaseAt, old: &str, new: String) {
    let ticket = &mut plan.tickets[at.ticket];
    if plan.implicit && ticket.phases[at.phase].name == old {
        if ticket.name == old {
            ticket.name.clone_from(&new);
        }
        ticket.phases[at.phase].name = new;
    }
}

/// The branch that uncommitted changes are taken from.
pub(super) struct Source {
    pub worktree: Worktree,
    pub branch: Branch,
    pub tip: CommitId,
}

pub(super) fn source_branch(ws: &Workspace) -> Result<Source> {
    ws.require_can_rewrite()?;
    let worktree = ws.repo.worktree()?;
    let head = worktree.head.branch().cloned().zip(ws.repo.head_commit(&worktree.head)?);
    let message = match worktree.head.branch() {
        Some(branch) => format!("{branch} has no commits"),
        None => "HEAD is detached".into(),
    };
    head.map(|(branch, tip)| Source { worktree, branch, tip }).ok_or_else(|| {
        let hint = hint!("check a ticket out with {}", Command::Switch.arg("TICKET"));
        Error::new(Code::DetachedHead, message, hint)
    })
}

/// Takes the lock. Fails if the stack, or `only` that ticket, moved while hooks and editors ran.
pub(super) fn lock_if_unchanged<'a>(
    ws: &'a Workspace,
    before: &Stack,
    source: &Source,
    only: Option<usize>,
) -> Result<Edit<'a>> {
    let edit = Edit::begin_rewrite(ws)?;
    let branches = |stack: &Stack| -> Vec<_> {
        let all = stack.plan.tickets.iter().map(|ticket| ticket.tracked.clone()).enumerate();
        all.filter(|(at, tracked)| tracked.is_some() && only.is_none_or(|only| only == *at))
            .collect()
    };
    let is_on_source = edit.stack.head.as_ref() == Some(&source.branch)
        && ws.repo.tip(&source.branch)? == Some(source.tip);
    if !is_on_source || branches(&edit.stack) != branches(before) {
        return Err(RefMove { branch: source.branch.clone(), old: None, new: None }.moved_error());
    }
    Ok(edit)
}

/// Runs a rewrite that moves the staged changes from the work tree into commits.
pub(super) fn rewrite_with_changes(
    edit: Edit,
    mut rewriting: RewriteOptions,
    source: &Source,
    staged: &StagedChanges,
) -> Result<Outcome<Rewritten>> {
    let (ws, branch) = (edit.ws, source.branch.clone());
    rewriting.taken = (!staged.is_empty()).then_some(CommittedChanges {
        branch,
        tree: staged.tree,
        tip: Some(source.tip),
    });
    staged.stage_for(ws, || rewrite(ws, edit, rewriting))
}
