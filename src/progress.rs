//! How slow work is watched. The layers below the command line never print; they tell one of these.

/// Hears of pushes, fetches, hooks and checks while they run.
pub(crate) trait Progress {
    /// Something slow has begun.
    fn begin(&self, _label: &str) {}
    /// A push or fetch has begun. git may ask for a password, so nothing may draw over it unasked.
    fn begin_transfer(&self, _label: &str) {}
    /// It has got this far.
    fn advance(&self, _stage: &str, _percent: u64) {}
    /// Another program wrote this.
    fn output(&self, _bytes: &[u8]) {}
    /// It is over.
    fn end(&self) {}
    /// Whether a person is there, to watch and to answer git's own prompts.
    fn is_attended(&self) -> bool {
        false
    }
}

/// Hears nothing.
pub(crate) struct Silent;

impl Progress for Silent {}
