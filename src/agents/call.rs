//! Asks an agent: any shell command that reads a prompt and prints an answer.

use std::io::{Read, Seek};
use std::path::Path;

use super::limits::{Limits, is_rate_limit};
use super::tool::{Tool, Transcript, readable};
use crate::engine::Workspace;
use crate::engine::conversation::Conversation;
use crate::engine::edit::TICKET_VARIABLE;
use crate::engine::events::build_event;
use crate::error::{Code, Error, IoContext, Result};
use crate::forge::TOKEN_VARIABLES;
use crate::git::input_file;
use crate::hint::{Flag, hint};
use crate::model::text::one_line;
use crate::model::{ReviewRequests, TicketId};
use crate::sys::{self, Ending};

/// The longest answer that is read, in bytes.
const ANSWER_LIMIT: usize = 10 << 20;

/// `EX_TEMPFAIL`, with which an agent asks to be called again later.
const TRY_LATER: i32 = 75;

/// The one role that edits files.
const WORKER: &str = "worker";

/// One call of an agent.
#[derive(Clone, Copy)]
pub(super) struct AgentCall<'a> {
    /// A shell command line, run as written, or the name of a [`Tool`].
    pub command: &'a str,
    /// The work tree that it runs in.
    pub root: &'a Path,
    pub prompt: &'a str,
    /// What it is called as, in `STACK_ROLE`.
    pub role: &'a str,
    pub variables: &'a [(String, String)],
    pub limits: &'a Limits,
    /// The ticket that its usage is recorded for.
    pub ticket: Option<TicketId>,
}

pub(super) struct Answer {
    /// Its last message, or else its standard output.
    pub text: String,
    /// The end of its standard error.
    pub stderr: String,
    /// What went wrong, as words that follow "the agent".
    pub failure: Option<String>,
}

