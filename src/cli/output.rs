//! Prints a command's result on standard output, and everything else on standard error.

use std::process::ExitCode;

use console::{StyledObject, style};
use serde_json::{Value, json};

use super::Context;
use super::reply::{NextStep, Reply, Role};
use super::style::{safe_block, with_program_name};
use super::terminal::{print, print_json, stderr_line, write_stderr};
use crate::commands;
use crate::engine::Workspace;
use crate::engine::workspace::SideEffects;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Hint, hint};
use crate::hooks::RunResult;

/// All that there is to print when a command ends.
struct Output<'a> {
    cx: &'a Context,
    failure: Option<Error>,
    next: Option<String>,
    side_effects: SideEffects,
}

pub(super) fn finish(cx: &Context, result: Result<Reply>) -> ExitCode {
    let (failure, reply) = match result {
        Ok(mut reply) => (reply.failure.take(), Some(reply)),
        Err(error) => (Some(error), None),
    };
    let next = reply.as_ref().and_then(|reply| next_step(cx, &reply.next));
    let side_effects = cx.opened().map(Workspace::take_side_effects).unwrap_or_default();
    let mut failure = failure.or_else(|| side_effects.hook_failure());
    if let Some(ws) = cx.opened() {
        failure = failure.map(|error| error.map_hint(|hint| ws.for_named_plan(hint)));
    }
    let output = Output { cx, failure, next, side_effects };
    let printed = if cx.globals.json {
        print_json(&output.document(reply))
    } else {
        output.print_text(reply)
    };
    if !printed {
        labelled(style("error:").red(), "cannot write to standard output");
    }
    ExitCode::from(output.failure.map_or(u8::from(!printed), |error| error.code.kind() as u8))
}

fn next_step(cx: &Context, step: &NextStep) -> Option<String> {
    let Context { globals, program, .. } = cx;
    let is_wanted = !globals.dry_run && (globals.json || !globals.quiet);
    match step {
        NextStep::Implied if is_wanted => {
            let next = commands::next(cx.opened()?).ok()?;
            match next.waiting().filter(|_| !globals.json) {
                Some(waiting) => Some(waiting.render(|it| it.command_line(program))),
                None => Some(next.ready.first()?.command.command_line(program)),
            }
        }
        NextStep::Command(action) if is_wanted => Some(action.command_line(program)),
        NextStep::Shown(action) if globals.json => Some(action.command_line(program)),
        NextStep::Shell(line) if is_wanted => {
            Some(line.strip_prefix("stack ").map_or(line.clone(), |it| format!("{program} {it}")))
        }
        _ => None,
    }
}

fn labelled(label: StyledObject<&str>, text: &str) {
    stderr_line(&format!("{} {}", label.bold().for_stderr(), safe_block(text)));
}

impl Output<'_> {
    fn render(&self, hint: &Hint) -> String {
        hint.render(|action| action.command_line(&self.cx.program))
    }

    fn document(&self, reply: Option<Reply>) -> Value {
        let SideEffects { warnings, hooks, .. } = &self.side_effects;
        let role = reply.as_ref().map(|reply| reply.role);
        let is_change = role == Some(Role::Change);
        let mut document = reply.map_or(json!({}), |reply| (reply.json)());
        if let Some(error) = &self.failure {
            document["error"] = json!(error);
            document["error"]["hint"] = self.render(&error.typed_hint()).into();
        }
        if is_change || self.next.is_some() {
            document["next"] = json!(self.next);
        }
        if is_change || (!warnings.is_empty() && role != Some(Role::Verbatim)) {
            document["warnings"] = warnings.iter().map(|warning| self.render(warning)).collect();
        }
        if is_change || !hooks.is_empty() {
            document["hooks"] = json!(hooks);
        }
        if self.cx.globals.dry_run && role.is_some_and(|role| role != Role::Verbatim) {
            document["dry_run"] = json!(true);
        }
        document
    }

    fn print_text(&self, reply: Option<Reply>) -> bool {
        let Context { globals, program, .. } = self.cx;
        let is_conflict_screen =
            reply.is_some() && self.failure.as_ref().is_some_and(|it| it.code == Code::Conflict);
        let is_change = reply.as_ref().is_some_and(|reply| reply.role == Role::Change);
        let is_dry_run = globals.dry_run && (is_conflict_screen || is_change);
        if is_dry_run {
            labelled(style("dry run:").cyan(), "nothing was changed; this is what would happen");
        }
        let shown = reply.filter(|_| !globals.quiet || is_dry_run || !is_change);
        let printed = shown.is_none_or(|reply| {
            let text: String = reply.text.iter().flat_map(|line| [line, "\n"]).collect();
            let is_verbatim = reply.role == Role::Verbatim;
            print(&if is_verbatim { text } else { with_program_name(&text, program) })
        });
        self.print_warnings();
        match (&self.failure, &self.next) {
            (Some(_), _) if is_conflict_screen => {}
            (Some(error), _) => {
                labelled(style("error:").red(), &with_program_name(&error.message, program));
                labelled(style("hint:").cyan(), &self.render(&error.typed_hint()));
            }
            (None, Some(command)) => labelled(style("next:").dim(), command),
            (None, None) => {}
        }
        printed
    }

    fn print_warnings(&self) {
        let Context { globals, program, .. } = self.cx;
        let warn = |text: &str| labelled(style("warning:").yellow(), text);
        let mut skipped = Vec::new();
        for run in &self.side_effects.hooks {
            let hook = &run.hook;
            match run.result {
                RunResult::Skipped if !skipped.contains(&hook) => {
                    skipped.push(hook);
                    let why = with_program_name(run.reason.as_deref().unwrap_or_default(), program);
                    let mut warning = hint!("skipped hook {hook}: {why}");
                    if !run.event.starts_with("pre-") {
                        warning = hint!("{}, and {}", warning, Command::HooksFire.arg(&run.event));
                    }
                    warn(&self.render(&warning));
                }
                // With `--quiet`, the hook's output was not shown while it ran.
                RunResult::Failed if globals.quiet => write_stderr(run.output.as_bytes()),
                RunResult::Ok if globals.quiet => {
                    let output = with_program_name(&safe_block(&run.output), program);
                    output.lines().filter_map(|it| it.strip_prefix("warning: ")).for_each(warn);
                }
                _ => {}
            }
        }
        self.side_effects.warnings.iter().for_each(|warning| warn(&self.render(warning)));
    }
}
