//! `stack verify`: runs acceptance checks on what is committed, and remembers passes.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Serialize;

use super::Workspace;
use super::scratch::Scratch;
use super::survey::Stack;
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Flag, hint};
use crate::model::text::{list, one_line};
use crate::model::{Check, CommitId, Plan, Slug};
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

/// One ticket's results.
#[derive(Debug, Serialize)]
pub(crate) struct Verified {
    pub position: usize,
    pub slug: Slug,
    pub name: String,
    pub commit: CommitId,
    pub checks: Vec<CheckRun>,
}

#[derive(Debug, Serialize)]
pub(crate) struct CheckRun {
    #[serde(flatten)]
    pub check: Check,
    pub result: CheckResult,
    pub reason: Option<String>,
    /// The end of what a failed check wrote.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckResult {
    Passed,
    /// It passed on the same tree before.
    Remembered,
    Failed,
    /// It is for the reviewer.
    Manual,
}

/// The error for any failed checks among `results`, with their output if `with_output`.
pub(crate) fn verify_failure(results: &[Verified], with_output: bool) -> Option<Error> {
    let failed = || {
        let runs =
            results.iter().flat_map(|ticket| ticket.checks.iter().map(move |run| (ticket, run)));
        runs.filter(|(_, run)| run.result == CheckResult::Failed)
    };
    let first = failed().next()?.0;
    let mut slugs: Vec<_> = failed().map(|(ticket, _)| &ticket.slug).collect();
    slugs.dedup();
    let mut message = format!("acceptance checks failed for {}", list(slugs));
    for (_, run) in failed().filter(|_| with_output) {
        if let Check::Command { command, .. } = &run.check {
            let reason = run.reason.as_deref().unwrap_or_default();
            message += format!("\n`{}` {reason}\n{}", one_line(command), run.output).trim_end();
        }
    }
    Some(Error::new(
        Code::VerifyFailed,
        message,
        format!(
            "mend it with `stack amend`, then run `stack verify {}`. Checks run in a fresh checkout: \
             `git config stack.verifySetup CMD` prepares one, and `stack verify --in-place` uses yours",
            first.position
        ),
    ))
}

impl Workspace {
    pub(crate) fn verify(&self, options: &VerifyOptions) -> Result<Vec<Verified>> {
        let stack = self.stack()?;
        let tickets = match options.all {
            true => stack.plan.stack_order(),
            false => vec![stack.ticket(options.ticket.as_deref())?],
        };
        tickets.into_iter().map(|index| self.verify_ticket(&stack, index, options)).collect()
    }

    /// Verifies the tickets that have checks, and fails if any check does.
    pub(super) fn require_verified(
        &self,
        stack: &Stack,
        tickets: &[usize],
    ) -> Result<Vec<Verified>> {
        let checked =
            tickets.iter().filter(|&&index| !stack.plan.tickets[index].acceptance.is_empty());
        let results =
            checked.map(|&index| self.verify_ticket(stack, index, &VerifyOptions::default()));
        let results = results.collect::<Result<Vec<_>>>()?;
        match verify_failure(&results, true) {
            Some(error) => Err(error.map_hint(|hint| {
                hint!("nothing was pushed ({} skips this); {}", Flag::NoVerify, hint)
            })),
            None => Ok(results),
        }
    }

