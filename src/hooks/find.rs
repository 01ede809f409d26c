//! Which scripts there are for an event, and whether each may run.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};
use shell_words::quote;
use strum::IntoEnumIterator;

use super::Hooks;
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Command, Hint, hint};
use crate::model::{CommitId, EventKind, PreHook};
use crate::sys;

const TEAM_FOLDER: &str = ".stack/hooks";
const EVENT_PREFIXES: [&str; 5] = ["ticket", "phase", "plan", "pre-", "post-"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// In the git folder, which no clone or pull writes to.
    Local,
    /// In the work tree, where anyone who can commit can change it.
    Team,
}

/// Whether a script may run, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trust {
    Active,
    Untrusted,
    Changed,
    NotExecutable,
}

/// One script.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Hook {
    pub event: String,
    /// Its path in the hooks folder; a team's has `.stack/hooks/` before it.
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    pub origin: Origin,
    pub state: Trust,
}

impl Hook {
    /// Whether it is the built-in script that publishes the whole stack's reviews.
    pub fn publishes_reviews(&self) -> bool {
        self.path.ends_with("forge-publish")
    }

    /// What happens instead of running it, if it cannot run.
    pub fn effect(&self) -> &'static str {
        match self.state == Trust::Changed && PreHook::iter().any(|it| it.to_string() == self.event)
        {
            true => "blocks its command",
            false => "is skipped",
        }
    }

    /// Why it is skipped, and how to fix that.
    pub fn why_skipped(&self) -> Option<String> {
        let trust = Command::HooksTrust;
        let hint = match self.state {
            Trust::Active => return None,
            Trust::Untrusted => hint!("it is not trusted; read it, then run {}", trust),
            Trust::Changed => hint!(
                "it, or a file beside it, has changed since it was trusted; read them, then run {}",
                trust
            ),
            Trust::NotExecutable => {
                hint!("it is not executable; `chmod +x {}`", self.path.display().to_string())
            }
        };
        Some(hint.to_string())
    }
}

fn event_names() -> impl Iterator<Item = String> {
    PreHook::iter()
        .map(|pre_hook| pre_hook.to_string())
        .chain(EventKind::iter().map(|kind| kind.to_string()))
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// `<event>`, then the files in `<event>.d/` except hidden files and editor backups.
fn scripts(folder: &Path, event: &str) -> Vec<PathBuf> {
    let mut paths = vec![folder.join(event)];
    paths.extend(sorted_entries(&folder.join(format!("{event}.d"))));
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_file() && !name.starts_with('.') && !name.ends_with('~')
    });
    paths
}

/// Hashes the script and every non-hook file in the folder, since the script may use those.
fn digest(folder: &Path, script: &Path) -> Result<String> {
    let hooks: Vec<PathBuf> = event_names().flat_map(|event| scripts(folder, &event)).collect();
    let mut hasher = Sha256::new();
    let mut waiting = sorted_entries(folder);
    waiting.push(script.to_owned());
    let mut first = true;
    while let Some(path) = waiting.pop() {
        if path.is_dir() && !path.is_symlink() {
            waiting.extend(sorted_entries(&path));
        } else if std::mem::take(&mut first) || !hooks.contains(&path) {
            let content = match path.is_file() {
                true => fs::read(&path).at(&path)?,
                false => {
                    fs::read_link(&path).unwrap_or_default().into_os_string().into_encoded_bytes()
                }
            };
            hasher.update(Sha256::digest(
                path.strip_prefix(folder).unwrap_or(&path).as_os_str().as_encoded_bytes(),
            ));
            hasher.update(Sha256::digest(content));
        }
    }
    Ok(format!("{:x}", hasher.finalize()))
}

