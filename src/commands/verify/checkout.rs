//! The checkout that a ticket's checks run in, one after another.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::engine::Workspace;
use crate::engine::scratch::Scratch;
use crate::error::{Code, Error, IoContext, Result};
use crate::git::list_paths;
use crate::model::CommitId;
use crate::model::text::one_line;
use crate::sys;

/// Seconds, unless `stack.verifyTimeout` says otherwise.
const TIME_LIMIT: u32 = 600;

/// How much of a check's standard output is searched for what it should print.
const OUTPUT_LIMIT: u64 = 1 << 20;

/// How much of the end of a failed check's output is shown.
const SHOWN_LINES: usize = 200;

pub(super) const CHANGED_FILES: &str = "changed tracked files";

pub(super) struct Checkout<'a> {
    ws: &'a Workspace,
    commit: CommitId,
    root: PathBuf,
    /// The tracked files that differed from `commit` before the next command.
    changed: Vec<PathBuf>,
    _scratch: Option<Scratch<'a>>,
}

pub(super) struct Failure {
    /// Words that follow the command.
    pub reason: String,
    pub output: String,
}

impl<'a> Checkout<'a> {
    /// Uses `own_root` as it is, or else checks `commit` out and runs `setup` there.
    pub fn new(
        ws: &'a Workspace,
        commit: CommitId,
        own_root: Option<PathBuf>,
        setup: Option<&str>,
    ) -> Result<Self> {
        if let Some(root) = own_root {
            return Ok(Self { ws, commit, root, changed: Vec::new(), _scratch: None });
        }
        let scratch = Scratch::new(ws, commit)?;
        let root = scratch.root.clone();
        // A file that was committed with other line endings than its attributes ask for.
        let changed = ws.repo.paths_changed_since(&root, commit)?;
        let mut checkout = Self { ws, commit, root, changed, _scratch: Some(scratch) };
        let Some(setup) = setup else { return Ok(checkout) };
        if let Some(Failure { reason, output }) = checkout.run(setup, None)? {
            let message = format!("stack.verifySetup {reason}\n{output}");
            let hint = "fix that command with `git config stack.verifySetup CMD`";
            return Err(Error::new(Code::VerifyFailed, message.trim_end(), hint));
        }
        checkout.warn_of_linked_virtualenv();
        Ok(checkout)
    }

    /// A command that changes a tracked file fails, because what passes must be the commit.
    pub fn run(&mut self, line: &str, prints: Option<&str>) -> Result<Option<Failure>> {
        if !self.root.exists() {
            return Ok(Some(Failure {
                reason: "has no checkout to run in".into(),
                output: String::new(),
            }));
        }
        let (reason, output) = run_line(self.ws, &self.root, line, prints)?;
        if !self.root.exists() {
            return Ok(Some(Failure { reason: "deleted its checkout".into(), output }));
        }
        let now = self.ws.repo.paths_changed_since(&self.root, self.commit)?;
        let before = std::mem::replace(&mut self.changed, now);
        let changed = list_paths(self.changed.iter().filter(|path| !before.contains(path)));
        let changed = (!changed.is_empty()).then(|| format!("{CHANGED_FILES}: {changed}"));
        let reasons: Vec<_> = reason.into_iter().chain(changed).collect();
        Ok((!reasons.is_empty()).then(|| Failure { reason: reasons.join(", and "), output }))
    }

    fn warn_of_linked_virtualenv(&self) {
        for entry in self.root.read_dir().into_iter().flatten().flatten() {
            if entry.path().is_symlink() && entry.path().join("pyvenv.cfg").exists() {
                self.ws.warn(format!(
                    "stack.verifySetup links the virtualenv {}: if the project is installed in it \
                     with `-e`, the checks import your checkout and not the commit; have it create \
                     a new virtualenv instead",
                    entry.file_name().display()
                ));
            }
        }
    }
}

/// Returns why the command failed, if it did, and what it wrote.
fn run_line(
    ws: &Workspace,
    root: &Path,
    line: &str,
    prints: Option<&str>,
) -> Result<(Option<String>, String)> {
    let limit = ws.repo.config()?.seconds("stack.verifyTimeout", TIME_LIMIT)?;
    let mut command = sys::shell(line);
    ws.repo.prepare_untrusted_command(&mut command, root)?;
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
    Ok((finished.ending.failure().or(unprinted), last_lines(output)))
}

fn last_lines(output: String) -> String {
    match output.trim_end().rmatch_indices('\n').nth(SHOWN_LINES - 1) {
        Some((at, _)) => format!("[earlier output is left out]{}", &output[at..]),
        None => output,
    }
}

/// Whether `output` contains `expected` as whole lines, ignoring white space at their ends.
fn has_lines(output: &str, expected: &str) -> bool {
    let framed = |text: &str| {
        format!("\n{}\n", text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n"))
    };
    framed(output).contains(&framed(expected))
}
