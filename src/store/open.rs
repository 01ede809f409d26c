//! Opening the database: migrating an older format, and refusing a newer one.

use std::fs;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::Migrations;

use super::failure::{damaged, is_damage};
use super::{BACKUPS, Opened, RecordKind, Store};
use crate::error::{Code, Error, IoContext, Result};
use crate::fault;

/// Changes whenever the database does, unless that is twice in one tick of the clock.
#[derive(PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Stamp {
    pub modified: SystemTime,
    size: u64,
}

impl Store {
    /// `None` while changes are only in the WAL. It does not open the database.
    pub fn stamp(&self) -> Option<Stamp> {
        let file = self.is_log_empty().then(|| self.path().metadata().ok())??;
        Some(Stamp { modified: file.modified().ok()?, size: file.len() })
    }

    pub(super) fn open(&self) -> Result<Opened> {
        match self.open_for_writing() {
            Ok(db) => Ok(Opened { db, write_error: None }),
            Err(error) if error.code == Code::NewerDatabase || is_damage(&error) => Err(error),
            Err(error) => match self.open_for_reading() {
                Some(db) => Ok(Opened { db, write_error: Some(error) }),
                None => Err(error),
            },
        }
    }

    fn open_for_writing(&self) -> Result<Connection> {
        fs::create_dir_all(&self.dir).at(&self.dir)?;
        let mut db = Connection::open(self.path())?;
        db.busy_timeout(Duration::from_secs(60))?;
        if self.format_of(&db)? < self.migrations.len() {
            let _lock = self.lock("migrate.lock")?;
            // Another process may have migrated it while we waited.
            match self.format_of(&db)? {
                0 => db.pragma_update(None, "journal_mode", "WAL")?,
                old if old < self.migrations.len() => self.back_up(&db, old)?,
                _ => {}
            }
            fault::point("migrating");
            self.migrate(&mut db)?;
        }
        // NORMAL survives a crash of the process. A power cut may lose the last change, as with git's refs.
        db.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000",
        )?;
        Ok(db)
    }

    /// SQLite creates files beside the database even to read, which fails on a full or read-only
    /// disk. If the WAL is empty, the database file alone is complete.
    fn open_for_reading(&self) -> Option<Connection> {
        if !self.is_log_empty() {
            return None;
        }
        let uri = format!("{}?immutable=1", url::Url::from_file_path(self.path()).ok()?);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let db = Connection::open_with_flags(uri, flags).ok()?;
        (self.format_of(&db) == Ok(self.migrations.len())).then_some(db)
    }

    fn is_log_empty(&self) -> bool {
        !self.dir.join("state.db-wal").metadata().is_ok_and(|log| log.len() > 0)
    }

    /// Skips an fsync where that is safe. SQLite syncs the WAL header so that a power cut cannot
    /// bring back old entries of a reused WAL. An empty WAL has no old entries, and a small write
    /// triggers no checkpoint.
    pub(super) fn without_fsync<T>(
        &self,
        size: usize,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let db = self.writable_db()?;
        if size > 1 << 20 || !db.is_autocommit() || !self.is_log_empty() {
            return write();
        }
        db.execute_batch("PRAGMA synchronous = OFF")?;
        let written = write();
        db.execute_batch("PRAGMA synchronous = NORMAL")?;
        written
    }

    /// Refuses a format that is newer than ours.
    pub(super) fn format_of(&self, db: &Connection) -> Result<usize> {
        let format = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
        let ours = self.migrations.len();
        if format as usize <= ours {
            return Ok(format as usize);
        }
        let backup = self.dir.join(BACKUPS).join(backup_name(ours));
        let downgrade = match backup.exists() {
            true => format!(
                ". To go back to the plans as they were before the upgrade, move it away and copy {} to its place",
                backup.display()
            ),
            false => String::new(),
        };
        Err(Error::new(
            Code::NewerDatabase,
            format!("{} was written by a newer stack (format {format})", self.path().display()),
            format!("upgrade stack; the file was not changed{downgrade}"),
        ))
    }

    /// The migration runs only if this succeeds.
    fn back_up(&self, db: &Connection, format: usize) -> Result<()> {
        let (backup, partial) = (self.backup(&backup_name(format))?, self.backup("partial.db")?);
        let _ = fs::remove_file(&partial);
        db.execute("VACUUM INTO CAST(? AS TEXT)", [partial.as_os_str().as_encoded_bytes()])?;
        // `VACUUM INTO` does not keep WAL mode, and a restored backup needs it.
        Connection::open(&partial)?.pragma_update(None, "journal_mode", "WAL")?;
        fs::File::open(&partial).and_then(|file| file.sync_all()).at(&partial)?;
        fs::rename(&partial, &backup).at(&backup)?;
        // The copy of the plans is in the old format, so make the next change start a new one.
        db.execute("DELETE FROM records WHERE shelf = ?", [RecordKind::Copy.to_string()])?;
        Ok(())
    }

    pub(super) fn migrate(&self, db: &mut Connection) -> Result<()> {
        Migrations::from_slice(self.migrations).to_latest(db).map_err(|cause| match cause {
            rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
            other => damaged(&other),
        })
    }
}

fn backup_name(format: usize) -> String {
    format!("format-{format}.db")
}
