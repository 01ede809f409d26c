//! Sleeps between polls, for longer each time, until a limit.

use std::time::{Duration, Instant};

use super::Landing;
use crate::error::{Code, Error, Result};
use crate::forge::Review;
use crate::hint::hint;

/// Seconds to wait for one review, unless `stack.landTimeout` says otherwise.
const TIME_LIMIT: u32 = 3600;

const FIRST_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Backoff {
    began: Instant,
    limit: Duration,
    pause: Duration,
    /// The last reason for waiting that was printed.
    reported: String,
}

impl Backoff {
    pub fn new(landing: &Landing) -> Result<Self> {
        let limit = landing.ws.repo.config()?.seconds("stack.landTimeout", TIME_LIMIT)?;
        Ok(Self { began: Instant::now(), limit, pause: FIRST_PAUSE, reported: String::new() })
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn wait(&mut self, landing: &Landing, review: &Review, what: &str) -> Result<()> {
        if self.began.elapsed() >= self.limit {
            let (limit, again) = (self.limit.as_secs(), landing.again.clone());
            let message = format!("gave up after {limit} s of waiting for {what}: {}", review.url);
            let hint = hint!("run {} again to go on; `stack.landTimeout` sets the limit", again);
            return Err(Error::new(Code::ForgeUnavailable, message, hint));
        }
        let (progress, line) =
            (&landing.ws.progress, format!("#{}: waiting for {what}", review.number));
        if !progress.is_attended() && self.reported != what {
            progress.output(format!("{line}\n").as_bytes());
            self.reported = what.to_owned();
        }
        progress.begin(&format!("{line} ({} s)", self.began.elapsed().as_secs()));
        std::thread::sleep(self.pause);
        progress.end();
        self.pause = (self.pause * 3 / 2).min(Duration::from_secs(15));
        Ok(())
    }
}
