//! Installing the built-in scripts from `hooks/`, without overwriting anything.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, VariantNames};

use super::Hooks;
use crate::error::{IoContext, Result};
use crate::model::EventKind;
use crate::sys;

const FORGE: &str = include_str!("../../hooks/forge-publish");
const GH: &str = include_str!("../../hooks/gh-pull-request");
const GLAB: &str = include_str!("../../hooks/glab-merge-request");
const LOG: &str = include_str!("../../hooks/log-event");
const GIT: [(&str, &str); 2] = [
    ("prepare-commit-msg", include_str!("../../hooks/git/prepare-commit-msg")),
    ("post-commit", include_str!("../../hooks/git/post-commit")),
];

/// A set of scripts that can be installed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, EnumIter, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Bundle {
    Forge,
    Gh,
    Glab,
    Log,
    Git,
}

impl Bundle {
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Forge => "open and update reviews on GitHub, GitLab or Gitea at every submit",
            Self::Gh => "open a GitHub pull request when a ticket is completed",
            Self::Glab => "open a GitLab merge request when a ticket is completed",
            Self::Log => "append every event to stack/events.log in the git folder",
            Self::Git => "make `git commit` offer the phase's name, and report commits to adopt",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InstallResult {
    Installed,
    /// The same script was there.
    Unchanged,
    /// Something else is there, and was left alone.
    Occupied,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Installed {
    pub path: String,
    pub result: InstallResult,
    #[serde(skip)]
    pub script: &'static str,
}

impl Hooks<'_> {
    /// Where each of the bundle's scripts goes, and its text.
    fn scripts(&self, bundle: Bundle) -> Result<Vec<(PathBuf, &'static str)>> {
        use EventKind::{TicketCompleted, TicketPushed, TicketReadyForReview};
        let (events, name, script) = match bundle {
            Bundle::Forge => (vec![TicketPushed, TicketReadyForReview], "forge-publish", FORGE),
            Bundle::Gh => (vec![TicketCompleted], "gh-pull-request", GH),
            Bundle::Glab => (vec![TicketCompleted], "glab-merge-request", GLAB),
            // Numbered so that it runs before a script that may fail.
            Bundle::Log => (EventKind::iter().collect(), "00-log-event", LOG),
            Bundle::Git => {
                let folder = self.repo.hooks_dir()?;
                return Ok(GIT.map(|(name, script)| (folder.join(name), script)).into());
            }
        };
        let path = |event| self.local_folder().join(format!("{event}.d")).join(name);
        Ok(events.into_iter().map(|event| (path(event), script)).collect())
    }

    pub fn install(&self, bundle: Bundle) -> Result<Vec<Installed>> {
        let mut placed = Vec::new();
        for (path, script) in self.scripts(bundle)? {
            let result = if fs::read(&path).is_ok_and(|there| there == script.as_bytes()) {
                InstallResult::Unchanged
            } else if path.symlink_metadata().is_ok() {
                InstallResult::Occupied
            } else {
                path.parent().map_or(Ok(()), fs::create_dir_all).at(&path)?;
                sys::create_executable(&path, script).at(&path)?;
                InstallResult::Installed
            };
            placed.push(Installed { path: path.display().to_string(), result, script });
        }
        if bundle == Bundle::Git {
            // The name `stack` may be another program's, and the hooks folder may be shared.
            self.repo.set_config("stack.bin", std::env::current_exe().at("stack")?)?;
        }
        Ok(placed)
    }
}
