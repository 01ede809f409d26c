//! git's own hooks and editor, run as `git commit`, `git switch` and `git rebase` would run them.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::command::{Git, input_file};
use super::stage::KEEP_SHARED_INDEX;
use super::{Repo, message};
use crate::error::{Code, Error, IoContext, Result};
use crate::model::{CommitId, PhaseId};
use crate::sys;

impl Repo {
    /// Where git looks for its hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        if self.config()?.get("core.hooksPath").is_none() {
            return Ok(self.common_dir().join("hooks"));
        }
        let path = self.git("rev-parse").args(["--git-path", "hooks"]).run()?;
        Ok(self.home().join(sys::os_str(path.trim_ascii_end())))
    }

    /// The command for a hook, unless there is plainly none: starting git to ask costs more.
    fn hook(&self, root: &Path, name: &str) -> Result<Option<Git>> {
        let config = self.config()?;
        let may_exist = config.get("core.hooksPath").is_some()
            || config.has_section("hook")
            || self.common_dir().join("hooks").join(name).exists();
        if !may_exist {
            return Ok(None);
        }
        let mut git = self.git_with(root, KEEP_SHARED_INDEX, "hook").args([
            "run",
            "--ignore-missing",
            name,
            "--",
        ]);
        self.show_output(&mut git.command)?;
        Ok(Some(git))
    }

    /// Sends what git's hooks print to `file`, or with `None` to standard error again.
    pub fn send_hook_output_to(&self, file: Option<fs::File>) {
        self.hook_output.replace(file);
    }

    /// Shows a hook's output as it comes, and as under git never on standard output.
    fn show_output(&self, hook: &mut Command) -> Result<()> {
        match &*self.hook_output.borrow() {
            Some(file) => {
                let copy = || file.try_clone().at("the log of git's hooks");
                hook.stdout(copy()?).stderr(copy()?)
            }
            None => hook.stdout(std::io::stderr()).stderr(Stdio::inherit()),
        };
        Ok(())
    }

    /// Runs `post-checkout` in the worktree at `root`, and says whether it succeeded.
    pub fn post_checkout(&self, root: &Path, old: CommitId, new: CommitId) -> Result<bool> {
        let Some(git) = self.hook(root, "post-checkout")? else {
            return Ok(true);
        };
        Ok(git.args([old.to_string(), new.to_string(), "1".into()]).attempt()?.status.success())
    }

    /// Tells `post-rewrite`, and git's notes, that `command` replaced these commits.
    pub fn post_rewrite(&self, command: &str, pairs: &[(CommitId, CommitId)]) -> Result<()> {
        let lines: String = pairs.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
        if self.config()?.has_section("notes")
            || std::env::var_os("GIT_NOTES_REWRITE_REF").is_some()
        {
            let _marker = self.announce(&["refs/notes"])?;
            let copy = self.git("notes").args(["copy", &format!("--for-rewrite={command}")]);
            copy.input(lines.as_bytes())?.attempt()?;
        }
        // `git hook run` passes no standard input before git 2.40.
        let path = self.hooks_dir()?.join("post-rewrite");
        if sys::is_executable(&path) {
            // Through the shell, as git does for a script with no `#!` line.
            let mut hook = sys::shell("\"$0\" \"$@\"");
            self.aim(&mut hook, self.home());
            hook.arg(&path).arg(command).stdin(input_file(lines.as_bytes())?);
            self.show_output(&mut hook)?;
            hook.status().at(&path)?;
        }
        Ok(())
    }

    /// Opens `file` in the editor that git would use.
    pub fn edit(&self, file: &Path, attended: bool) -> Result<()> {
        let chosen =
            std::env::var_os("GIT_EDITOR").is_some() || self.config()?.get("core.editor").is_some();
        let named = ["VISUAL", "EDITOR"].iter().any(|name| std::env::var_os(name).is_some());
        let editor =
            self.git("var").arg("GIT_EDITOR").line().ok().filter(|_| attended || chosen || named);
        let editor = editor.ok_or_else(|| {
            Error::new(
                Code::NeedsInput,
                "there is no terminal to open an editor on",
                "set GIT_EDITOR, or pass the text as an option",
            )
        })?;
        let mut command: Command = sys::shell(&format!("{editor} \"$@\""));
        self.aim(&mut command, self.home());
        command.arg(&editor).arg(file).stdout(std::io::stderr());
        if !attended {
            command.stdin(Stdio::null());
        }
        match command.status().at("sh")?.success() {
            true => Ok(()),
            false => Err(Error::new(
                Code::Cancelled,
                format!("the editor `{editor}` failed, so nothing was changed"),
                "choose another with `git config core.editor COMMAND`",
            )),
        }
    }
}

