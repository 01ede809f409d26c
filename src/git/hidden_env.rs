//! Keeps the variables that `stack.hideEnv` names from agents and checks.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use globset::Glob;
use shell_words::quote;

use super::Repo;
use super::config::invalid;
use crate::error::Result;

impl Repo {
    /// As [`Self::prepare_command`] for an agent or a check, without what `stack.hideEnv` names.
    pub fn prepare_untrusted_command(&self, command: &mut Command, root: &Path) -> Result<()> {
        self.hidden_variables()?.iter().for_each(|name| _ = command.env_remove(name));
        self.prepare_command(command, root);
        Ok(())
    }

    pub fn hidden_variables(&self) -> Result<Vec<OsString>> {
        const KEY: &str = "stack.hideEnv";
        let mut names = Vec::from_iter(self.also_hidden.get().iter().map(OsString::from));
        for pattern in self.config()?.all(KEY) {
            let glob = Glob::new(&pattern).map_err(|_| {
                let unset = format!("git config --unset --fixed-value {KEY} {}", quote(&pattern));
                invalid(KEY, &pattern, "a glob").with_hint(format!("remove it with `{unset}`"))
            });
            let glob = glob?.compile_matcher();
            names.extend(std::env::vars_os().map(|(name, _)| name).filter(|it| glob.is_match(it)));
        }
        Ok(names)
    }
}
