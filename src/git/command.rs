//! Running the git executable.

use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use super::Repo;
use crate::error::{Code, Error, IoContext, Result};
use crate::sys::{NULL_DEVICE, path_from_bytes};

/// git sets these for its hooks. A child that inherited them would use the wrong index or tree.
const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"];

/// One git command, not yet run.
pub(super) struct Git {
    pub command: Command,
    name: &'static str,
    /// Runs once git has ended, whatever its exit status.
    pub afterwards: Option<Box<dyn Fn() -> Result<()>>>,
}

impl Repo {
    /// Sets the folder and environment of a user's program, which may run git at `root`.
    pub fn prepare_command(&self, command: &mut Command, root: &Path) {
        run_in(command, root);
        if std::env::var_os("GIT_WORK_TREE").is_some() && Some(root) == self.root() {
            command.env("GIT_DIR", self.raw.path()).env("GIT_WORK_TREE", root);
        } else if !self.is_main_root(root) {
            // `GIT_DIR` would misdirect a test suite that makes repositories of its own.
            stop_search_at(command, root);
        }
    }

    /// Whether `root` has the repository itself as its `.git`.
    pub(super) fn is_main_root(&self, root: &Path) -> bool {
        root.join(".git") == self.common_dir()
    }

    pub(super) fn git(&self, name: &'static str) -> Git {
        self.git_in(self.command_dir(), name)
    }

    pub(super) fn git_in(&self, root: &Path, name: &'static str) -> Git {
        self.git_with(root, &[], name)
    }

    /// `options` are git's own, which come before the command's name.
    ///
    /// git never searches for its repository, because an agent, a check or a hook may have deleted
    /// or replaced `.git`.
    pub(super) fn git_with(&self, root: &Path, options: &[&str], name: &'static str) -> Git {
        let mut git = Git::new(options, name);
        self.prepare_command(&mut git.command, root);
        if self.is_main_root(root) {
            // git's hooks do not expect `GIT_DIR` here, as they do in a linked worktree.
            stop_search_at(&mut git.command, root);
            return git;
        }
        git.env("GIT_DIR", self.git_dir_of(root).unwrap_or(NULL_DEVICE.into()))
    }

    /// The version of the git executable, as it prints it.
    pub fn git_version(&self) -> Result<String> {
        Ok(self.git("version").line()?.trim_start_matches("git version ").to_owned())
    }
}

fn run_in(command: &mut Command, folder: &Path) {
    command.current_dir(folder);
    for variable in HOOK_VARIABLES {
        command.env_remove(variable);
    }
}

/// Keeps git from finding a repository above `root`.
fn stop_search_at(command: &mut Command, root: &Path) {
    const CEILINGS: &str = "GIT_CEILING_DIRECTORIES";
    let mut folders = OsString::from(root.parent().unwrap_or(root));
    folders.extend(std::env::var_os(CEILINGS).into_iter().flat_map(|more| [":".into(), more]));
    command.env(CEILINGS, folders);
}

/// The setting, for `-c`, under which git runs no hook.
pub(super) fn no_hooks() -> String {
    format!("core.hooksPath={NULL_DEVICE}")
}

impl Git {
    fn new(options: &[&str], name: &'static str) -> Self {
        let mut command = Command::new("git");
        command
            .args(options)
            .arg(name)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self { command, name, afterwards: None }
    }

    /// For a command that needs no work tree. Naming the folder satisfies `safe.bareRepository`.
    pub fn in_git_dir(git_dir: &Path, options: &[&str], name: &'static str) -> Self {
        let mut git = Self::new(options, name);
        run_in(&mut git.command, git_dir);
        git.env("GIT_DIR", git_dir)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    pub fn input(mut self, bytes: &[u8]) -> Result<Self> {
        self.command.stdin(input_file(bytes)?);
        Ok(self)
    }

    /// Passes `paths` as `-z --stdin`.
    pub fn input_paths<'a>(self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let list = paths.into_iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]);
        self.args(["-z", "--stdin"]).input(&list.collect::<Vec<_>>().concat())
    }

    pub fn spawn(&mut self) -> Result<Child> {
        self.command.spawn().map_err(|cause| {
            let (why, hint) = match self.command.get_current_dir().filter(|it| !it.exists()) {
                Some(gone) => (
                    format!("{} has been deleted", gone.display()),
                    "run the command again from one of `git worktree list`",
                ),
                None => (cause.to_string(), "put git 2.39 or newer on your PATH"),
            };
            Error::new(Code::Git, format!("cannot run git: {why}"), hint)
        })
    }

    /// Runs it, whatever its exit status.
    pub fn output(&mut self) -> Result<Output> {
        let output = self.spawn()?.wait_with_output().at("git")?;
        self.afterwards.iter().try_for_each(|step| step())?;
        Ok(output)
    }

    /// Runs it and returns its standard output.
    pub fn run(self) -> Result<Vec<u8>> {
        self.run_accepting(|code| code == Some(0))
    }

    /// As [`Self::run`], with `is_success` to judge the exit code. A signal leaves no code.
    pub fn run_accepting(mut self, is_success: fn(Option<i32>) -> bool) -> Result<Vec<u8>> {
        let output = self.output()?;
        if is_success(output.status.code()) {
            Ok(output.stdout)
        } else {
            Err(self.failure(&output))
        }
    }

    /// Runs a command that lists paths with `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.run()?).map(path_from_bytes).collect())
    }

    pub fn line(self) -> Result<String> {
        Ok(text(&self.run()?))
    }

    pub fn failure(&self, output: &Output) -> Error {
        let stderr = if output.stderr.trim_ascii().is_empty() {
            output.status.to_string()
        } else {
            text(&output.stderr)
        };
        Error::new(
            Code::Git,
            format!("git {} failed: {stderr}", self.name),
            "fix the error that git reports, then try again",
        )
    }
}

/// An unnamed temporary file with `bytes`. Unlike a pipe, it cannot block us if it is not read.
pub(crate) fn input_file(bytes: &[u8]) -> Result<std::fs::File> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        file.rewind().map(|()| file)
    };
    write().at(std::env::temp_dir())
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

/// The fields of `-z` output.
pub(super) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}
