//! Named moments at which a test can kill the process. Release builds have none.

/// Marks a moment between two writes.
pub(crate) fn point(_name: &str) {}
