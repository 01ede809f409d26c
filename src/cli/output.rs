//! Prints a command's end: its result on standard output, and everything else on standard error.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use console::style;
use serde_json::{Value, json};

use super::args::Globals;
use super::reply::{NextStep, Reply, Role};
use super::style::safe_block;
use crate::engine::Workspace;
use crate::engine::workspace::SideEffects;
use crate::error::{Code, Error, Result};
use crate::hooks::RunResult;

pub(super) struct Output<'a> {
    globals: &'a Globals,
    /// What the program is installed as, which the commands that we suggest must use.
    name: String,
}

/// A closed pipe is the reader's choice, not our failure; a full disk is.
pub(super) fn print(text: &str) -> bool {
    let mut out = std::io::stdout().lock();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_or_else(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe, |()| true)
}

/// A line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(super) fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub(super) fn print_json(document: &Value) -> bool {
    print(&format!("{}\n", crate::formats::printable_json(&format!("{document:#}"))))
}

impl<'a> Output<'a> {
    pub fn new(args: &[OsString], globals: &'a Globals) -> Self {
        let name = args.first().and_then(|program| Path::new(program).file_name()?.to_str());
        Self { globals, name: name.unwrap_or("stack").to_owned() }
    }

    pub fn finish(&self, result: Result<Reply>, workspace: Option<&Workspace>) -> ExitCode {
        let (failure, reply) = match result {
            Ok(mut reply) => (reply.failure.take(), Some(reply)),
            Err(error) => (Some(error), None),
        };
        let next = reply.as_ref().and_then(|reply| self.next(reply, workspace));
        let side_effects = workspace.map(Workspace::take_side_effects).unwrap_or_default();
        let failure = failure.or_else(|| side_effects.hook_failure());
        let printed = match self.globals.json {
            true => print_json(&self.document(reply, failure.as_ref(), next, side_effects)),
            false => self.tell(reply, failure.as_ref(), next, &side_effects),
        };
        if !printed {
            self.aside(style("error:").red(), "cannot write to standard output");
        }
        ExitCode::from(failure.map_or(u8::from(!printed), |error| error.code.kind() as u8))
    }

    fn next(&self, reply: &Reply, workspace: Option<&Workspace>) -> Option<String> {
        let is_wanted = !self.globals.dry_run && (self.globals.json || !self.globals.quiet);
        let command = match &reply.next {
            NextStep::Implied if is_wanted => {
                let next = crate::commands::next(workspace?).ok()?;
                match next.waiting().filter(|_| !self.globals.json) {
                    Some(waiting) => waiting,
                    None => next.ready.into_iter().next()?.command.to_string(),
                }
            }
            NextStep::Command(command) if is_wanted => command.clone(),
            NextStep::Shown(command) if self.globals.json => command.clone()?,
            _ => return None,
        };
        Some(
            command
                .strip_prefix("stack ")
                .map_or(command.clone(), |rest| format!("{} {rest}", self.name)),
        )
    }

    fn document(
        &self,
        reply: Option<Reply>,
        failure: Option<&Error>,
        next: Option<String>,
        side_effects: SideEffects,
    ) -> Value {
        let role = reply.as_ref().map(|reply| reply.role);
        let mut document = reply.map_or(json!({}), |reply| (reply.json)());
        if let Some(error) = failure {
            document["error"] = json!(error);
        }
        if next.is_some() || role == Some(Role::Change) {
            document["next"] = json!(next);
        }
        if role == Some(Role::Change)
            || (!side_effects.warnings.is_empty() && role != Some(Role::Verbatim))
        {
            document["warnings"] = json!(side_effects.warnings);
        }
        if role == Some(Role::Change) || !side_effects.hooks.is_empty() {
            document["hooks"] = json!(side_effects.hooks);
        }
        if self.globals.dry_run && role.is_some_and(|role| role != Role::Verbatim) {
            document["dry_run"] = json!(true);
        }
        document
    }

    fn tell(
        &self,
        reply: Option<Reply>,
        failure: Option<&Error>,
        next: Option<String>,
        side_effects: &SideEffects,
    ) -> bool {
        let is_conflict_screen =
            reply.is_some() && failure.is_some_and(|error| error.code == Code::Conflict);
        let is_rehearsal = self.globals.dry_run
            && (is_conflict_screen
                || reply.as_ref().is_some_and(|reply| reply.role == Role::Change));
        let shown =
            reply.filter(|reply| !self.globals.quiet || is_rehearsal || reply.role != Role::Change);
        if is_rehearsal {
            self.aside(style("dry run:").cyan(), "nothing was changed; this is what would happen");
        }
        let printed = shown.is_none_or(|reply| {
            let text: String = reply.text.iter().flat_map(|line| [line, "\n"]).collect();
            print(&if reply.role == Role::Verbatim { text } else { self.renamed(&text) })
        });
        let mut noted = Vec::new();
        for run in &side_effects.hooks {
            match run.result {
                RunResult::Skipped if !noted.contains(&&run.hook) => {
                    noted.push(&run.hook);
                    self.aside(
                        style("warning:").yellow(),
                        &format!(
                            "skipped hook {}: {}{}",
                            run.hook,
                            run.reason.as_deref().unwrap_or_default(),
                            if run.event.starts_with("pre-") {
                                String::new()
                            } else {
                                format!(", and `stack hooks fire {}`", run.event)
                            }
                        ),
                    );
                }
                // Under `--quiet` its output was held back.
                RunResult::Failed if self.globals.quiet => {
                    drop(std::io::stderr().write_all(run.output.as_bytes()))
                }
                RunResult::Ok if self.globals.quiet => {
                    let output = console::strip_ansi_codes(&run.output);
                    for warning in output.lines().filter_map(|line| line.strip_prefix("warning: "))
                    {
                        self.aside(style("warning:").yellow(), warning);
                    }
                }
                _ => {}
            }
        }
        for warning in &side_effects.warnings {
            self.aside(style("warning:").yellow(), &warning.to_string());
        }
        match (failure, next) {
            (Some(_), _) if is_conflict_screen => {}
            (Some(error), _) => {
                self.aside(style("error:").red(), &error.message);
                self.aside(style("hint:").cyan(), &error.hint);
            }
            (None, Some(command)) => self.aside(style("next:").dim(), &command),
            (None, None) => {}
        }
        printed
    }

    fn aside(&self, label: console::StyledObject<&str>, text: &str) {
        tell(&format!("{} {}", label.bold().for_stderr(), self.renamed(&safe_block(text))));
    }

    fn renamed(&self, text: &str) -> String {
        ["`", "next: ", "also: "].iter().fold(text.to_owned(), |text, lead| {
            text.replace(&format!("{lead}stack "), &format!("{lead}{} ", self.name))
        })
    }
}
