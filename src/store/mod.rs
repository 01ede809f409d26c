//! The SQLite file that holds plans, the undo history, and work in progress.

mod columns;
mod copy;
mod edits;
mod events;
mod failure;
mod journal;
mod locks;
mod open;
mod passes;
mod plans;
mod records;
mod rescue;
mod reviews;
mod rows;
#[cfg(test)]
mod tests;
mod trust;

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use columns::Columns;
pub(crate) use edits::{RowEdit, diff};
pub(crate) use events::{Event, EventId, Queued};
pub(crate) use journal::{Operation, OperationId, OperationState, Slot};
pub(crate) use open::Stamp;
pub(crate) use plans::PlanSummary;
pub(crate) use records::RecordKind;
use rusqlite::{Connection, Params, Transaction, TransactionBehavior};
use rusqlite_migration::M;
use serde::Serialize;

use crate::error::{Error, IoContext, Result};
use crate::model::Time;

/// Append only: `user_version` counts how many have run. Each needs a file in `tests/databases/`.
const MIGRATIONS: &[M] =
    &[M::up(include_str!("001_initial.sql")), M::up(include_str!("002_planless.sql"))];

const BACKUPS: &str = "backup";

/// The state of one repository. Until something is written it reads as empty and creates nothing.
#[derive(Default)]
pub(crate) struct Store {
    dir: PathBuf,
    migrations: &'static [M<'static>],
    file: OnceCell<Opened>,
    empty: OnceCell<Connection>,
}

struct Opened {
    db: Connection,
    /// Set if it could only be opened read-only.
    write_error: Option<Error>,
}

impl Store {
    pub fn new(git_common_dir: &Path) -> Self {
        Self { dir: git_common_dir.join("stack"), migrations: MIGRATIONS, ..Self::default() }
    }

    /// The folder that holds all of `stack`'s files.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn path(&self) -> PathBuf {
        self.dir.join("state.db")
    }

    /// The path of a file in the backup folder. Creates the folder.
    fn backup(&self, name: &str) -> Result<PathBuf> {
        let folder = self.dir.join(BACKUPS);
        fs::create_dir_all(&folder).at(&folder).map(|()| folder.join(name))
    }

    fn dated_backup(&self, name: &str, ending: &str) -> Result<PathBuf> {
        self.backup(&format!("{name}-{}.{ending}", Time::now().to_string().replace(':', "")))
    }

    pub fn exists(&self) -> bool {
        self.file.get().is_some() || self.path().exists()
    }

    fn db(&self) -> Result<&Connection> {
        if self.exists() {
            return Ok(&self.opened()?.db);
        }
        if let Some(db) = self.empty.get() {
            return Ok(db);
        }
        let mut db = Connection::open_in_memory()?;
        self.migrate(&mut db)?;
        Ok(self.empty.get_or_init(|| db))
    }

    fn opened(&self) -> Result<&Opened> {
        if let Some(opened) = self.file.get() {
            return Ok(opened);
        }
        let opened = self.open()?;
        Ok(self.file.get_or_init(|| opened))
    }

    /// The database, for writing.
    fn writable_db(&self) -> Result<&Connection> {
        let Opened { db, write_error } = self.opened()?;
        write_error.clone().map_or(Ok(db), Err)
    }

    /// Runs `work` as one SQLite transaction, creating the database if need be.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(self.writable_db()?, TransactionBehavior::Immediate)?;
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&mut Columns) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.db()?.prepare_cached(sql)?;
        let rows = statement.query_map(params, |row| read(&mut Columns::of(row)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.writable_db()?.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| failure::damaged(&cause))
}
