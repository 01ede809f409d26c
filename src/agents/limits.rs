//! What all the calls of one command share: a time limit, a budget, and the pause for a rate limit.

use std::str::FromStr;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use regex::Regex;

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Flag, hint};
use crate::model::Time;
use crate::model::usage::Usage;
use crate::sys::is_interrupted;

/// Seconds, unless `stack.agentTimeout` says otherwise.
const TIME_LIMIT: u32 = 3600;

/// How many seconds one rate limit may last, unless `stack.pauseLimit` says otherwise.
const PAUSE_LIMIT: u32 = 6 * 3600;

/// The longest wait between two tries, where the agent does not say when its limit lifts.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Budget {
    Dollars(f64),
    Tokens(u64),
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_start_matches('$').to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let number = number.trim().parse().ok().filter(|it: &f64| *it > 0.0);
        let budget = number.and_then(|number| match unit.trim_end_matches("tokens").trim() {
            _ if matches!(unit, "" | "usd") => Some(Self::Dollars(number)),
            "" => Some(Self::Tokens(number as u64)),
            "k" => Some(Self::Tokens((number * 1e3) as u64)),
            "m" => Some(Self::Tokens((number * 1e6) as u64)),
            _ => None,
        });
        budget.ok_or("give dollars, such as 5, or tokens, such as 500k or 2M")
    }
}

pub(super) struct Limits {
    /// For one call.
    pub time: Duration,
    longest_pause: Duration,
    budget: Option<Budget>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spent: Usage,
    /// Whether a call has succeeded, and so would have reported its usage.
    has_answer: bool,
    /// When the current rate limit began, and when to try again.
    pause: Option<(Instant, Instant)>,
}

impl Limits {
    pub fn new(repo: &Repo, time: Option<Duration>, budget: Option<Budget>) -> Result<Self> {
        let config = repo.config()?;
        Ok(Self {
            time: time.map_or_else(|| config.seconds("stack.agentTimeout", TIME_LIMIT), Ok)?,
            longest_pause: config.seconds("stack.pauseLimit", PAUSE_LIMIT)?,
            budget,
            state: Mutex::default(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spent(&self) -> Usage {
        self.state().spent
    }

    pub fn record(&self, usage: Usage, has_succeeded: bool) {
        let mut state = self.state();
        state.spent += usage;
        state.has_answer |= has_succeeded;
        state.pause.take_if(|(_, until)| has_succeeded && *until <= Instant::now());
    }

    pub fn dollars_left(&self) -> Option<f64> {
        let Some(Budget::Dollars(most)) = self.budget else { return None };
        Some(most - self.spent().cost_usd.unwrap_or(0.0))
    }

    /// Fails if the budget is spent, or cannot be kept because the agent does not report its use.
    pub fn require_budget(&self) -> Result<()> {
        let State { spent, has_answer, .. } = *self.state();
        let stop = |message: String, hint| Err(Error::new(Code::Waiting, message, hint));
        let is_spent = match self.budget {
            None => false,
            Some(_) if has_answer && spent.reported().is_none() => {
                let message = "the agent reports no usage, so the budget cannot be kept";
                return stop(
                    message.into(),
                    hint!("use {}, or leave {} out", Flag::Agent.value("claude"), Flag::Budget),
                );
            }
            Some(Budget::Dollars(_)) if has_answer && spent.cost_usd.is_none() => {
                let message = "the agent reports tokens but no cost, so the budget cannot be kept";
                return stop(
                    message.into(),
                    hint!("give it in tokens, as in {}", Flag::Budget.value("2M")),
                );
            }
            Some(Budget::Dollars(most)) => spent.cost_usd.is_some_and(|it| it >= most),
            Some(Budget::Tokens(most)) => spent.tokens() >= most,
        };
        match is_spent {
            true => stop(
                format!("the budget is spent ({spent})"),
                hint!("decide on a new {}, which counts from zero", Flag::Budget),
            ),
            false => Ok(()),
        }
    }

    /// Holds every call back, for as long as `message` says or else as long again as the limit has lasted.
    pub fn pause(&self, message: &str) -> Result<()> {
        let (mut state, now) = (self.state(), Instant::now());
        let (began, until) = state.pause.unwrap_or((now, now));
        let wait = stated_wait(message).unwrap_or((now - began).min(LONGEST_WAIT));
        let until = until.max(now + wait.max(Duration::from_secs(1)));
        if until - began > self.longest_pause {
            let message =
                format!("the agent's rate limit lasts over {} s", self.longest_pause.as_secs());
            let hint =
                "wait until it lifts, or allow longer with `git config stack.pauseLimit SECONDS`";
            return Err(Error::new(Code::Waiting, message, hint));
        }
        state.pause = Some((began, until));
        Ok(())
    }

    /// Sleeps through a pause, if there is one, after telling `say`.
    pub fn wait(&self, say: impl FnOnce(&str)) -> Result<()> {
        let left = || {
            self.state().pause.and_then(|(_, until)| until.checked_duration_since(Instant::now()))
        };
        if let Some(left) = left() {
            say(&format!("rate limit: waiting {} s", left.as_secs_f64().ceil()));
        }
        while let Some(left) = left() {
            if is_interrupted() {
                return Err(Error::new(Code::Cancelled, "interrupted", "run it again"));
            }
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }
}

/// Whether an agent's last words say that it met a rate limit. They are the providers' own, so that
/// a failed test of a rate limiter is not taken for one.
pub(super) fn is_rate_limit(message: &str) -> bool {
    const SIGNS: [&str; 10] = [
        "usage limit",
        "hit your limit",
        "hit your session limit",
        "rate_limit_error",
        "rate limit reached",
        "api error: 429",
        "status: 429",
        "resource_exhausted",
        "exhausted your",
        "quota exceeded",
    ];
    let message = message.to_lowercase();
    SIGNS.iter().any(|sign| message.contains(sign))
}

fn stated_wait(message: &str) -> Option<Duration> {
    static WAIT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)reached\|([0-9]{10})|(?:again|retry)[ -](?:in|after):? ([0-9]{1,6})[.0-9]* ?(ms|h|m)?").ok()
    });
    let found = WAIT.as_ref()?.captures(message)?;
    let number: u64 = found.get(1).or(found.get(2))?.as_str().parse().ok()?;
    Some(Duration::from_secs(match found.get(3).map(|it| it.as_str()) {
        _ if found.get(1).is_some() => number.saturating_sub(Time::now().unix_seconds() as u64),
        Some("ms") => number / 1000,
        Some("m") => number * 60,
        Some("h") => number * 3600,
        _ => number,
    }))
}

#[test]
fn budgets_and_waits_are_read() {
    use Budget::*;
    for (text, budget) in [
        ("$2.5", Dollars(2.5)),
        ("500k", Tokens(500_000)),
        ("1.5M tokens", Tokens(1_500_000)),
        ("90tokens", Tokens(90)),
    ] {
        assert_eq!(text.parse(), Ok(budget));
    }
    assert!(["", "0", "-1", "nan", "5 euros"].iter().all(|it| it.parse::<Budget>().is_err()));
    for (message, seconds) in [
        ("Please try again in 20.5s.", 20),
        ("Retry-After: 7", 7),
        ("try again in 2 minutes", 120),
        ("limit reached|1000000000", 0),
    ] {
        assert_eq!(stated_wait(message), Some(Duration::from_secs(seconds)), "{message}");
    }
    assert!(
        is_rate_limit("You've hit your limit · resets 8am")
            && !is_rate_limit("test rate_limit failed")
    );
}