/// What happens during a call.
pub(super) enum Seen<'a> {
    Output(&'a [u8]),
    /// It waits for a rate limit, as these words say.
    Pause(&'a str),
}

impl<'a> AgentCall<'a> {
    /// A call of the role that edits files, whose usage counts for `ticket`.
    pub fn worker(
        command: &'a str,
        root: &'a Path,
        prompt: &'a str,
        variables: &'a [(String, String)],
        limits: &'a Limits,
        ticket: TicketId,
    ) -> Self {
        Self { command, root, prompt, role: WORKER, variables, limits, ticket: Some(ticket) }
    }

    /// Runs the agent, and collects what it prints.
    pub fn ask(&self, ws: &Workspace) -> Result<Answer> {
        self.until_served(ws, true, &mut |seen| {
            if let Seen::Pause(words) = seen {
                ws.progress.output(format!("{words}\n").as_bytes());
            }
        })
    }

    /// As [`Self::ask`], but its two streams are one, and `watch` gets them as they come.
    pub fn watch(&self, ws: &Workspace, mut watch: impl FnMut(Seen)) -> Result<Answer> {
        self.until_served(ws, false, &mut watch)
    }

    fn until_served(
        &self,
        ws: &Workspace,
        is_split: bool,
        watch: &mut dyn FnMut(Seen),
    ) -> Result<Answer> {
        loop {
            self.limits.wait(|words| watch(Seen::Pause(words)))?;
            self.limits.require_budget()?;
            let (ending, output, stderr) = self.run(ws, is_split, watch)?;
            let Transcript { text, error, usage } = Transcript::read(&output);
            let too_long =
                (is_split && output.len() > ANSWER_LIMIT).then(|| "printed more than 10 MB".into());
            let reported = error.as_ref().map(|it| format!("failed: {}", one_line(it)));
            let failure = reported.or(ending.failure()).or(too_long);
            self.limits.record(usage, failure.is_none());
            self.ticket.map_or(Ok(()), |ticket| Conversation::add_usage(ws, ticket, usage))?;
            let last_line =
                |text: &str| text.trim_end().lines().last().unwrap_or_default().to_owned();
            let last =
                error.unwrap_or_else(|| format!("{} {}", last_line(&output), last_line(&stderr)));
            match ending {
                Ending::Exited(status)
                    if status.code() == Some(TRY_LATER)
                        || (failure.is_some() && is_rate_limit(&last)) =>
                {
                    self.limits.pause(&last)?;
                }
                _ if self.role == WORKER && ending.is_not_started() => {
                    let hint = match Tool::named(self.command) {
                        Some(_) => "install it, or put it on the PATH",
                        None => {
                            "it runs in a fresh worktree, so give a script's absolute path, or commit it"
                        }
                    };
                    return Err(Error::new(
                        Code::NoAgent,
                        format!("the worker could not be run: {}", last.trim()),
                        hint,
                    ));
                }
                // Some tools print their prompt, whose lines must not pass for an answer.
                _ => {
                    return Ok(Answer {
                        text: text.unwrap_or_else(|| output.replace(self.prompt.trim(), "")),
                        stderr,
                        failure,
                    });
                }
            }
        }
    }

    /// Returns how it ended, its output and, if `is_split`, its standard error apart from that.
    fn run(
        &self,
        ws: &Workspace,
        is_split: bool,
        watch: &mut dyn FnMut(Seen),
    ) -> Result<(Ending, String, String)> {
        let tool = Tool::named(self.command);
        let line = tool.map(|it| it.command_line(self.role == WORKER, self.limits.dollars_left()));
        hide_tokens_for(ws, self.command);
        let mut command = sys::shell(line.as_deref().unwrap_or(self.command));
        ws.repo.prepare_untrusted_command(&mut command, self.root)?;
        sys::set_variables(&mut command, self.variables.iter().map(|(name, value)| (name, value)));
        command
            .env("STACK_ROLE", self.role)
            .env("STACK_BIN", std::env::current_exe().at("stack")?)
            .stdin(input_file(self.prompt.as_bytes())?);

        let temp = std::env::temp_dir();
        let file = is_split.then(tempfile::tempfile).transpose().at(&temp)?;
        let copy = file.as_ref().map(std::fs::File::try_clone).transpose().at(&temp)?;
        let (mut streamed, mut shown) = (Vec::new(), 0);
        let finished = sys::run_with_watchdog(command, copy, self.limits.time, |bytes| {
            streamed.extend(bytes);
            match (tool, bytes.iter().rposition(|&it| it == b'\n')) {
                (None, _) => watch(Seen::Output(bytes)),
                (Some(_), Some(at)) => {
                    let end = streamed.len() - bytes.len() + at;
                    let lines = String::from_utf8_lossy(&streamed[shown..end]);
                    watch(Seen::Output(lines.lines().map(readable).collect::<String>().as_bytes()));
                    shown = end + 1;
                }
                (Some(_), None) => {}
            }
            if streamed.len() > 2 * ANSWER_LIMIT {
                streamed.drain(..ANSWER_LIMIT);
                shown = shown.saturating_sub(ANSWER_LIMIT);
            }
        });
        let (finished, text) =
            (finished.at("sh")?, |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
        let Some(mut file) = file else {
            return Ok((finished.ending, text(&streamed), String::new()));
        };
        let mut output = Vec::new();
        file.rewind()
            .and_then(|()| file.take(ANSWER_LIMIT as u64 + 1).read_to_end(&mut output))
            .at(&temp)?;
        Ok((finished.ending, text(&output), text(&finished.output)))
    }
}

/// An agent that is known by name gets no forge token, and nor do the checks that run what it wrote.
pub(super) fn hide_tokens_for(ws: &Workspace, command: &str) {
    if Tool::named(command).is_some() {
        ws.repo.also_hidden.set(&TOKEN_VARIABLES);
    }
}

/// The command for the role that a flag names: the `given` one, else `stack.<role>`, else `stack.agent`.
pub(crate) fn agent_command(ws: &Workspace, role: Flag, given: Option<&str>) -> Result<String> {
    let config = ws.repo.config()?;
    let command = given.or(config.get(&format!("stack.{role}"))).or(config.get("stack.agent"));
    command.filter(|line| !line.trim().is_empty()).map(str::to_owned).ok_or_else(|| {
        let (named, flag) = (Flag::Agent.value("claude"), role.value("CMD"));
        let hint =
            hint!("pass {} or {}, or set one with `git config stack.{role} CMD`", named, flag);
        Error::new(Code::NoAgent, format!("no command is set for the {role}"), hint)
    })
}

/// The variables that a hook would get.
pub(super) fn agent_variables(
    ws: &Workspace,
    event: &str,
    ticket: TicketId,
    phase: Option<usize>,
) -> Result<Vec<(String, String)>> {
    let stack = ws.stack()?;
    let index = stack.plan.require_ticket(ticket)?;
    let status = stack.plan.tickets[index].status;
    let event = build_event(
        ws,
        event,
        &stack,
        Some((index, status)),
        phase,
        &ReviewRequests::default(),
        None,
    )?;
    let own = [
        ("STACK_EVENT", event.kind.into()),
        ("STACK_EVENT_ID", event.id.as_str().into()),
        (TICKET_VARIABLE, ticket.to_string()),
    ];
    Ok(event.variables.into_iter().chain(own.map(|(name, value)| (name.into(), value))).collect())
}
