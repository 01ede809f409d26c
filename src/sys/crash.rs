//! Sudden ends: one that tests ask for, and one that nobody does.

use nix::sys::signal::{SigSet, Signal};

/// Ends the process as `kill -9` would.
#[cfg(debug_assertions)]
pub(crate) fn kill_self() {
    let _ = nix::sys::signal::raise(Signal::SIGKILL);
}

/// Makes a write past `ulimit -f` fail as one to a full disk does, where it would else kill the
/// writer. Threads and children, git among them, inherit this.
pub(crate) fn survive_file_size_limit() {
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}
