//! Running git's own hooks, as `git switch` and `git rebase` would.

use std::fs;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Repo;
use super::command::{Git, input_file};
use super::index_copy::KEEP_SHARED_INDEX;
use crate::error::{IoContext, Result};
use crate::model::CommitId;
use crate::sys;

impl Repo {
    /// Where git looks for its hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        if self.config()?.get("core.hooksPath").is_none() {
            return Ok(self.common_dir().join("hooks"));
        }
        let path = self.git("rev-parse").args(["--git-path", "hooks"]).run()?;
        Ok(self.command_dir().join(sys::os_str(path.trim_ascii_end())))
    }

    /// The command for a hook. `None` if it cannot exist, which saves starting git.
    pub(super) fn hook(&self, root: &Path, name: &str) -> Result<Option<Git>> {
        let config = self.config()?;
        let may_exist = config.get("core.hooksPath").is_some()
            || config.has_section("hook")
            || self.common_dir().join("hooks").join(name).exists();
        if !may_exist {
            return Ok(None);
        }
        let git = self.git_with(root, &KEEP_SHARED_INDEX, "hook");
        let mut git = git.args(["run", "--ignore-missing", name, "--"]);
        self.show_output(&mut git.command)?;
        Ok(Some(git))
    }

    /// Sends what git's hooks print to `file`, or with `None` to standard error again.
    pub fn send_hook_output_to(&self, file: Option<fs::File>) {
        self.hook_output.replace(file);
    }

    /// Streams a hook's output. As in git, it never goes to standard output.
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

    /// Runs `post-checkout` in the worktree at `root`, and returns whether it succeeded.
    pub fn post_checkout(&self, root: &Path, old: CommitId, new: CommitId) -> Result<bool> {
        let Some(git) = self.hook(root, "post-checkout")? else { return Ok(true) };
        Ok(git.args([old.to_string(), new.to_string(), "1".into()]).output()?.status.success())
    }

    /// Tells `post-rewrite`, and git's notes, that `command` replaced these commits.
    pub fn post_rewrite(&self, command: &str, pairs: &[(CommitId, CommitId)]) -> Result<()> {
        let lines: String = pairs.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
        if self.config()?.has_section("notes")
            || std::env::var_os("GIT_NOTES_REWRITE_REF").is_some()
        {
            let _marker = self.mark_locks(&["refs/notes"])?;
            let copy = self.git("notes").args(["copy", &format!("--for-rewrite={command}")]);
            copy.input(lines.as_bytes())?.output()?;
        }
        // `git hook run` passes no standard input before git 2.40.
        let path = self.hooks_dir()?.join("post-rewrite");
        if sys::is_executable(&path) {
            // Through the shell, as git does for a script with no `#!` line.
            let mut hook = sys::shell("\"$0\" \"$@\"");
            self.prepare_command(&mut hook, self.command_dir());
            hook.arg(&path).arg(command).stdin(input_file(lines.as_bytes())?);
            self.show_output(&mut hook)?;
            hook.status().at(&path)?;
        }
        Ok(())
    }
}
