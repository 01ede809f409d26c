//! The slowest tests try only some of their cases, unless `STACK_TEST_FULL` is set, as it is in CI.

/// Returns `full` if every case is wanted, and `quick` otherwise.
pub fn quick_or_full<T>(quick: T, full: T) -> T {
    if std::env::var_os("STACK_TEST_FULL").is_some() { full } else { quick }
}

/// The numbers of the fault points to kill at: all, or every `step`th.
///
/// `seed` chooses the first, so that different tests stop at different points.
pub fn fault_points(seed: u64, step: u64) -> impl Iterator<Item = u64> {
    let step = quick_or_full(step, 1);
    (1 + seed % step..).step_by(step as usize)
}
