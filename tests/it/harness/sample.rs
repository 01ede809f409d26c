//! The slowest tests try only some of their cases, unless `STACK_TEST_FULL` is set, as it is in CI.

/// Returns `full` if every case is wanted, and `quick` otherwise.
pub fn quick_or_full<T>(quick: T, full: T) -> T {
    if std::env::var_os("STACK_TEST_FULL").is_some() { full } else { quick }
}

/// The numbers of the fault points to kill at: all, or every seventh.
///
/// `seed` chooses the first from the four that every command has, so tests stop at different ones.
pub fn fault_points(seed: u64) -> impl Iterator<Item = u64> {
    let (first, step) = quick_or_full((1 + seed % 4, 7), (1, 1));
    (first..).step_by(step)
}
