//! Spaces out writes, so that GitHub's secondary limit of about 80 a minute is not reached.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// How many writes go with no pause. After those, one goes each second.
const BURST: u32 = 20;
const INTERVAL: Duration = Duration::from_secs(1);

/// When the writes so far would have ended, at one each second.
#[derive(Default)]
pub(super) struct Pace(Cell<Option<Instant>>);

impl Pace {
    /// Counts a write, and says how long to wait before it.
    pub fn pause_before_write(&self, now: Instant) -> Duration {
        let end = self.0.get().map_or(now, |end| end.max(now)) + INTERVAL;
        self.0.set(Some(end));
        end.saturating_duration_since(now + INTERVAL * BURST)
    }
}

#[test]
fn a_minute_has_at_most_eighty_writes() {
    let (pace, start) = (Pace::default(), Instant::now());
    let mut now = start;
    let times = Vec::from_iter((0..100).map(|_| {
        now += pace.pause_before_write(now);
        (now - start).as_secs()
    }));
    assert_eq!((times[19], times[20], times[79], times[80]), (0, 1, 60, 61));
    assert_eq!(pace.pause_before_write(now + INTERVAL * 30), Duration::ZERO);
}
