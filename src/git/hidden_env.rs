//! Keeps the variables that `stack.hideEnv` names from agents and checks.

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
        const KEY: &str = "stack.hideEnv";
        for pattern in self.config()?.all(KEY) {
            let glob = Glob::new(&pattern).map_err(|_| {
                let unset = format!("git config --unset --fixed-value {KEY} {}", quote(&pattern));
                invalid(KEY, &pattern, "a glob").with_hint(format!("remove it with `{unset}`"))
            });
            let glob = glob?.compile_matcher();
            for (name, _) in std::env::vars_os().filter(|(name, _)| glob.is_match(name)) {
                command.env_remove(name);
            }
        }
        self.prepare_command(command, root);
        Ok(())
    }
}
