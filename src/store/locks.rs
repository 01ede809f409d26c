//! Lock files. A lock is released when its `File` is dropped or the process ends.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use super::Store;
use crate::error::{IoContext, Result};

impl Store {
    /// Opens the file, and does not lock it.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        fs::create_dir_all(&self.dir).at(&self.dir)?;
        let path = self.dir.join(name);
        File::options().create(true).append(true).open(&path).at(&path)
    }

    /// Waits for the lock.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        file.lock().at(&self.dir).map(|()| file)
    }

    /// Locks a [`Store::lock_file`], unless another process has it.
    pub fn try_lock_file(&self, file: File) -> Result<Option<File>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).at(&self.dir),
        }
    }

    /// Takes the lock if it is free. It retries, because [`Store::is_locked`] holds it briefly.
    pub fn lock_if_free(&self, name: &str) -> Result<Option<File>> {
        for _ in 0..50 {
            match self.try_lock_file(self.lock_file(name)?)? {
                None => std::thread::sleep(Duration::from_millis(10)),
                held => return Ok(held),
            }
        }
        Ok(None)
    }

    pub fn is_locked(&self, name: &str) -> bool {
        is_file_locked(&self.dir.join(name))
    }

    pub fn is_any_locked(&self, prefix: &str) -> bool {
        let mut files = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        files.any(|file| {
            file.file_name().to_string_lossy().starts_with(prefix) && is_file_locked(&file.path())
        })
    }
}

fn is_file_locked(lock: &Path) -> bool {
    File::open(lock)
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
