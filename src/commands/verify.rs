//! `stack verify`: runs acceptance checks on what is committed, and remembers passes.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::engine::Workspace;
use crate::engine::records::passed_checks;
use crate::engine::report::{CheckResult, CheckRun, Verified};
use crate::engine::scratch::Scratch;
use crate::engine::staging::untracked_plan_files;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{list, one_line};
use crate::model::{Check, CommitId};
use crate::sys;

/// Seconds, unless `stack.verifyTimeout` says otherwise.
const TIME_LIMIT: u32 = 600;

/// How much of a check's standard output is searched for what it should print.
const OUTPUT_LIMIT: u64 = 1 << 20;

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
    let hint = hint!(
        "fix it with {}, then run {}. Checks run in a fresh checkout: \
         `git config stack.verifySetup CMD` prepares one, and {} uses yours",
        Command::Amend,
        Command::Verify.arg(first.position),
        Command::Verify.flag(Flag::InPlace)
    );
    Some(Error::new(Code::VerifyFailed, message, hint))
}

fn verify_ticket(
    ws: &Workspace,
    stack: &Stack,
    index: usize,
    options: &VerifyOptions,
) -> Result<Verified> {
    let (ticket, tip) = (&stack.plan.tickets[index], stack.require_branch(index)?.tip);
    let tree = ws.repo.tree_of(tip)?.to_string();
    let passed = if options.again { Vec::new() } else { passed_checks(ws, &stack.plan, index)? };
    let mut root = options.in_place.then(|| own_clean_checkout(ws, stack, index)).transpose()?;
    let mut scratch = None;
    let mut checks = Vec::new();
    for check in &ticket.acceptance {
        let (result, reason, output) = match check {
            Check::Manual { .. } => (CheckResult::Manual, None, String::new()),
            _ if passed.contains(&check) => (CheckResult::Remembered, None, String::new()),
            Check::Command { command, prints } => {
                stack.plan.require_commands_accepted()?;
                let root = match &root {
                    Some(root) => root,
                    None => root.insert(scratch.insert(prepared_scratch(ws, tip)?).root.clone()),
                };
                let failure = run_check(ws, root, command, prints.as_deref())?;
                ws.store.set_passed(&tree, check, failure.is_none())?;
                match failure {
                    Some((reason, output)) => (CheckResult::Failed, Some(reason), output),
                    None => (CheckResult::Passed, None, String::new()),
                }
            }
        };
        checks.push(CheckRun { check: check.clone(), result, reason, output });
    }
    let (slug, name) = (ticket.slug.clone(), ticket.name.clone());
    Ok(Verified { position: index + 1, slug, name, commit: tip, checks })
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
        hint!("commit them, or leave {} out", Flag::InPlace),
    ))
}

fn prepared_scratch(ws: &Workspace, commit: CommitId) -> Result<Scratch<'_>> {
    let scratch = Scratch::new(ws, commit)?;
    if let Some(setup) = ws.repo.config()?.get("stack.verifySetup")
        && let Some((reason, output)) = run_check(ws, &scratch.root, setup, None)?
    {
        let message = format!("stack.verifySetup {reason}\n{output}");
        let hint = "fix that command with `git config stack.verifySetup CMD`";
        return Err(Error::new(Code::VerifyFailed, message.trim_end(), hint));
    }
    Ok(scratch)
}

/// Runs one command line, and returns why it failed and what it wrote if it did.
fn run_check(
    ws: &Workspace,
    root: &Path,
    line: &str,
    prints: Option<&str>,
) -> Result<Option<(String, String)>> {
    let limit = ws.repo.config()?.seconds("stack.verifyTimeout", TIME_LIMIT)?;
    let mut command = sys::shell(line);
    ws.repo.prepare_command(&mut command, root);
    command.stdin(Stdio::null()).env("STACK_WORK_TREE", ws.repo.command_dir());
    let mut stdout = prints.map(|_| tempfile::tempfile()).transpose().at(std::env::temp_dir())?;
    let copy = stdout.as_ref().map(std::fs::File::try_clone).transpose().at(root)?;
    ws.progress.begin(&format!("Checking {}", one_line(line)));
    let finished = sys::run_with_watchdog(command, copy, limit, |_| {});
    ws.progress.end();
    let finished = finished.at("sh")?;

    let mut printed = Vec::new();
    if let Some(file) = &mut stdout {
        file.rewind().and_then(|()| file.take(OUTPUT_LIMIT).read_to_end(&mut printed)).at(root)?;
    }
    let printed = String::from_utf8_lossy(&printed);
    let unprinted = prints
        .filter(|expected| !has_lines(&printed, expected))
        .map(|expected| format!("did not print `{expected}`"));
    let output = format!("{printed}{}", String::from_utf8_lossy(&finished.output));
    Ok(finished.ending.failure().or(unprinted).map(|reason| (reason, output)))
}

/// Whether `output` contains `expected` as whole lines, ignoring white space at their ends.
fn has_lines(output: &str, expected: &str) -> bool {
    let framed = |text: &str| {
        format!("\n{}\n", text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n"))
    };
    framed(output).contains(&framed(expected))
}
