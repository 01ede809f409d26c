//! Lifecycle hooks: finding them, trusting them, and running them with an event.

mod find;
mod install;
mod queue;
mod run;

use std::path::Path;

pub(crate) use find::Hook;
pub(crate) use install::{Bundle, InstallResult, Installed};
pub(crate) use run::{HookRun, RunResult};

use crate::git::Repo;
use crate::progress::Progress;
use crate::store::Store;

/// The hooks of one repository, seen from one worktree.
#[derive(Clone, Copy)]
pub(crate) struct Hooks<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub progress: &'a dyn Progress,
    /// The work tree whose `.stack/hooks` has the team's hooks.
    pub team_root: Option<&'a Path>,
}
