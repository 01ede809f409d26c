//! A second copy of the plans, outside SQLite, from which a damaged database is rebuilt.
//!
//! It is a file of JSON lines: an id, every row, then each change to the rows. A line is written
//! inside the change's transaction, and the database records where it ends. So the next change
//! writes over a line whose transaction failed.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{BACKUPS, RecordKind, RowEdit, Store};
use crate::error::{IoContext, Result};

const NAME: &str = "plans.jsonl";

/// Identifies this database's copy, and how much of it is valid.
#[derive(Serialize, Deserialize)]
struct CopyState {
    first_line: String,
    length: u64,
}

impl Store {
    fn copy_path(&self) -> PathBuf {
        self.dir.join(BACKUPS).join(NAME)
    }

    /// Writes `edits` to the tables and appends them to the copy. Call it in [`Store::atomically`].
    pub fn apply(&self, edits: &[RowEdit]) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let state = self.record::<CopyState>(RecordKind::Copy, NAME)?;
        let is_first = state.is_none() && self.plans()?.is_empty();
        self.write_rows(edits)?;
        if is_first {
            // These are all the rows, so they need not be read back.
            return self.write_copy(edits);
        }
        let path = self.copy_path();
        let Some((mut file, state)) = state.and_then(|it| Some((self.open_copy(&it)?, it))) else {
            return self.begin_copy();
        };
        let mut append = || {
            if file.metadata()?.len() > state.length {
                file.set_len(state.length)?;
            }
            file.seek(SeekFrom::Start(state.length))?;
            write_line(&file, edits)
        };
        let length = append().at(&path)?;
        self.set_record(RecordKind::Copy, NAME, &CopyState { length, ..state })
    }

    /// `None` if the file is missing, truncated, or belongs to another database.
    fn open_copy(&self, state: &CopyState) -> Option<File> {
        let mut file = File::options().read(true).write(true).open(self.copy_path()).ok()?;
        let mut first = vec![0; state.first_line.len()];
        file.read_exact(&mut first).ok()?;
        (first == state.first_line.as_bytes() && file.metadata().ok()?.len() >= state.length)
            .then_some(file)
    }

    pub(super) fn begin_copy(&self) -> Result<()> {
        self.write_copy(&self.all_rows()?)
    }

    /// An earlier copy is kept: it may be all that is left of a database that was deleted.
    fn write_copy(&self, rows: &[RowEdit]) -> Result<()> {
        let first_line = format!("\"{:032x}\"\n", fastrand::u128(..));
        let (path, partial) = (self.copy_path(), self.backup("partial.jsonl")?);
        let write = |mut file: File| {
            file.write_all(first_line.as_bytes()).and_then(|()| write_line(&file, rows))
        };
        let length = File::create(&partial).and_then(write).at(&partial)?;
        if path.exists() {
            fs::rename(&path, self.dated_backup("plans", "jsonl")?).at(&path)?;
        }
        fs::rename(&partial, &path).at(&path)?;
        self.set_record(RecordKind::Copy, NAME, &CopyState { first_line, length })
    }

    /// Whether a copy of the plans exists although the database is empty.
    pub fn has_lost_its_plans(&self) -> Result<bool> {
        Ok(self.copy_path().exists()
            && self.record::<CopyState>(RecordKind::Copy, NAME)?.is_none()
            && self.plans()?.is_empty())
    }

    /// Applies the copy's changes until one is unreadable. Returns whether all were applied.
    pub(super) fn replay_copy(&self) -> Result<bool> {
        let Ok(text) = fs::read(self.copy_path()) else { return Ok(false) };
        // An unterminated last line belongs to a change that was never committed.
        let lines =
            text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        for line in lines.skip(1) {
            let Ok(edits) = serde_json::from_slice::<Vec<RowEdit>>(line) else { return Ok(false) };
            self.write_rows(&edits)?;
        }
        Ok(!text.is_empty())
    }
}

/// Returns where the line ends.
fn write_line(file: &File, edits: &[RowEdit]) -> io::Result<u64> {
    let mut out = io::BufWriter::with_capacity(1 << 16, file);
    serde_json::to_writer(&mut out, edits)?;
    out.write_all(b"\n")?;
    out.stream_position()
}