/// The last few kilobytes of a log.
fn end_of(log: &mut fs::File) -> std::io::Result<String> {
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(4096)))?;
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes).map(|_| super::command::text(&bytes))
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
    /// Runs a hook, and says whether there was one to run.
    fn run(&self, name: &str, args: &[&OsStr]) -> Result<bool> {
        let Some(git) = self.repo.hook(self.repo.home(), name)? else {
            return Ok(false);
        };
        // `STACK_COMMITTING` keeps the git hooks that call `stack` quiet about its own commits.
        let mut git =
            git.args(args).env("GIT_INDEX_FILE", &self.index).env("STACK_COMMITTING", "1");
        git.command.envs(self.repo.author()?.as_author_variables());
        if !self.edit {
            git.command.env("GIT_EDITOR", ":");
        }
        // A file, which a child that the hook leaves behind cannot keep us waiting on.
        let mut log = self.repo.quotes_hooks.then(|| input_file(b"")).transpose()?;
        if let Some(log) = &log {
            git.command.stdout(log.try_clone().at(name)?).stderr(log.try_clone().at(name)?);
        }
        if git.attempt()?.status.success() {
            return Ok(true);
        }
        let said = log.as_mut().map(end_of).transpose().at(name)?;
        let said = said.map(|said| format!(":\n{said}")).unwrap_or_default();
        let skip =
            if name == "prepare-commit-msg" { "" } else { ", or skip it with `--no-verify`" };
        Err(Error::new(
            Code::GitHookFailed,
            format!("git's {name} hook failed, so nothing was committed{said}"),
            format!("mend what it reports and run the command again{skip}"),
        ))
    }

    /// Says whether a hook ran, and so may have changed the index.
    pub fn pre_commit(&self) -> Result<bool> {
        Ok(self.verify && self.run("pre-commit", &[])?)
    }

    /// Takes `draft` through `prepare-commit-msg`, the editor and `commit-msg`.
    pub fn message(&self, draft: &[u8], phases: &[PhaseId]) -> Result<Vec<u8>> {
        let file = self.repo.raw.path().join("COMMIT_EDITMSG");
        let strip = match self.repo.config()?.get("commit.cleanup") {
            Some("strip") => true,
            Some("whitespace" | "verbatim") => false,
            _ => self.edit,
        };
        let read_back = || {
            let mut text = fs::read(&file).at(&file)?;
            if strip {
                text = self.repo.git("stripspace").arg("--strip-comments").input(&text)?.run()?;
            }
            if message::is_blank(&text) {
                return Err(Error::new(
                    Code::EmptyMessage,
                    "the commit message is empty, so nothing was committed",
                    "give one with `-m`, or leave `-m` out for the default",
                ));
            }
            Ok(message::with_trailers(message::tidy(&text), phases))
        };
        fs::write(&file, message::tidy(draft)).at(&file)?;
        self.run("prepare-commit-msg", &[file.as_os_str(), "message".as_ref()])?;
        if self.edit {
            self.repo.edit(&file, self.attended)?;
        }
        fs::write(&file, read_back()?).at(&file)?;
        if self.verify {
            self.run("commit-msg", &[file.as_os_str()])?;
        }
        read_back()
    }

    /// As under git, it cannot undo the commit, so its failure is not ours.
    pub fn post_commit(&self) {
        let _ = self.run("post-commit", &[]);
    }
}
