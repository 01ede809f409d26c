//! Whether git, trunk, the remote, hooks and the forge are ready for use.

use super::{Checkup, Health, Part, PartCheck};
use crate::engine::Workspace;
use crate::engine::trunk::Trunk;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::Branch;
use crate::model::text::count;
use crate::team::forge::connect_forge;

const OLDEST_GIT: (u32, u32) = (2, 39);

impl Checkup {
    /// Work goes on offline, so only the lack of a usable git is a problem.
    fn note(&mut self, name: Part, outcome: Result<String>) {
        let (ok, detail) = match outcome {
            Ok(detail) => (true, detail),
            Err(error) => {
                let state = if let Part::Git = name { Health::Broken } else { Health::Note };
                let detail =
                    error.message.lines().next().unwrap_or_default().trim_end_matches(':').into();
                self.add(state, &error.message, error.typed_hint());
                (false, detail)
            }
        };
        self.checks.push(PartCheck { name, ok, detail });
    }
}

/// Trust in hooks is stored, so they are only looked at if the database `is_sound`.
pub(super) fn check_set_up(ws: &Workspace, checkup: &mut Checkup, is_sound: bool) -> Result<()> {
    checkup.note(Part::Git, require_recent(ws.repo.git_version()?));
    let trunk = existing_trunk(&ws.repo);
    checkup.note(Part::Trunk, trunk.clone().map(|trunk| trunk.to_string()));
    checkup.note(Part::Remote, reach_remotes(ws, trunk.as_ref().ok()));
    if is_sound {
        check_hooks(ws, checkup)?;
    }
    checkup.note(Part::Forge, reach_forge(ws, trunk.ok()));
    Ok(())
}

fn existing_trunk(repo: &Repo) -> Result<Branch> {
    let trunk = repo.trunk()?;
    Trunk::read(repo, Some(&trunk))?.tip().map(|_| trunk.clone()).ok_or_else(|| {
        Error::new(
            Code::NoTrunk,
            format!("trunk is {trunk}, but there is no such branch, here or on a remote"),
            "fetch it, or correct it with `git config stack.trunk BRANCH`",
        )
    })
}

fn reach_remotes(ws: &Workspace, trunk: Option<&Branch>) -> Result<String> {
    let config = ws.repo.config()?;
    let (upstream, fork) = (config.remote()?, config.push_remote()?);
    let there = ws.repo.ask_remote(upstream, trunk.as_slice(), &*ws.progress)?;
    if let Some(trunk) = trunk.filter(|trunk| !there.contains_key(trunk)) {
        return Err(Error::new(
            Code::NoTrunk,
            format!("{upstream} has no branch {trunk}, which reviews will target"),
            format!(
                "`git push {}`, or name another with `git config stack.trunk BRANCH`",
                shell_words::join([upstream, trunk])
            ),
        ));
    }
    if fork == upstream {
        return Ok(format!("{upstream} answers"));
    }
    ws.repo.ask_remote(fork, trunk.as_slice(), &*ws.progress)?;
    Ok(format!("{upstream} and {fork} answer"))
}

fn check_hooks(ws: &Workspace, checkup: &mut Checkup) -> Result<()> {
    let (hooks, before) = (ws.hooks().all()?, checkup.findings.len());
    let mut running = 0;
    for hook in &hooks {
        match hook.why_skipped() {
            Some(why) => checkup.add(Health::Note, format!("hook {} is skipped", hook.name), why),
            None => running += 1,
        }
    }
    for path in ws.hooks().misnamed() {
        checkup.add(
            Health::Note,
            format!("{} is named after no event", path.display()),
            "rename it, or it never runs",
        );
    }
    let (ok, detail) = (checkup.findings.len() == before, count(running, "hook") + " will run");
    checkup.checks.push(PartCheck { name: Part::Hooks, ok, detail });
    Ok(())
}

/// Lists reviews, which takes a token that is good for this repository.
fn reach_forge(ws: &Workspace, trunk: Option<Branch>) -> Result<String> {
    let config = ws.repo.config()?;
    let is_wanted = config.get("stack.forge").or(config.get("stack.forgeUrl")).is_some()
        || ws
            .hooks()
            .all()
            .is_ok_and(|hooks| hooks.iter().any(|hook| hook.path.ends_with("forge-publish")));
    let forge = match connect_forge(ws) {
        Err(error) if matches!(error.code, Code::NoForge | Code::NoRemote) && !is_wanted => {
            return Ok(format!("none: {error}"));
        }
        other => other?,
    };
    forge.find_open(&trunk.map_or_else(|| "main".parse(), Ok)?)?;
    Ok(format!("{} at {} takes the token", forge.kind(), forge.repository()))
}

fn require_recent(version: String) -> Result<String> {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    match (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST_GIT {
        true => Err(Error::new(
            Code::Git,
            format!("git {version} is too old"),
            "install git 2.39 or newer",
        )),
        false => Ok(version),
    }
}
