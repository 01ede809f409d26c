//! The SQLite file that holds plans, the undo history, and work under way.

mod copy;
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

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub(crate) use events::{Event, EventId, Queued};
pub(crate) use journal::{Operation, OperationId, OperationState, Slot};
pub(crate) use plans::PlanSummary;
pub(crate) use records::Shelf;
pub(crate) use rows::{RowEdit, diff};
use rusqlite::types::Type;
use rusqlite::{Connection, Row, Transaction, TransactionBehavior};
use rusqlite_migration::M;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};

/// Append only: `user_version` counts how many have run. Each needs a file in `tests/databases/`.
const MIGRATIONS: &[M] = &[M::up(include_str!("001_initial.sql"))];

const BACKUPS: &str = "backup";

/// The state of one repository. Until something is written it reads as empty and creates nothing.
pub(crate) struct Store {
    dir: PathBuf,
    migrations: &'static [M<'static>],
    file: OnceCell<Opened>,
    blank: OnceCell<Connection>,
}

struct Opened {
    db: Connection,
    /// Why it can only be read.
    unwritable: Option<Error>,
}

impl Store {
    pub fn new(git_common_dir: &Path) -> Self {
        Self {
            dir: git_common_dir.join("stack"),
            migrations: MIGRATIONS,
            file: OnceCell::new(),
            blank: OnceCell::new(),
        }
    }

    /// The folder that holds all of `stack`'s files.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn path(&self) -> PathBuf {
        self.dir.join("state.db")
    }

    /// A file in the folder of backups, which this makes.
    fn backup(&self, name: &str) -> Result<PathBuf> {
        let folder = self.dir.join(BACKUPS);
        fs::create_dir_all(&folder).at(&folder).map(|()| folder.join(name))
    }

    pub fn exists(&self) -> bool {
        self.file.get().is_some() || self.path().exists()
    }

    fn db(&self) -> Result<&Connection> {
        if self.exists() {
            return Ok(&self.opened()?.db);
        }
        if let Some(db) = self.blank.get() {
            return Ok(db);
        }
        let mut db = Connection::open_in_memory()?;
        self.migrate(&mut db)?;
        Ok(self.blank.get_or_init(|| db))
    }

    fn opened(&self) -> Result<&Opened> {
        if let Some(opened) = self.file.get() {
            return Ok(opened);
        }
        let opened = self.open()?;
        Ok(self.file.get_or_init(|| opened))
    }

    /// The database, for writing.
    fn created(&self) -> Result<&Connection> {
        let Opened { db, unwritable } = self.opened()?;
        unwritable.clone().map_or(Ok(db), Err)
    }

    /// Runs `work` as one SQLite transaction, creating the database if need be.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(self.created()?, TransactionBehavior::Immediate)?;
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db()?.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.created()?.prepare_cached(sql)?.execute(params)?)
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| failure::damaged(&cause))
}

/// Typed columns, read in the order that the query names them.
struct Columns<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    fn of(row: &'a Row<'a>) -> Self {
        Self { row, next: 0 }
    }

    fn plain<T: rusqlite::types::FromSql>(&mut self) -> rusqlite::Result<T> {
        self.next += 1;
        self.row.get(self.next - 1)
    }

    fn convert<T, E>(
        &mut self,
        convert: impl FnOnce(&str) -> Result<T, E>,
    ) -> rusqlite::Result<Option<T>>
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        let index = self.next;
        self.next += 1;
        let text = self.row.get_ref(index)?.as_str_or_null()?;
        text.map(convert).transpose().map_err(|cause| {
            rusqlite::Error::FromSqlConversionFailure(index, Type::Text, cause.into())
        })
    }

    fn present<T>(&self, value: Option<T>) -> rusqlite::Result<T> {
        value.ok_or_else(|| {
            rusqlite::Error::InvalidColumnType(self.next - 1, String::new(), Type::Null)
        })
    }

    fn optional<T: FromStr<Err: std::error::Error + Send + Sync + 'static>>(
        &mut self,
    ) -> rusqlite::Result<Option<T>> {
        self.convert(str::parse)
    }

    fn parsed<T: FromStr<Err: std::error::Error + Send + Sync + 'static>>(
        &mut self,
    ) -> rusqlite::Result<T> {
        self.optional().and_then(|value| self.present(value))
    }

    fn optional_json<T: DeserializeOwned>(&mut self) -> rusqlite::Result<Option<T>> {
        self.convert(|text| serde_json::from_str(text))
    }

    fn json<T: DeserializeOwned>(&mut self) -> rusqlite::Result<T> {
        self.optional_json().and_then(|value| self.present(value))
    }
}
