//! `stack verify`: runs acceptance checks on what is committed, and remembers passes.

mod checkout;

use std::path::PathBuf;

use crate::engine::Workspace;
use crate::engine::records::CheckSequence;
use crate::engine::report::{CheckResult, CheckRun, Verified};
use crate::engine::staging::untracked_plan_files;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{list, one_line};
use crate::model::{Check, CommitId, Ticket};
use checkout::{CHANGED_FILES, Checkout, Failure};

#[derive(Debug, Default)]
pub(crate) struct VerifyOptions {
    pub ticket: Option<String>,
    pub all: bool,
    /// Run checks that have passed on this tree before.
    pub again: bool,
    /// Run in the user's own checkout, with its build caches.
    pub in_place: bool,
}

pub(crate) fn verify(ws: &Workspace, options: &VerifyOptions) -> Result<Vec<Verified>> {
    let stack = ws.stack()?;
    let tickets = match options.all {
        true => stack.plan.stack_order(),
        false => vec![stack.ticket(options.ticket.as_deref())?],
    };
    tickets.into_iter().map(|index| verify_ticket(ws, &stack, index, options)).collect()
}

/// Runs a ticket's checks on a commit that is not on its branch yet. Returns the error for any that fail.
pub(crate) fn verify_proposal(
    ws: &Workspace,
    index: usize,
    commit: CommitId,
) -> Result<Option<Error>> {
    let mut stack = ws.stack()?;
    stack.plan.tickets[index].tracked.iter_mut().for_each(|tracked| tracked.tip = commit);
    Ok(verify_failure(&[verify_ticket(ws, &stack, index, &VerifyOptions::default())?], true))
}

/// The ticket's commands that pass on `commit`, which lacks its work. Nothing is remembered.
pub(super) fn passing_before(
    ws: &Workspace,
    ticket: &Ticket,
    commit: CommitId,
) -> Result<Vec<String>> {
    let (sequence, mut passing) = (CheckSequence::of(ws, ticket)?, Vec::new());
    if !sequence.checks.is_empty() {
        let mut checkout = Checkout::new(ws, commit, None, sequence.setup)?;
        for check in sequence.checks {
            if let Check::Command { command, prints } = check
                && checkout.run(command, prints.as_deref())?.is_none()
            {
                passing.push(command.clone());
            }
        }
    }
    Ok(passing)
}

/// Verifies the tickets that have checks, and fails if any check does.
pub(super) fn require_verified(
    ws: &Workspace,
    stack: &Stack,
    tickets: impl Iterator<Item = usize>,
) -> Result<Vec<Verified>> {
    let checked = tickets.filter(|&index| !stack.plan.tickets[index].acceptance.is_empty());
    let results = checked.map(|index| verify_ticket(ws, stack, index, &VerifyOptions::default()));
    let results = results.collect::<Result<Vec<_>>>()?;
    let Some(error) = verify_failure(&results, true) else { return Ok(results) };
    Err(error.map_hint(|hint| {
        hint!("nothing was pushed ({} skips the checks); {}", Flag::NoVerify, hint)
    }))
}

/// The error for any failed checks among `results`, with their output if `with_output`.
pub(crate) fn verify_failure(results: &[Verified], with_output: bool) -> Option<Error> {
    let runs = results.iter().flat_map(|ticket| ticket.checks.iter().map(move |run| (ticket, run)));
    let failed: Vec<_> = runs.filter(|(_, run)| run.result == CheckResult::Failed).collect();
    let first = failed.first()?.0;
    let mut slugs: Vec<_> = failed.iter().map(|(ticket, _)| &ticket.slug).collect();
    slugs.dedup();
    let mut message = format!("acceptance checks failed for {}", list(slugs));
    for (_, run) in failed.iter().filter(|_| with_output) {
        if let Check::Command { command, .. } = &run.check {
            let reason = run.reason.as_deref().unwrap_or_default();
            message += format!("\n`{}` {reason}\n{}", one_line(command), run.output).trim_end();
        }
    }
    let again = Command::Verify.arg(first.position).flag_if(first.in_place, Flag::InPlace);
    let mut hint = hint!("fix it with {}, then run {}", Command::Amend.arg(first.position), again);
    let changes_files =
        |run: &CheckRun| run.reason.as_ref().is_some_and(|it| it.contains(CHANGED_FILES));
    if failed.iter().any(|(_, run)| changes_files(run)) {
        let edit = Command::TicketEdit.arg(first.position).option(Flag::Accept, "CMD");
        hint = hint!(
            "a check may not change tracked files: commit its changes with {}, or replace it with {}",
            Command::Amend.arg(first.position),
            edit
        );
    } else if !first.in_place {
        hint = hint!(
            "{}. Checks run in a fresh checkout: `git config stack.verifySetup CMD` prepares one, \
             and {} uses yours",
            hint,
            Command::Verify.flag(Flag::InPlace)
        );
    }
    Some(Error::new(Code::VerifyFailed, message, hint))
}

fn verify_ticket(
    ws: &Workspace,
    stack: &Stack,
    index: usize,
    options: &VerifyOptions,
) -> Result<Verified> {
    let (ticket, tip) = (&stack.plan.tickets[index], stack.require_branch(index)?.tip);
    let sequence = CheckSequence::of(ws, ticket)?;
    let own_root = options.in_place.then(|| own_clean_checkout(ws, stack, index)).transpose()?;
    let mut checkout = None;
    if !sequence.checks.is_empty() && (options.again || !sequence.has_passed(ws, tip)?) {
        stack.plan.require_commands_accepted()?;
        checkout = Some(Checkout::new(ws, tip, own_root, sequence.setup)?);
    }
    let mut checks = Vec::new();
    for check in &ticket.acceptance {
        let (result, reason, output) = match (check, &mut checkout) {
            (Check::Manual { .. }, _) => (CheckResult::Manual, None, String::new()),
            (_, None) => (CheckResult::Remembered, None, String::new()),
            (Check::Command { command, prints }, Some(checkout)) => {
                match checkout.run(command, prints.as_deref())? {
                    Some(Failure { reason, output }) => (CheckResult::Failed, Some(reason), output),
                    None => (CheckResult::Passed, None, String::new()),
                }
            }
        };
        checks.push(CheckRun { check: check.clone(), result, reason, output });
    }
    if checkout.is_some() {
        sequence.set_passed(ws, tip, checks.iter().all(|it| it.result != CheckResult::Failed))?;
    }
    let (slug, name) = (ticket.slug.clone(), ticket.name.clone());
    Ok(Verified {
        position: index + 1,
        slug,
        name,
        commit: tip,
        checks,
        in_place: options.in_place,
    })
}

/// This worktree's root, if it holds exactly the ticket's tip.
fn own_clean_checkout(ws: &Workspace, stack: &Stack, index: usize) -> Result<PathBuf> {
    let worktree = ws.repo.worktree()?;
    let plan_files = untracked_plan_files(ws, &worktree, ws.repo.head_tree(&worktree.head)?)?;
    let is_clean =
        ws.repo.dirty_paths(&worktree.root)?.iter().all(|path| plan_files.contains(path));
    if stack.current() == Some(index) && is_clean {
        return Ok(worktree.root);
    }
    let label = stack.plan.label(index);
    Err(Error::new(
        Code::DirtyWorktree,
        format!("running checks in place needs {label} checked out with no uncommitted changes"),
        match is_clean {
            true => hint!("run {} first", Command::Switch.arg(index + 1)),
            false => hint!("commit them, or leave {} out", Flag::InPlace),
        },
    ))
}
