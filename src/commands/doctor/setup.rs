//! Whether git, trunk, the remote, hooks and the forge are ready for use.

use super::{Diagnosis, Health, Part, PartCheck};
use crate::engine::Workspace;
use crate::engine::trunk::Trunk;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::Branch;
use crate::model::text::count;
use crate::team::forge::connect_forge;

const OLDEST_GIT: (u32, u32) = (2, 39);

/// The database says which hooks are trusted, so they are checked only if it can be read.
pub(super) fn check_setup(ws: &Workspace, found: &mut Diagnosis, has_database: bool) -> Result<()> {
    record(found, Part::Git, require_recent_git(ws.repo.git_version()?));
    let trunk = existing_trunk(&ws.repo);
    record(found, Part::Trunk, trunk.clone().map(|trunk| trunk.to_string()));
    record(found, Part::Remote, reach_remotes(ws, trunk.as_ref().ok()));
    if has_database {
        check_hooks(ws, found)?;
    }
    if let Err(error) = ws.repo.hidden_variables() {
        found.add_error(Health::Note, &error);
    }
    record(found, Part::Forge, reach_forge(ws, trunk.ok()));
    Ok(())
}

/// `stack` works offline, so only an unusable git is a problem. Other failures are notes.
fn record(found: &mut Diagnosis, name: Part, outcome: Result<String>) {
    let ok = outcome.is_ok();
    let detail = outcome.unwrap_or_else(|error| {
        let state = if let Part::Git = name { Health::Broken } else { Health::Note };
        found.add_error(state, &error);
        error.message.lines().next().unwrap_or_default().trim_end_matches(':').into()
    });
    found.checks.push(PartCheck { name, ok, detail });
}

fn require_recent_git(version: String) -> Result<String> {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= OLDEST_GIT {
        return Ok(version);
    }
    Err(Error::new(Code::Git, format!("git {version} is too old"), "install git 2.39 or newer"))
}

fn existing_trunk(repo: &Repo) -> Result<Branch> {
    let trunk = repo.trunk()?;
    if Trunk::read(repo, Some(&trunk))?.tip().is_some() {
        return Ok(trunk);
    }
    let message = format!("trunk is {trunk}, but there is no such branch, here or on a remote");
    let hint = "fetch it, or correct it with `git config stack.trunk BRANCH`";
    Err(Error::new(Code::NoTrunk, message, hint))
}

fn reach_remotes(ws: &Workspace, trunk: Option<&Branch>) -> Result<String> {
    let config = ws.repo.config()?;
    let (upstream, fork) = (config.remote()?, config.push_remote()?);
    let tips = ws.repo.ls_remote(upstream, trunk.as_slice(), &*ws.progress)?;
    if let Some(trunk) = trunk.filter(|trunk| !tips.contains_key(trunk)) {
        let message = format!("{upstream} has no branch {trunk}, which reviews will target");
        let push = shell_words::join(["git", "push", upstream, trunk]);
        let hint = format!("`{push}`, or name another with `git config stack.trunk BRANCH`");
        return Err(Error::new(Code::NoTrunk, message, hint));
    }
    if fork == upstream {
        return Ok(format!("{upstream} is reachable"));
    }
    ws.repo.ls_remote(fork, trunk.as_slice(), &*ws.progress)?;
    Ok(format!("{upstream} and {fork} answer"))
}

fn check_hooks(ws: &Workspace, found: &mut Diagnosis) -> Result<()> {
    let (hooks, before) = (ws.hooks().all()?, found.findings.len());
    let mut running = 0;
    for hook in &hooks {
        match hook.why_skipped() {
            Some(why) => {
                found.add(Health::Note, format!("hook {} {}", hook.name, hook.effect()), why)
            }
            None => running += 1,
        }
    }
    for path in ws.hooks().misnamed() {
        let message = format!("{} is not named after an event", path.display());
        found.add(Health::Note, message, "rename it, or it never runs");
    }
    let (ok, detail) = (found.findings.len() == before, count(running, "hook") + " will run");
    found.checks.push(PartCheck { name: Part::Hooks, ok, detail });
    Ok(())
}

/// Lists reviews, which needs a valid token for this repository.
fn reach_forge(ws: &Workspace, trunk: Option<Branch>) -> Result<String> {
    let config = ws.repo.config()?;
    let hooks = ws.hooks().all().unwrap_or_default();
    let is_wanted = config.get("stack.forge").or(config.get("stack.forgeUrl")).is_some()
        || hooks.iter().any(|hook| hook.path.ends_with("forge-publish"));
    let forge = match connect_forge(ws) {
        Err(error) if matches!(error.code, Code::NoForge | Code::NoRemote) && !is_wanted => {
            return Ok(format!("none: {error}"));
        }
        other => other?,
    };
    forge.find_open(&trunk.map_or_else(|| "main".parse(), Ok)?)?;
    Ok(format!("{} at {} accepts the token", forge.kind(), forge.repository()))
}
