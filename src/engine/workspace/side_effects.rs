//! Warnings and hook runs, which a command reports beside its result.

use crate::error::{Code, Error};
use crate::hint::Hint;
use crate::hooks::{HookRun, RunResult};
use crate::model::text::list;

/// What happened beside an operation's own result, whether or not it succeeded.
#[derive(Debug, Default)]
pub(crate) struct SideEffects {
    pub warnings: Vec<Hint>,
    pub hooks: Vec<HookRun>,
}

impl SideEffects {
    /// The change was made, and a hook then failed.
    pub fn hook_failure(&self) -> Option<Error> {
        let failed = self.hooks.iter().filter(|run| run.result == RunResult::Failed);
        let sentences: Vec<String> = failed
            .map(|run| {
                run.ticket
                    .as_ref()
                    .map_or(run.sentence(), |ticket| format!("{} for {ticket}", run.sentence()))
            })
            .collect();
        (!sentences.is_empty()).then(|| {
            Error::new(
                Code::HookFailed,
                format!("the change was made, but {}", list(sentences)),
                "mend the cause, then run `stack hooks retry`; `--discard` gives the event up",
            )
        })
    }
}
