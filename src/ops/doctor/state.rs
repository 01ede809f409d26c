//! What crashes and damage leave: the database, git's locks, the journal and the events.

use super::{Checkup, Health};
use crate::error::Result;
use crate::model::text::{count, list};
use crate::ops::Workspace;
use crate::txn::{Txn, rescue_pins, set_pin, stray_pins};

impl Workspace {
    /// Says whether the database can be used now. Nothing may have opened it before.
    pub(super) fn check_database(&self, checkup: &mut Checkup) -> Result<bool> {
        let trouble = || -> Result<Option<String>> {
            Ok(match self.store.damage()? {
                Some(damage) => Some(damage.message),
                None => {
                    let lost = self.store.has_lost_its_plans()?;
                    lost.then(|| "the plan database has been deleted or emptied".into())
                }
            })
        };
        if trouble()?.is_none() {
            return Ok(true);
        }
        // What looked lost may have been a first change in the making.
        let _txn = Txn::lock(&self.repo, &self.store, &*self.progress)?;
        let Some(message) = trouble()? else { return Ok(true) };
        if !checkup.fixing {
            checkup.add(Health::Fixable, message, "rebuild the plans from their copy");
            return Ok(false);
        }
        let rebuilt = self.store.rebuild()?;
        let mut remedy = format!("rebuilt {} from the copy", count(rebuilt.plans, "plan"));
        if let Some(path) = rebuilt.set_aside {
            remedy += &format!("; the damaged file is now {}", path.display());
        }
        if !rebuilt.lost.is_empty() {
            remedy += &format!("\n    not restored: {}", rebuilt.lost.join("; "));
            if let Some(name) = rescue_pins(&self.repo)? {
                remedy += &format!("\n    the commits that were kept for undo are under {name}");
            }
        }
        checkup.add(Health::Fixable, message, remedy);
        Ok(true)
    }

    /// Says whether the repository's lock can be taken, which the other checks need.
    pub(super) fn check_writable(&self, checkup: &mut Checkup) -> bool {
        let refusal = self.store.lock_file("lock").err();
        refusal.map(|error| checkup.add(Health::Broken, error.message, error.hint)).is_none()
    }

    pub(super) fn check_locks(&self, checkup: &mut Checkup) -> Result<()> {
        if self.repo.needs_repair() {
            let done = if checkup.fixing { self.repo.repair(true)? } else { Vec::new() };
            let remedy = match done.is_empty() {
                true => "remove its lock files, and undo any half-written checkout".into(),
                false => done.join("\n    "),
            };
            checkup.add(Health::Fixable, "a command was killed while git was at work", remedy);
            if !checkup.fixing {
                return Ok(());
            }
        }
        let locks = self.repo.foreign_locks();
        if !locks.is_empty() {
            checkup.add(
                Health::Note,
                format!("git is locked by {}", list(locks.iter().map(|lock| lock.display()))),
                "nothing shows that stack made them; if no git is running here, delete them",
            );
        }
        Ok(())
    }

    pub(super) fn check_events(&self, checkup: &mut Checkup) -> Result<()> {
        for failed in self.failed_events()? {
            checkup.add(
                Health::Note,
                format!(
                    "{}{} was not delivered: {}",
                    failed.event,
                    failed.ticket.map(|ticket| format!(" for {ticket}")).unwrap_or_default(),
                    failed.reason
                ),
                "`stack hooks retry`",
            );
        }
        Ok(())
    }

    pub(super) fn check_journal(&self, checkup: &mut Checkup) -> Result<()> {
        let txn = Txn::lock(&self.repo, &self.store, &*self.progress)?;
        if let Some(summary) = Txn::unfinished(&self.store)? {
            let done = if checkup.fixing { txn.recover(true)? } else { None };
            let remedy = done
                .map_or("finish it, keeping whatever has changed since".into(), |recovery| {
                    recovery.to_string()
                });
            checkup.add(Health::Fixable, format!("a command was interrupted: {summary}"), remedy);
        }
        match self.paused()? {
            Some(paused) if paused.root.exists() => {
                checkup.add(Health::Note, paused.in_the_way().message, paused.in_the_way().hint)
            }
            Some(paused) => {
                checkup.add(
                    Health::Fixable,
                    format!("{}, which is gone", paused.in_the_way()),
                    "abort it",
                );
                if checkup.fixing {
                    self.give_up(&txn, &paused)?;
                }
            }
            None => {}
        }
        let strays = if Txn::unfinished(&self.store)?.is_none() {
            stray_pins(&self.repo, &self.store)?
        } else {
            Vec::new()
        };
        if !strays.is_empty() {
            checkup.add(
                Health::Fixable,
                format!(
                    "{} under refs/stack/keep belong to no operation",
                    count(strays.len(), "ref")
                ),
                "delete them",
            );
            strays
                .iter()
                .filter(|_| checkup.fixing)
                .try_for_each(|name| set_pin(&self.repo, name, None))?;
        }
        Ok(())
    }
}
