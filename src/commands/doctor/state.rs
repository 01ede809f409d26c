//! Finds what a crash or damage left in the database, git's locks, the journal and the events.

use super::{Diagnosis, Health};
use crate::commands::hooks::{FailedEvent, failed_events};
use crate::engine::Workspace;
use crate::engine::rewrite::abort_pause;
use crate::error::Result;
use crate::git::Repo;
use crate::hint::Command;
use crate::model::text::{count, list};
use crate::txn::{Txn, orphaned_pins, rescue_pins, set_pin};

/// Says whether the database can be used now. Nothing may have opened it before.
pub(super) fn check_database(ws: &Workspace, found: &mut Diagnosis) -> Result<bool> {
    let find_problem = || -> Result<Option<String>> {
        Ok(match ws.store.damage()? {
            Some(damage) => Some(damage.message),
            None if ws.store.has_lost_its_plans()? => {
                Some("the plan database has been deleted or emptied".into())
            }
            None => None,
        })
    };
    if find_problem()?.is_none() {
        return Ok(true);
    }
    // Another process may have been writing its first change, so check again under the lock.
    let _txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    let Some(message) = find_problem()? else { return Ok(true) };
    if !found.fixing {
        found.add(Health::Fixable, message, "rebuild the plans from their copy");
        return Ok(false);
    }
    let rebuilt = ws.store.rebuild()?;
    let mut remedy = format!("rebuilt {} from the copy", count(rebuilt.plans, "plan"));
    if let Some(path) = rebuilt.moved_to {
        remedy += &format!("; the damaged file is now {}", path.display());
    }
    if !rebuilt.lost.is_empty() {
        remedy += &format!("\n    not restored: {}", rebuilt.lost.join("; "));
        if let Some(name) = rescue_pins(&ws.repo)? {
            remedy += &format!("\n    the commits that were kept for undo are under {name}");
        }
    }
    found.add(Health::Fixable, message, remedy);
    Ok(true)
}

pub(super) fn check_locks(repo: &Repo, found: &mut Diagnosis) -> Result<()> {
    if repo.needs_repair() {
        let done = if found.fixing { repo.repair(true)? } else { Vec::new() };
        let remedy = match done.is_empty() {
            true => "remove its lock files, and undo any half-written checkout".into(),
            false => done.join("\n    "),
        };
        found.add(Health::Fixable, "a command was killed while git was running", remedy);
        if !found.fixing {
            return Ok(());
        }
    }
    let locks = repo.foreign_locks();
    if !locks.is_empty() {
        let message = format!("git is locked by {}", list(locks.iter().map(|lock| lock.display())));
        let remedy = "nothing shows that stack made them; if no git is running here, delete them";
        found.add(Health::Note, message, remedy);
    }
    Ok(())
}

pub(super) fn check_journal(ws: &Workspace, found: &mut Diagnosis) -> Result<()> {
    let txn = Txn::lock(&ws.repo, &ws.store, &*ws.progress)?;
    if let Some(summary) = Txn::unfinished(&ws.store)? {
        let done = if found.fixing { txn.recover(true)? } else { None };
        let planned = "finish it, keeping whatever has changed since";
        let remedy = done.map_or(planned.into(), |recovery| recovery.to_string());
        found.add(Health::Fixable, format!("a command was interrupted: {summary}"), remedy);
    }
    match ws.paused()? {
        Some(paused) if paused.root.exists() => found.add_error(Health::Note, &paused.error()),
        Some(paused) => {
            found.add(Health::Fixable, format!("{}, which is gone", paused.error()), "abort it");
            if found.fixing {
                abort_pause(ws, &txn, &paused)?;
            }
        }
        None => {}
    }
    if Txn::unfinished(&ws.store)?.is_some() {
        return Ok(());
    }
    let pins = orphaned_pins(&ws.repo, &ws.store)?;
    if !pins.is_empty() {
        let refs = count(pins.len(), "ref");
        let message = format!("{refs} under refs/stack/keep belong to no operation");
        found.add(Health::Fixable, message, "delete them");
    }
    pins.iter().filter(|_| found.fixing).try_for_each(|name| set_pin(&ws.repo, name, None))
}

pub(super) fn check_events(ws: &Workspace, found: &mut Diagnosis) -> Result<()> {
    for FailedEvent { event, ticket, reason, .. } in failed_events(ws)? {
        let ticket = ticket.map(|ticket| format!(" for {ticket}")).unwrap_or_default();
        let message = format!("{event}{ticket} was not delivered: {reason}");
        found.add(Health::Note, message, Command::HooksRetry);
    }
    Ok(())
}
