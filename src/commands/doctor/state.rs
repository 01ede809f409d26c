//! What crashes and damage leave: the database, git's locks, the journal and the events.

use super::{Checkup, Health};
use crate::commands::hooks::failed_events;
use crate::engine::Workspace;
use crate::engine::rewrite::abort_pause;
use crate::error::Result;
use crate::git::Repo;
use crate::hint::Command;
use crate::model::text::{count, list};
use crate::txn::{Txn, rescue_pins, set_pin, stray_pins};

/// Says whether the database can be used now. Nothing may have opened it before.
pub(super) fn check_database(ws: &Workspace, checkup: &mut Checkup) -> Result<bool> {
    let trouble = || -> Result<Option<String>> {
        Ok(match ws.store.damage()? {
            Some(damage) => Some(damage.message),
            None => {
                let lost = ws.store.has_lost_its_plans()?;
                lost.then(|| "the plan database has been deleted or emptied".into())
            }
        })
    };
    if trouble()?.is_none() {
        return Ok(true);
    }
    // What looked lost may have been a first change in the making.
    let _txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    let Some(message) = trouble()? else { return Ok(true) };
    if !checkup.fixing {
        checkup.add(Health::Fixable, message, "rebuild the plans from their copy");
        return Ok(false);
    }
    let rebuilt = ws.store.rebuild()?;
    let mut remedy = format!("rebuilt {} from the copy", count(rebuilt.plans, "plan"));
    if let Some(path) = rebuilt.set_aside {
        remedy += &format!("; the damaged file is now {}", path.display());
    }
    if !rebuilt.lost.is_empty() {
        remedy += &format!("\n    not restored: {}", rebuilt.lost.join("; "));
        if let Some(name) = rescue_pins(&ws.repo)? {
            remedy += &format!("\n    the commits that were kept for undo are under {name}");
        }
    }
    checkup.add(Health::Fixable, message, remedy);
    Ok(true)
}

/// Says whether the repository's lock can be taken, which the other checks need.
pub(super) fn check_writable(ws: &Workspace, checkup: &mut Checkup) -> bool {
    let refusal = ws.store.lock_file("lock").err();
    refusal.map(|error| checkup.add(Health::Broken, &error.message, error.typed_hint())).is_none()
}

pub(super) fn check_locks(repo: &Repo, checkup: &mut Checkup) -> Result<()> {
    if repo.needs_repair() {
        let done = if checkup.fixing { repo.repair(true)? } else { Vec::new() };
        let remedy = match done.is_empty() {
            true => "remove its lock files, and undo any half-written checkout".into(),
            false => done.join("\n    "),
        };
        checkup.add(Health::Fixable, "a command was killed while git was at work", remedy);
        if !checkup.fixing {
            return Ok(());
        }
    }
    let locks = repo.foreign_locks();
    if !locks.is_empty() {
        checkup.add(
            Health::Note,
            format!("git is locked by {}", list(locks.iter().map(|lock| lock.display()))),
            "nothing shows that stack made them; if no git is running here, delete them",
        );
    }
    Ok(())
}

pub(super) fn check_events(ws: &Workspace, checkup: &mut Checkup) -> Result<()> {
    for failed in failed_events(ws)? {
        checkup.add(
            Health::Note,
            format!(
                "{}{} was not delivered: {}",
                failed.event,
                failed.ticket.map(|ticket| format!(" for {ticket}")).unwrap_or_default(),
                failed.reason
            ),
            Command::HooksRetry,
        );
    }
    Ok(())
}

pub(super) fn check_journal(ws: &Workspace, checkup: &mut Checkup) -> Result<()> {
    let txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    if let Some(summary) = Txn::unfinished(&ws.store)? {
        let done = if checkup.fixing { txn.recover(true)? } else { None };
        let remedy = done
            .map_or("finish it, keeping whatever has changed since".into(), |recovery| {
                recovery.to_string()
            });
        checkup.add(Health::Fixable, format!("a command was interrupted: {summary}"), remedy);
    }
    match ws.paused()? {
        Some(paused) if paused.root.exists() => {
            checkup.add(Health::Note, paused.error().message, paused.error().typed_hint())
        }
        Some(paused) => {
            checkup.add(Health::Fixable, format!("{}, which is gone", paused.error()), "abort it");
            if checkup.fixing {
                abort_pause(ws, &txn, &paused)?;
            }
        }
        None => {}
    }
    let strays = if Txn::unfinished(&ws.store)?.is_none() {
        stray_pins(&ws.repo, &ws.store)?
    } else {
        Vec::new()
    };
    if !strays.is_empty() {
        checkup.add(
            Health::Fixable,
            format!("{} under refs/stack/keep belong to no operation", count(strays.len(), "ref")),
            "delete them",
        );
        strays
            .iter()
            .filter(|_| checkup.fixing)
            .try_for_each(|name| set_pin(&ws.repo, name, None))?;
    }
    Ok(())
}
