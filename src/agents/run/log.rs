//! A file for each call of an agent, with its prompt beside it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};

/// How much of an agent's output is written, in bytes. A flood must not fill the disk.
const LIMIT: usize = 32 << 20;

/// How much of the end of a failure's output goes back to the worker, in bytes.
const QUOTED: usize = 16 << 10;

pub(super) struct Log {
    pub path: PathBuf,
    file: File,
    written: usize,
}

impl Log {
    /// Begins `<next number>-<name>.log` in `folder`.
    pub fn begin(folder: &Path, name: &str, prompt: &str) -> Result<Self> {
        fs::create_dir_all(folder).at(folder)?;
        let numbers = fs::read_dir(folder)
            .at(folder)?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.split('-').next()?.parse::<u32>().ok());
        let path =
            folder.join(format!("{:03}-{name}.log", numbers.max().unwrap_or(0).saturating_add(1)));
        if !prompt.is_empty() {
            fs::write(path.with_extension("prompt.md"), prompt).at(&path)?;
        }
        let file = File::options().read(true).append(true).create(true).open(&path).at(&path)?;
        Ok(Self { path, file, written: 0 })
    }

    /// The work goes on if its log cannot be written.
    pub fn write(&mut self, bytes: &[u8]) {
        if self.written < LIMIT {
            self.written += bytes.len();
            let _ = self.file.write_all(bytes);
            if self.written >= LIMIT {
                self.note("the rest of the output is left out");
            }
        }
    }

    pub fn note(&mut self, text: &str) {
        let _ = writeln!(self.file, "\n[stack] {text}");
    }

    /// Runs `work` with the file to write to, and returns what it wrote as well.
    pub fn capture<T>(&mut self, work: impl FnOnce(Option<File>) -> T) -> (T, String) {
        let start = self.file.seek(SeekFrom::End(0)).unwrap_or(0);
        let result = work(self.file.try_clone().ok());
        let mut added = Vec::new();
        let end = self.file.seek(SeekFrom::End(0)).unwrap_or(0);
        let from = SeekFrom::Start(start.max(end.saturating_sub(QUOTED as u64)));
        let _ = self.file.seek(from).and_then(|_| self.file.read_to_end(&mut added));
        (result, tail(&added))
    }
}

/// The end of some output, as text for a prompt.
pub(super) fn tail(output: &[u8]) -> String {
    let end = &output[output.len().saturating_sub(QUOTED)..];
    console::strip_ansi_codes(&String::from_utf8_lossy(end)).trim().to_owned()
}
