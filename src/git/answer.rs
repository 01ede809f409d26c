//! What one git command says, asked at most once, and in the background if it is known to be needed.

use std::cell::{Cell, OnceCell};
use std::process::{Child, Output};

use super::command::Git;
use crate::error::Result;

pub(super) struct Answer<T> {
    value: OnceCell<T>,
    running: Cell<Option<Child>>,
}

impl<T> Answer<T> {
    pub fn new() -> Self {
        Self { value: OnceCell::new(), running: Cell::new(None) }
    }

    pub fn prefetch(&self, git: impl FnOnce() -> Git) {
        if self.value.get().is_none() {
            self.running.set(self.running.take().or_else(|| git().spawn().ok()));
        }
    }

    pub fn get(
        &self,
        git: impl FnOnce() -> Git,
        read: impl FnOnce(&Git, Output) -> Result<T>,
    ) -> Result<&T> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let (mut git, early) =
            (git(), self.running.take().and_then(|it| it.wait_with_output().ok()));
        let output = early.filter(|it| it.status.success()).map_or_else(|| git.output(), Ok)?;
        read(&git, output).map(|value| self.value.get_or_init(|| value))
    }
}

impl<T> Drop for Answer<T> {
    fn drop(&mut self) {
        if let Some(unread) = self.running.take() {
            let _ = unread.wait_with_output();
        }
    }
}
