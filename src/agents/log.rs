//! A file for each call of an agent, with its prompt beside it.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::call::Seen;
use crate::error::{IoContext, Result};
use crate::sys::{create_private_file, create_private_folder};

/// How much of one call's output is written, in bytes. A flood must not fill the disk.
const LIMIT: usize = 4 << 20;

/// How large a ticket's logs and prompts can be, in bytes, before the oldest are deleted.
const FOLDER_LIMIT: u64 = 32 << 20;

/// How much of the end of a failure's output goes back to the worker, in bytes.
const QUOTED: usize = 16 << 10;

pub(super) struct Log {
    pub path: PathBuf,
    file: File,
    written: usize,
    /// The end of the output that is past the limit, since errors come last.
    end: Vec<u8>,
}

impl Log {
    /// Begins `<next number>-<name>.log` in `folder`. Output may hold secrets, so it is private.
    pub fn begin(folder: &Path, name: &str, prompt: &str) -> Result<Self> {
        create_private_folder(folder).at(folder)?;
        let numbered = fs::read_dir(folder).at(folder)?.flatten().filter_map(|entry| {
            Some((entry.file_name().to_str()?.split('-').next()?.parse::<u32>().ok()?, entry))
        });
        let mut files: Vec<_> = numbered.collect();
        files.sort_by_key(|(number, _)| Reverse(*number));
        let mut size = (LIMIT + prompt.len()) as u64;
        for (_, file) in &files {
            size += file.metadata().map_or(0, |meta| meta.len());
            if size > FOLDER_LIMIT {
                let _ = fs::remove_file(file.path());
            }
        }
        let number = files.first().map_or(1, |(last, _)| last.saturating_add(1));
        let path = folder.join(format!("{number:03}-{name}.log"));
        if !prompt.is_empty() {
            let file = create_private_file(&path.with_extension("prompt.md"));
            file.and_then(|mut file| file.write_all(prompt.as_bytes())).at(&path)?;
        }
        let file = create_private_file(&path).at(&path)?;
        Ok(Self { path, file, written: 0, end: Vec::new() })
    }

    /// The work goes on if its log cannot be written.
    pub fn write(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(LIMIT - self.written));
        self.written += first.len();
        let _ = self.file.write_all(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(QUOTED));
    }

    pub fn see(&mut self, seen: Seen) {
        match seen {
            Seen::Output(bytes) => self.write(bytes),
            Seen::Pause(words) => self.note(words),
        }
    }

    fn write_end(&mut self) {
        if !self.end.is_empty() {
            let _ = writeln!(self.file, "\n[stack] output is left out here");
            let _ = self.file.write_all(&std::mem::take(&mut self.end));
        }
    }

    pub fn note(&mut self, text: &str) {
        self.write_end();
        let _ = writeln!(self.file, "\n[stack] {text}");
    }

    /// Runs `work` with the file to write to, and returns what it wrote as well.
    pub fn capture<T>(&mut self, work: impl FnOnce(Option<File>) -> T) -> (T, String) {
        self.write_end();
        let start = self.file.seek(SeekFrom::End(0)).unwrap_or(0);
        let result = work(self.file.try_clone().ok());
        let mut added = Vec::new();
        let end = self.file.seek(SeekFrom::End(0)).unwrap_or(0);
        let from = SeekFrom::Start(start.max(end.saturating_sub(QUOTED as u64)));
        let _ = self.file.seek(from).and_then(|_| self.file.read_to_end(&mut added));
        let most = start.max(LIMIT as u64);
        if end > most + QUOTED as u64 && self.file.set_len(most).is_ok() {
            self.end.clone_from(&added);
        }
        (result, tail(&added))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.write_end();
    }
}

/// The end of some output, as text for a prompt.
pub(super) fn tail(output: &[u8]) -> String {
    let end = &output[output.len().saturating_sub(QUOTED)..];
    console::strip_ansi_codes(&String::from_utf8_lossy(end)).trim().to_owned()
}
