//! Progress reports for slow work. Only the CLI prints; lower layers report through this trait.

use crate::error::Result;

/// Receives the progress of pushes, fetches, hooks and checks.
pub(crate) trait Progress {
    /// A slow step has started.
    fn begin(&self, _label: &str) {}
    /// A push or fetch has started. git may ask for a password, so do not redraw on a timer.
    fn begin_transfer(&self, _label: &str) {}
    /// The step has reached `percent` of `stage`.
    fn advance(&self, _stage: &str, _percent: u64) {}
    /// Another program wrote this.
    fn output(&self, _bytes: &[u8]) {}
    /// The step has ended.
    fn end(&self) {}
    /// Says what is about to happen, and fails if the person at the terminal does not want it.
    fn confirm(&self, _fact: &str) -> Result<()> {
        Ok(())
    }
    /// Whether a person is at the terminal and can answer git's prompts.
    fn is_attended(&self) -> bool {
        false
    }
}

/// Ignores all progress.
pub(crate) struct Silent;

impl Progress for Silent {}
