//! Changing the repository's git settings.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::Repo;
use crate::error::Result;
use crate::model::Branch;

impl Repo {
    pub fn set_config(&self, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        let _marker = self.mark_locks(&["config.lock"])?;
        self.git("config").args(["--local", "--", key]).arg(value).run().map(drop)
    }

    /// What `git push --set-upstream` does, which needs a branch's name where we push an id. Each
    /// branch comes with its name on `remote`.
    pub fn set_upstreams(&self, remote: &str, branches: &[[&Branch; 2]]) -> Result<()> {
        let (config, path) = (self.config()?, self.common_dir().join("config"));
        let rebases = matches!(config.get("branch.autoSetupRebase"), Some("always" | "remote"));
        let (mut new, mut changed) = (Vec::new(), Vec::new());
        for &[branch, there] in branches {
            let mut wanted = vec![("remote", remote.to_owned()), ("merge", there.full())];
            let now = |name: &str| config.get(&format!("branch.{branch}.{name}"));
            if wanted.iter().any(|(name, value)| now(name) != Some(value)) {
                wanted.extend(rebases.then(|| ("rebase", "true".into())));
                let is_new = wanted.iter().all(|(name, _)| now(name).is_none());
                if is_new { &mut new } else { &mut changed }.push((branch, wanted));
            }
        }
        if new.is_empty() && changed.is_empty() {
            return Ok(());
        }
        let _marker = self.mark_locks(&["config.lock"])?;
        if !new.is_empty() && append_sections(&path, &new).is_err() {
            changed.append(&mut new);
        }
        // Not libgit2, which would reset the permissions of a file that may hold a token.
        for (branch, wanted) in changed {
            for (name, value) in wanted {
                let git = self.git("config").args(["--local", "--replace-all", "--"]);
                git.args([format!("branch.{branch}.{name}"), value]).run()?;
            }
        }
        Ok(())
    }

    /// Drops a deleted branch's upstream, so that a later branch of its name does not inherit it.
    pub fn remove_branch_config(&self, branch: &Branch) -> Result<()> {
        let section = format!("branch.{branch}");
        let _marker = self.mark_locks(&["config.lock"])?;
        self.git("config").args(["--local", "--remove-section", &section]).output().map(drop)
    }
}

/// A branch, and the names and values of its settings.
type Section<'a> = (&'a Branch, Vec<(&'static str, String)>);

/// Adds them all in one write, under git's lock. A `git config` for each would take longer than the push.
fn append_sections(config: &Path, sections: &[Section]) -> io::Result<()> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let value = |text: &str| {
        if text.contains(['"', '\\', '#', ';', ' ']) { quoted(text) } else { text.into() }
    };
    let (config, folder) = (config.canonicalize()?, config.parent().unwrap_or(config));
    let mut lock =
        tempfile::Builder::new().prefix("config.lock").rand_bytes(0).tempfile_in(folder)?;
    let mut text = fs::read_to_string(&config)?;
    let headers = HashSet::<String>::from_iter(text.lines().map(|line| line.trim().into()));
    // A link has its lock elsewhere, and a last line with no end may be continued.
    if config != folder.canonicalize()?.join("config")
        || !text.ends_with('\n')
        || text.ends_with("\\\n")
    {
        return Err(io::ErrorKind::Unsupported.into());
    }
    for (branch, settings) in sections {
        let header = format!("[branch {}]", quoted(branch));
        if headers.contains(&header) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        text += &format!("{header}\n");
        text.extend(settings.iter().map(|(name, it)| format!("\t{name} = {}\n", value(it))));
    }
    lock.write_all(text.as_bytes())?;
    lock.as_file().set_permissions(config.metadata()?.permissions())?;
    lock.persist(config).map(drop).map_err(|failed| failed.error)
}
