//! Delivers queued events at least once.
//!
//! A process holds a shared lock from before it queues events until it has delivered them. So if
//! nobody holds the lock, queued events were left by a killed process, and the next one takes them.

use std::fs::File;

use super::{HookRun, Hooks, RunResult};
use crate::error::{IoContext, Result};
use crate::fault;
use crate::store::{EventId, Queued};

const LOCK: &str = "hooks.lock";

/// Queued events that this process must deliver.
pub(crate) struct EventDelivery {
    _lock: File,
    events: Vec<EventId>,
}

impl Hooks<'_> {
    /// The ids of the queued events that have failed, or of those that have not.
    fn queued_ids(&self, failed: bool) -> Result<Vec<EventId>> {
        let queue = self.store.events()?.into_iter();
        Ok(queue.filter(|it| it.failure.is_some() == failed).map(|it| it.event.id).collect())
    }

    /// Claims `events`, which are about to be queued, and any that a killed process left.
    pub fn claim_events(&self, mut events: Vec<EventId>) -> Result<Option<EventDelivery>> {
        let waiting = || self.queued_ids(false);
        if events.is_empty() && waiting()?.is_empty() {
            return Ok(None);
        }
        let lock = self.store.lock_file(LOCK)?;
        if lock.try_lock().is_ok() {
            events.extend(waiting()?);
        }
        lock.lock_shared().at(self.store.dir())?;
        Ok(Some(EventDelivery { _lock: lock, events }))
    }

    /// Runs the hooks for the claimed events, oldest first. A failure stops only its own event.
    pub fn deliver(&self, delivery: EventDelivery, runs: &mut Vec<HookRun>) -> Result<()> {
        let queue = self.store.events()?.into_iter();
        // That script does the same for every event, so it would only repeat its error.
        let mut publish_failure: Option<String> = None;
        for mut queued in queue.filter(|queued| delivery.events.contains(&queued.event.id)) {
            for hook in self.of(&queued.event.kind.to_string())? {
                if queued.delivered.contains(&hook.name) {
                    continue;
                }
                if hook.publishes_reviews() && publish_failure.is_some() {
                    queued.failure.clone_from(&publish_failure);
                    self.store.update_event(&queued)?;
                    break;
                }
                let run = self.run(&hook, &queued.event);
                if hook.publishes_reviews() && run.result == RunResult::Failed {
                    publish_failure = Some(run.summary());
                }
                match run.result {
                    RunResult::Ok => queued.delivered.push(hook.name),
                    RunResult::Failed => queued.failure = Some(run.summary()),
                    RunResult::Skipped => {}
                }
                runs.push(run);
                fault::point("hook_run");
                self.store.update_event(&queued)?;
                if queued.failure.is_some() {
                    break;
                }
            }
            if queued.failure.is_none() {
                self.store.remove_event(&queued.event.id)?;
            }
        }
        Ok(())
    }

    /// The events that need a retry: failed ones, and ones whose process was killed.
    pub fn undelivered(&self) -> Result<Vec<Queued>> {
        let mut queue = self.store.events()?;
        if queue.iter().any(|queued| queued.failure.is_none())
            && self.store.lock_file(LOCK).is_ok_and(|lock| lock.try_lock().is_err())
        {
            queue.retain(|queued| queued.failure.is_some());
        }
        Ok(queue)
    }

    /// Delivers the undelivered events again, to the scripts that have not received them.
    pub fn retry(&self, runs: &mut Vec<HookRun>) -> Result<()> {
        let failed = self.queued_ids(true)?;
        let Some(mut delivery) = self.claim_events(failed.clone())? else { return Ok(()) };
        for id in &failed {
            if !self.store.claim_event(id)? {
                delivery.events.retain(|other| other != id);
            }
        }
        self.deliver(delivery, runs)
    }
}
