//! Warnings and hook runs, which a command reports beside its result.

use crate::error::{Code, Error};
use crate::hint::{Command, Flag, Hint, hint};
use crate::hooks::{HookRun, RunResult};
use crate::model::text::list;

/// What happened beside an operation's own result, whether or not it succeeded.
#[derive(Debug, Default)]
pub(crate) struct SideEffects {
    pub warnings: Vec<Hint>,
    pub hooks: Vec<HookRun>,
}

impl SideEffects {
    /// The error to report if the change was made but a hook then failed.
    pub fn hook_failure(&self) -> Option<Error> {
        let failed = self.hooks.iter().filter(|run| run.result == RunResult::Failed);
        let sentences: Vec<String> = failed
            .map(|run| {
                run.ticket
                    .as_ref()
                    .map_or(run.summary(), |ticket| format!("{} for {ticket}", run.summary()))
            })
            .collect();
        (!sentences.is_empty()).then(|| {
            Error::new(
                Code::HookFailed,
                format!("the change was made, but {}", list(sentences)),
                hint!(
                    "fix the cause, then run {}; add {} to skip the hook instead",
                    Command::HooksRetry,
                    Flag::Discard
                ),
            )
        })
    }
}
