//! Runs one script with one event. Text reaches it as variables and JSON, never through a shell.

use std::fmt::Display;
use std::io::Write;
use std::process::Command;

use serde::Serialize;

use super::{Hook, Hooks};
use crate::error::{Code, Error, IoContext, Result};
use crate::git::input_file;
use crate::model::PreHook;
use crate::store::Event;
use crate::sys::{is_not_a_program, run_with_timeout, set_variables, shell_script};

/// Seconds, unless `stack.hookTimeout` says otherwise.
const TIMEOUT: u32 = 300;
/// How deeply hooks may trigger other hooks by calling `stack`.
const MAX_DEPTH: u32 = 4;
const DEPTH_VARIABLE: &str = "STACK_HOOK_DEPTH";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunResult {
    Ok,
    Failed,
    Skipped,
}

/// The result of running one script for one event.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct HookRun {
    pub event: String,
    pub ticket: Option<String>,
    pub hook: String,
    pub result: RunResult,
    /// Why it failed or was skipped.
    pub reason: Option<String>,
    /// The end of what it wrote.
    pub output: String,
}

impl HookRun {
    pub fn skipped(hook: &Hook, reason: String) -> Self {
        Self {
            event: hook.event.clone(),
            ticket: None,
            hook: hook.name.clone(),
            result: RunResult::Skipped,
            reason: Some(reason),
            output: String::new(),
        }
    }

    /// "hook NAME exited with status 1".
    pub fn summary(&self) -> String {
        format!("hook {} {}", self.hook, self.reason.as_deref().unwrap_or("succeeded"))
    }
}

impl Hooks<'_> {
    pub(super) fn run<Kind: Display>(&self, hook: &Hook, event: &Event<Kind>) -> HookRun {
        if let Some(reason) = hook.why_skipped() {
            return HookRun::skipped(hook, reason);
        }
        let ticket = event.ticket().map(str::to_owned);
        self.progress.begin(&match &ticket {
            Some(slug) => format!("Running {} for {slug}", hook.name),
            None => format!("Running {}", hook.name),
        });
        let (reason, output) = self
            .execute(hook, event)
            .unwrap_or_else(|error| (Some(format!("could not run: {error}")), Vec::new()));
        self.progress.end();
        HookRun {
            event: hook.event.clone(),
            ticket,
            hook: hook.name.clone(),
            result: if reason.is_some() { RunResult::Failed } else { RunResult::Ok },
            reason,
            output: String::from_utf8_lossy(&output).into_owned(),
        }
    }

    /// Returns the failure, if any, and the output.
    fn execute<Kind: Display>(
        &self,
        hook: &Hook,
        event: &Event<Kind>,
    ) -> Result<(Option<String>, Vec<u8>)> {
        let depth: u32 =
            std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
        if depth >= MAX_DEPTH {
            let reason = format!("was not run: hooks are calling stack {depth} levels deep");
            return Ok((Some(reason), Vec::new()));
        }
        let limit = self.repo.config()?.seconds("stack.hookTimeout", TIMEOUT)?;
        let body = event.document["review"]["body"].as_str().unwrap_or_default();
        let mut body_file = tempfile::NamedTempFile::new().at(std::env::temp_dir())?;
        body_file.write_all(body.as_bytes()).at(body_file.path())?;
        let executable = std::env::current_exe().at("stack")?;

        let start = |mut command: Command| -> Result<_> {
            self.repo.prepare_command(&mut command, self.repo.command_dir());
            set_variables(&mut command, &event.variables);
            command
                .env("STACK_EVENT", event.kind.to_string())
                .env("STACK_EVENT_ID", event.id.as_str())
                .env("STACK_BIN", &executable)
                .env("STACK_REVIEW_FILE", body_file.path())
                .env(DEPTH_VARIABLE, (depth + 1).to_string())
                .stdin(input_file(format!("{}\n", event.document).as_bytes())?);
            Ok(run_with_timeout(command, None, limit, |bytes| self.progress.output(bytes)))
        };
        let finished = match start(Command::new(&hook.path))? {
            // Like git, run a script with no `#!` line as a shell script.
            Err(cause) if is_not_a_program(&cause) => start(shell_script(&hook.path))?,
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                let reason = "could not run: the program on its `#!` line was not found, or that line ends in CRLF";
                return Ok((Some(reason.into()), Vec::new()));
            }
            other => other,
        };
        let finished = finished.at(&hook.path)?;
        Ok((finished.ending.failure(), finished.output))
    }

    /// Runs the `pre-*` scripts, and fails at the first one that rejects the action.
    pub fn run_pre_hooks(&self, event: &Event<PreHook>, runs: &mut Vec<HookRun>) -> Result<()> {
        for hook in self.of(&event.kind.to_string())? {
            let run = self.run(&hook, event);
            let refusal = (run.result == RunResult::Failed).then(|| run.summary());
            runs.push(run);
            if let Some(refusal) = refusal {
                return Err(Error::new(
                    Code::HookVeto,
                    format!("{refusal}, so nothing was done"),
                    format!(
                        "fix what it reports and run the command again; the script is {}",
                        hook.path.display()
                    ),
                ));
            }
        }
        Ok(())
    }
}
