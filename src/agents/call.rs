//! Asks an agent: any shell command that reads a prompt and prints an answer.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::time::Duration;

use crate::engine::Workspace;
use crate::error::{Code, Error, IoContext, Result};
use crate::git::{Repo, input_file};
use crate::hint::{Flag, hint};
use crate::sys;

/// Seconds, unless `stack.agentTimeout` says otherwise.
const TIME_LIMIT: u32 = 3600;

/// The longest answer that is read, in bytes.
const ANSWER_LIMIT: u64 = 10 << 20;

/// One call of an agent.
pub(super) struct AgentCall<'a> {
    /// A shell command line, run as written.
    pub command: &'a str,
    /// The work tree that it runs in.
    pub root: &'a Path,
    pub prompt: &'a str,
    /// What it is called as, in `STACK_ROLE`.
    pub role: &'a str,
    pub variables: &'a [(String, String)],
    pub limit: Duration,
}

pub(super) struct Answer {
    /// Its standard output.
    pub text: String,
    /// The end of its standard error.
    pub stderr: String,
    /// What went wrong, as words that follow "the agent".
    pub failure: Option<String>,
}

impl AgentCall<'_> {
    /// Runs the agent, and collects what it prints.
    pub fn ask(&self, repo: &Repo) -> Result<Answer> {
        let temp = std::env::temp_dir();
        let mut stdout = tempfile::tempfile().at(&temp)?;
        let finished = self.run(repo, Some(stdout.try_clone().at(&temp)?), |_| {})?;
        let mut text = Vec::new();
        stdout.rewind().at(&temp)?;
        stdout.take(ANSWER_LIMIT + 1).read_to_end(&mut text).at(&temp)?;
        let too_long = (text.len() as u64 > ANSWER_LIMIT).then(|| "printed more than 10 MB".into());
        Ok(Answer {
            text: String::from_utf8_lossy(&text).into_owned(),
            stderr: String::from_utf8_lossy(&finished.output).into_owned(),
            failure: finished.ending.failure().or(too_long),
        })
    }

    /// Its standard error, and its standard output unless `stdout` takes that, go to `on_output`.
    pub fn run(
        &self,
        repo: &Repo,
        stdout: Option<File>,
        on_output: impl FnMut(&[u8]),
    ) -> Result<sys::Finished> {
        let mut command = sys::shell(self.command);
        repo.prepare_untrusted_command(&mut command, self.root)?;
        sys::set_variables(&mut command, self.variables.iter().map(|(name, value)| (name, value)));
        command
            .env("STACK_ROLE", self.role)
            .env("STACK_BIN", std::env::current_exe().at("stack")?)
            .stdin(input_file(self.prompt.as_bytes())?);
        sys::run_with_watchdog(command, stdout, self.limit, on_output).at("sh")
    }
}

/// The command for the role that a flag names: the `given` one, else `stack.<role>`, else `stack.agent`.
pub(crate) fn agent_command(ws: &Workspace, role: Flag, given: Option<&str>) -> Result<String> {
    let config = ws.repo.config()?;
    let command = given.or(config.get(&format!("stack.{role}"))).or(config.get("stack.agent"));
    command.filter(|line| !line.trim().is_empty()).map(str::to_owned).ok_or_else(|| {
        let flag = role.value("CMD");
        let hint = hint!("pass {}, or set one with `git config stack.{role} CMD`", flag);
        Error::new(Code::NoAgent, format!("no command is set for the {role}"), hint)
    })
}

pub(super) fn agent_time_limit(repo: &Repo) -> Result<Duration> {
    repo.config()?.seconds("stack.agentTimeout", TIME_LIMIT)
}
