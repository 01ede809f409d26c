//! Named points at which a test can kill the process. Release builds have none.

/// Marks a point between two writes. `STACK_KILL_AT=N` kills the process at the Nth point, and
/// `STACK_KILL_AT=NAME:N` at the Nth point of that name.
#[cfg(debug_assertions)]
pub(crate) fn point(name: &str) {
    use std::io::Write;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU32, Ordering};

    static KILL_AT: LazyLock<String> =
        LazyLock::new(|| std::env::var("STACK_KILL_AT").unwrap_or_default());
    static PASSED: AtomicU32 = AtomicU32::new(0);
    let (wanted, nth) = KILL_AT.split_once(':').unwrap_or((name, &KILL_AT));
    if wanted == name && nth.parse() == Ok(PASSED.fetch_add(1, Ordering::Relaxed) + 1) {
        let _ = writeln!(std::io::stderr(), "killed at {name}");
        crate::sys::kill_self();
    }
}

#[cfg(not(debug_assertions))]
pub(crate) fn point(_name: &str) {}
