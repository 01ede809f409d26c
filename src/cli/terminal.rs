//! Writing to standard output and standard error, without panicking if they are closed.

use std::io::{ErrorKind, Write};

/// Returns whether it worked. A closed pipe is the reader's choice, so it is not a failure.
pub(super) fn print(text: &str) -> bool {
    let mut out = std::io::stdout().lock();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_or_else(|cause| cause.kind() == ErrorKind::BrokenPipe, |()| true)
}

pub(super) fn print_json(document: &serde_json::Value) -> bool {
    print(&format!("{}\n", crate::formats::printable_json(&format!("{document:#}"))))
}

pub(super) fn write_stderr(bytes: &[u8]) {
    let _ = std::io::stderr().write_all(bytes);
}

pub(super) fn stderr_line(line: &str) {
    write_stderr(format!("{line}\n").as_bytes());
}