    /// The ticket's checks that have passed on its tip.
    pub(super) fn passed_checks<'a>(&self, plan: &'a Plan, index: usize) -> Result<Vec<&'a Check>> {
        let ticket = &plan.tickets[index];
        let mut passed = Vec::new();
        for (check, cut) in ticket.acceptance.iter().zip(ticket.live().into_iter().cycle()) {
            if self.store.has_passed(&self.repo.tree_of(cut.tip)?.to_string(), check)? {
                passed.push(check);
            }
        }
        Ok(passed)
    }

    fn verify_ticket(
        &self,
        stack: &Stack,
        index: usize,
        options: &VerifyOptions,
    ) -> Result<Verified> {
        let (ticket, tip) = (&stack.plan.tickets[index], stack.require_branch(index)?.tip);
        let tree = self.repo.tree_of(tip)?.to_string();
        let passed =
            if options.again { Vec::new() } else { self.passed_checks(&stack.plan, index)? };
        let mut root =
            options.in_place.then(|| self.own_clean_checkout(stack, index)).transpose()?;
        let mut scratch = None;
        let mut checks = Vec::new();
        for check in &ticket.acceptance {
            let (result, reason, output) = match check {
                Check::Manual { .. } => (CheckResult::Manual, None, String::new()),
                _ if passed.contains(&check) => (CheckResult::Remembered, None, String::new()),
                Check::Command { command, prints } => {
                    stack.plan.require_trusted()?;
                    let root = match &root {
                        Some(root) => root,
                        None => {
                            root.insert(scratch.insert(self.prepared_scratch(tip)?).root.clone())
                        }
                    };
                    let failure = self.run_check(root, command, prints.as_deref())?;
                    self.store.set_passed(&tree, check, failure.is_none())?;
                    match failure {
                        Some((reason, output)) => (CheckResult::Failed, Some(reason), output),
                        None => (CheckResult::Passed, None, String::new()),
                    }
                }
            };
            checks.push(CheckRun { check: check.clone(), result, reason, output });
        }
        Ok(Verified {
            position: index + 1,
            slug: ticket.slug.clone(),
            name: ticket.name.clone(),
            commit: tip,
            checks,
        })
    }

    /// This worktree's root, if it holds exactly the ticket's tip.
    fn own_clean_checkout(&self, stack: &Stack, index: usize) -> Result<PathBuf> {
        let worktree = self.repo.worktree()?;
        let plan_files =
            self.untracked_plan_files(&worktree, self.repo.head_tree(&worktree.head)?)?;
        let is_clean =
            self.repo.dirty_paths(&worktree.root)?.iter().all(|path| plan_files.contains(path));
        if stack.current() == Some(index) && is_clean {
            return Ok(worktree.root);
        }
        Err(Error::new(
            Code::DirtyWorktree,
            format!(
                "`--in-place` needs {} checked out with no uncommitted changes",
                stack.plan.label(index)
            ),
            "commit them, or leave `--in-place` out",
        ))
    }

    fn prepared_scratch(&self, commit: CommitId) -> Result<Scratch<'_>> {
        let scratch = self.scratch(commit)?;
        if let Some(setup) = self.repo.config()?.get("stack.verifySetup")
            && let Some((reason, output)) = self.run_check(&scratch.root, setup, None)?
        {
            let message = format!("stack.verifySetup {reason}\n{output}");
            return Err(Error::new(
                Code::VerifyFailed,
                message.trim_end(),
                "mend that command with `git config stack.verifySetup CMD`",
            ));
        }
        Ok(scratch)
    }

    /// Runs one command line, and returns why it failed and what it wrote if it did.
    fn run_check(
        &self,
        root: &Path,
        line: &str,
        prints: Option<&str>,
    ) -> Result<Option<(String, String)>> {
        let limit = self.repo.config()?.seconds("stack.verifyTimeout", TIME_LIMIT)?;
        let mut command = sys::shell(line);
        self.repo.aim(&mut command, root);
        command.stdin(Stdio::null()).env("STACK_WORK_TREE", self.repo.home());
        let mut stdout =
            prints.map(|_| tempfile::tempfile()).transpose().at(std::env::temp_dir())?;
        let copy = stdout.as_ref().map(std::fs::File::try_clone).transpose().at(root)?;
        self.progress.begin(&format!("Checking {}", one_line(line)));
        let finished = sys::run_leashed(command, copy, limit, |_| {});
        self.progress.end();
        let finished = finished.at("sh")?;

        let mut printed = Vec::new();
        if let Some(file) = &mut stdout {
            file.rewind()
                .and_then(|()| file.take(OUTPUT_LIMIT).read_to_end(&mut printed))
                .at(root)?;
        }
        let printed = String::from_utf8_lossy(&printed);
        let unprinted = prints
            .filter(|expected| !has_lines(&printed, expected))
            .map(|expected| format!("did not print `{expected}`"));
        let output = format!("{printed}{}", String::from_utf8_lossy(&finished.output));
        Ok(finished.ending.failure().or(unprinted).map(|reason| (reason, output)))
    }
}

/// Whether `expected` stands in `output` as whole lines, white space at their ends aside.
fn has_lines(output: &str, expected: &str) -> bool {
    let framed = |text: &str| {
        format!("\n{}\n", text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n"))
    };
    framed(output).contains(&framed(expected))
}
