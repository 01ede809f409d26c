//! How much a plan file may hold, so that a wrong file is refused quickly.

use crate::error::{Code, Error, Result};
use crate::hint::Hint;

/// The largest plan file that is read: 10 MB.
pub const MAX_BYTES: usize = 10 * 1024 * 1024;
pub(super) const MAX_DEPTH: usize = 64;
pub(super) const MAX_ITEMS: usize = 100_000;

pub(super) fn invalid(message: impl Into<String>, hint: impl Into<Hint>) -> Error {
    Error::new(Code::InvalidPlanFile, message, hint)
}

pub(super) fn bytes(len: usize) -> Result<()> {
    if len <= MAX_BYTES {
        return Ok(());
    }
    Err(invalid(
        "the file is larger than the limit of 10 MB",
        "check that it is the plan, or split it into smaller plans",
    ))
}

pub(super) fn depth(levels: usize, line: impl FnOnce() -> usize) -> Result<()> {
    if levels <= MAX_DEPTH {
        return Ok(());
    }
    Err(invalid(
        format!("line {} is nested deeper than the limit of {MAX_DEPTH} levels", line()),
        "flatten the list or quote there",
    ))
}

/// The limit on headings, on list items, and on the tickets, phases and tasks of a JSON file.
pub(super) fn items(count: usize) -> Result<()> {
    if count <= MAX_ITEMS {
        return Ok(());
    }
    Err(invalid("the file has more than the limit of 100,000 items", "split it into smaller plans"))
}
