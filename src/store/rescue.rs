//! Detecting a damaged database and rebuilding it. The damaged file is kept.

use std::fs;
use std::path::{Path, PathBuf};

use super::failure::{damaged, is_damage};
use super::{RecordKind, Store};
use crate::error::{Error, IoContext, Result};
use crate::fault;

/// The tables that the copy of the plans lacks: name, condition for a valid row, and description.
const SALVAGED_TABLES: [(&str, &str, &str); 7] = [
    ("operations", "json_valid(change)", "the undo history"),
    ("journal", "json_valid(entry)", "any command in progress"),
    ("events", "json_valid(event) AND json_valid(delivered)", "undelivered events"),
    ("trusted_hooks", "true", "trust in the team's hooks"),
    ("reviews", "json_valid(review)", "the cached state of reviews"),
    ("records", "json_valid(record)", "the records of drafts, epics and runs"),
    ("passes", "true", "passed checks"),
];

/// What a rebuild did.
pub(crate) struct Rebuilt {
    pub plans: usize,
    /// Where the damaged file is now.
    pub moved_to: Option<PathBuf>,
    pub lost: Vec<&'static str>,
}

impl Store {
    /// What is wrong with the file, if anything. It uses its own connection, because a rebuild
    /// needs this store unopened.
    pub fn damage(&self) -> Result<Option<Error>> {
        let probe = Self { dir: self.dir.clone(), migrations: self.migrations, ..Self::default() };
        let check = || {
            let report = probe.query("PRAGMA integrity_check(1)", [], |c| c.plain::<String>())?;
            if let Some(fault) = report.iter().find(|line| *line != "ok") {
                return Err(damaged(fault));
            }
            probe.all_rows()?;
            probe.events()?;
            for (table, valid, _) in SALVAGED_TABLES {
                let sql = format!("SELECT 1 FROM {table} WHERE NOT ({valid}) LIMIT 1");
                if !probe.query(&sql, [], |_| Ok(()))?.is_empty() {
                    return Err(damaged(&format!("a row of `{table}` cannot be read")));
                }
            }
            Ok(())
        };
        match check() {
            Err(error) if is_damage(&error) => Ok(Some(error)),
            other => other.map(|()| None),
        }
    }

    /// Restores the plans from their copy, and the other tables from the old file if readable.
    pub fn rebuild(&self) -> Result<Rebuilt> {
        let moved_to = self.damage()?.map(|_| self.moved_to()).transpose()?;
        fault::point("set_aside");
        let mut lost = match &moved_to {
            Some(old) => self.salvage(old)?,
            None => SALVAGED_TABLES.map(|(.., name)| name).into(),
        };
        self.atomically(|| {
            if !self.replay_copy()? {
                lost.insert(0, "changes that are missing from the copy of the plans");
            }
            self.begin_copy()
        })?;
        Ok(Rebuilt { plans: self.plans()?.len(), moved_to, lost })
    }

    fn moved_to(&self) -> Result<PathBuf> {
        let target = self.dated_backup("damaged", "db")?;
        // Move the WAL first: SQLite would apply one that is left behind to the new file.
        for ending in ["db-wal", "db-shm", "db"] {
            let file = self.path().with_extension(ending);
            if file.exists() {
                fs::rename(&file, target.with_extension(ending)).at(&file)?;
            }
        }
        Ok(target)
    }

    /// Copies each table that can be read in full, and returns the descriptions of the others.
    fn salvage(&self, old: &Path) -> Result<Vec<&'static str>> {
        let db = self.writable_db()?;
        let _ = db.execute("ATTACH CAST(? AS TEXT) AS old", [old.as_os_str().as_encoded_bytes()]);
        let lost = SALVAGED_TABLES.into_iter().filter(|(table, valid, _)| {
            let sql = format!("INSERT INTO main.{table} SELECT * FROM old.{table} WHERE {valid}");
            db.execute(&sql, []).is_err()
        });
        let lost = lost.map(|(.., name)| name).collect();
        let _ = db.execute("DETACH old", []);
        self.execute("DELETE FROM records WHERE shelf = ?", [RecordKind::Copy.to_string()])?;
        Ok(lost)
    }
}