impl Hooks<'_> {
    pub fn local_folder(&self) -> PathBuf {
        self.store.dir().join("hooks")
    }

    fn team_folder(&self) -> Option<PathBuf> {
        self.team_root.map(|root| root.join(TEAM_FOLDER))
    }

    /// The scripts for an event in the order they run: the user's own, then the team's.
    pub fn of(&self, event: &str) -> Result<Vec<Hook>> {
        let mut hooks = Vec::new();
        for (origin, folder) in
            [(Origin::Local, Some(self.local_folder())), (Origin::Team, self.team_folder())]
        {
            let Some(folder) = folder.filter(|folder| folder.is_dir()) else { continue };
            for path in scripts(&folder, event) {
                let inside = path.strip_prefix(&folder).unwrap_or(&path).display();
                let name = match origin {
                    Origin::Local => inside.to_string(),
                    Origin::Team => format!("{TEAM_FOLDER}/{inside}"),
                };
                let state = match origin {
                    _ if !sys::is_executable(&path) => Trust::NotExecutable,
                    Origin::Local => Trust::Active,
                    Origin::Team => match self.store.trusted_hooks()?.get(&name) {
                        None => Trust::Untrusted,
                        Some(trusted) if *trusted == digest(&folder, &path)? => Trust::Active,
                        Some(_) => Trust::Changed,
                    },
                };
                hooks.push(Hook { event: event.to_owned(), name, path, origin, state });
            }
        }
        Ok(hooks)
    }

    /// Fails if a trusted script for `event` would now be skipped: it may be there to refuse.
    /// Returns those that only this checkout lacks. `base` is where the stack begins.
    pub fn require_unchanged(&self, event: PreHook, base: Option<CommitId>) -> Result<Vec<String>> {
        let (event, mut trusted) = (event.to_string(), self.store.trusted_hooks()?);
        let stop = |name: &str, what: &str, hint: Hint| {
            let message = format!("the trusted hook {name} {what}, so nothing was done");
            Err(Error::new(Code::HookVeto, message, hint))
        };
        for Hook { name, path, state, .. } in self.of(&event)? {
            match trusted.remove(&name).map(|_| state) {
                Some(Trust::Changed) => {
                    let hint = hint!("read {TEAM_FOLDER}, then run {}", Command::HooksTrust);
                    return stop(&name, "or a file beside it has changed", hint);
                }
                Some(Trust::NotExecutable) => {
                    let chmod = format!("run `chmod +x {}`", quote(&path.to_string_lossy()));
                    return stop(&name, "is no longer executable", chmod.into());
                }
                _ => {}
            }
        }
        let script = Path::new(TEAM_FOLDER).join(&event);
        let folder = Path::new(TEAM_FOLDER).join(format!("{event}.d"));
        let mut absent: Vec<_> = trusted.into_keys().collect();
        absent.retain(|name| Path::new(name) == script || Path::new(name).starts_with(&folder));
        for name in &absent {
            for commit in self.repo.head_commit(&self.repo.head()?)?.into_iter().chain(base) {
                if self.repo.tree_has(self.repo.tree_of(commit)?, Path::new(name))? {
                    let (source, path) = (commit.short(), format!(":/{name}"));
                    let restore = format!("git restore --source={source} {}", quote(&path));
                    let hint = hint!("run `{restore}`, or go without it: {}", Command::HooksTrust);
                    return stop(name, "has been deleted", hint);
                }
            }
        }
        Ok(absent)
    }

    pub fn all(&self) -> Result<Vec<Hook>> {
        Ok(event_names().map(|event| self.of(&event)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Executables that look like hooks, but whose names match no event.
    pub fn misnamed(&self) -> Vec<PathBuf> {
        let is_misnamed = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let event = match path.is_dir() {
                true => name.strip_suffix(".d"),
                false => sys::is_executable(path).then_some(&*name),
            };
            event.is_some_and(|event| {
                EVENT_PREFIXES.iter().any(|prefix| event.starts_with(prefix))
                    && event_names().all(|known| known != event)
            })
        };
        let folders = self.team_folder().into_iter().chain([self.local_folder()]);
        folders.flat_map(|folder| sorted_entries(&folder)).filter(is_misnamed).collect()
    }

    /// Trusts the team's hooks in their current state, and returns their names.
    pub fn trust(&self) -> Result<Vec<String>> {
        let folder = self.team_folder().unwrap_or_default();
        let team = self.all()?.into_iter().filter(|hook| hook.origin == Origin::Team);
        let digests = team
            .map(|hook| Ok((hook.name, digest(&folder, &hook.path)?)))
            .collect::<Result<Vec<_>>>()?;
        if !digests.is_empty() || !self.store.trusted_hooks()?.is_empty() {
            self.store.set_trusted_hooks(&digests)?;
        }
        Ok(digests.into_iter().map(|(name, _)| name).collect())
    }
}
