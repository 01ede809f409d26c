//! The hooks and the editor around one commit, in the order that `git commit` runs them.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::command::{input_file, text};
use super::{Repo, message};
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Flag, hint};
use crate::model::PhaseId;

/// The last few kilobytes of a log.
fn log_tail(log: &mut fs::File) -> std::io::Result<String> {
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(4096)))?;
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes).map(|_| text(&bytes))
}

/// The hooks around one commit.
pub(crate) struct CommitHooks<'a> {
    pub repo: &'a Repo,
    /// The index that is being committed.
    pub index: PathBuf,
    /// False skips `pre-commit` and `commit-msg`, as `git commit --no-verify` does.
    pub verify: bool,
    pub edit: bool,
    pub attended: bool,
}

impl CommitHooks<'_> {
    /// Runs a hook, and returns whether there was one to run.
    fn run(&self, name: &str, args: &[&OsStr]) -> Result<bool> {
        let Some(git) = self.repo.hook(self.repo.command_dir(), name)? else { return Ok(false) };
        // `STACK_COMMITTING` keeps the git hooks that call `stack` quiet about its own commits.
        let mut git =
            git.args(args).env("GIT_INDEX_FILE", &self.index).env("STACK_COMMITTING", "1");
        git.command.envs(self.repo.author()?.as_author_variables());
        if !self.edit {
            git.command.env("GIT_EDITOR", ":");
        }
        // A file, not a pipe: a background child of the hook could keep a pipe open.
        let mut log = self.repo.captures_hook_output.then(|| input_file(b"")).transpose()?;
        if let Some(log) = &log {
            git.command.stdout(log.try_clone().at(name)?).stderr(log.try_clone().at(name)?);
        }
        if git.output()?.status.success() {
            return Ok(true);
        }
        let stderr = log.as_mut().map(log_tail).transpose().at(name)?;
        let stderr = stderr.map(|stderr| format!(":\n{stderr}")).unwrap_or_default();
        let fix = "fix what it reports and run the command again";
        let hint = match name {
            "prepare-commit-msg" => fix.into(),
            _ => hint!("{fix}, or skip it with {}", Flag::NoVerify),
        };
        Err(Error::new(
            Code::GitHookFailed,
            format!("git's {name} hook failed, so nothing was committed{stderr}"),
            hint,
        ))
    }

    /// Returns whether a hook ran. If so, it may have changed the index.
    pub fn pre_commit(&self) -> Result<bool> {
        Ok(self.verify && self.run("pre-commit", &[])?)
    }

    /// Passes `draft` through `prepare-commit-msg`, the editor and `commit-msg`.
    pub fn message(&self, draft: &[u8], phases: &[PhaseId]) -> Result<Vec<u8>> {
        let file = self.repo.raw.path().join("COMMIT_EDITMSG");
        let strip = match self.repo.config()?.get("commit.cleanup") {
            Some("strip") => true,
            Some("whitespace" | "verbatim") => false,
            _ => self.edit,
        };
        let read_message = || {
            let mut text = fs::read(&file).at(&file)?;
            if strip {
                text = self.repo.git("stripspace").arg("--strip-comments").input(&text)?.run()?;
            }
            if message::is_blank(&text) {
                return Err(Error::new(
                    Code::EmptyMessage,
                    "the commit message is empty, so nothing was committed",
                    hint!("give one with {}", Flag::Message),
                ));
            }
            Ok(message::with_trailers(message::strip_space(&text), phases))
        };
        fs::write(&file, message::strip_space(draft)).at(&file)?;
        self.run("prepare-commit-msg", &[file.as_os_str(), "message".as_ref()])?;
        if self.edit {
            self.repo.edit(&file, self.attended)?;
        }
        fs::write(&file, read_message()?).at(&file)?;
        if self.verify {
            self.run("commit-msg", &[file.as_os_str()])?;
        }
        read_message()
    }

    /// As in git, a failure is ignored, because the commit already exists.
    pub fn post_commit(&self) {
        let _ = self.run("post-commit", &[]);
    }
}
