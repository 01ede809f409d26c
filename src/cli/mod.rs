//! The command line: it parses arguments, and prints text or JSON. The only layer that prints or prompts.

mod args;
mod commands;
mod complete;
mod context;
mod examples;
mod groups;
mod manual;
mod output;
mod prompt;
mod reply;
mod screens;
mod spinner;
mod style;
mod terminal;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use args::Cli;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};
use context::Context;
use reply::{NextStep, Reply};

use crate::error::{Code, Error, Result};
use crate::hint::{Flag, hint};

/// Runs the `stack` command with these arguments, the program's name first.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    crate::sys::survive_file_size_limit();
    crate::sys::keep_freed_memory();
    let args: Vec<OsString> = args.into_iter().collect();
    if let Some(code) = complete::answer(&args) {
        return code;
    }
    let program = program_name(args.first());
    let Cli { globals, command } =
        match Cli::parse_quickly(&args).map_or_else(|| Cli::try_parse_from(&args), Ok) {
            Ok(cli) => cli,
            Err(usage) if usage.kind() == ErrorKind::DisplayVersion => {
                let version = Cli::command().name(program).render_version();
                return ExitCode::from(u8::from(!terminal::print(&version)));
            }
            Err(usage) => {
                // The full help is built only here, so that a normal start does not pay for it.
                let full = manual::with_help(Cli::command(), &program).try_get_matches_from(&args);
                return print_usage(
                    &args,
                    &suggest_for_git_command(&args, full.err().unwrap_or(usage)),
                );
            }
        };
    globals.color.apply();
    let mut context = Context::new(globals, program);
    let result = execute(command, &args, &mut context);
    output::finish(&context, result)
}

/// The name that `stack` is installed under, given the path that started it.
fn program_name(path: Option<&OsString>) -> String {
    path.and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or("stack").to_owned()
}

fn execute(command: args::Command, args: &[OsString], context: &mut Context) -> Result<Reply> {
    for folder in &context.globals.folder {
        std::env::set_current_dir(folder).map_err(|cause| {
            let message = format!("cannot go to {}: {cause}", folder.display());
            Error::new(Code::NotFound, message, "give `-C` a folder that exists")
        })?;
    }
    match command.run(context) {
        Err(error) if error.code == Code::AmbiguousPlan && context.is_interactive() => {
            let slug = prompt::pick_plan(&context.workspace()?.candidate_plans()?)?;
            context.choose_plan(&slug);
            Cli::parse_from(args).command.run(context)
        }
        result => result,
    }
}

/// Suggests our name for a command of git or Graphite. clap only suggests names with a similar spelling.
fn suggest_for_git_command(args: &[OsString], mut usage: clap::Error) -> clap::Error {
    let Some(typed) = usage.get(ContextKind::InvalidSubcommand).map(ToString::to_string) else {
        return usage;
    };
    let ours = match typed.as_str() {
        "rebase" => "restack",
        "squash" => "phase squash",
        "delete" => "ticket delete",
        "untrack" => "plan abandon",
        "move" | "reorder" => "ticket move",
        "rename" => "ticket edit --branch",
        "pr" => "forge",
        _ => return usage,
    };
    let top = Cli::command();
    let mut before = args.iter().skip(1).take_while(|arg| **arg != *typed);
    if before.all(|arg| top.find_subcommand(arg).is_none()) {
        usage.insert(ContextKind::SuggestedSubcommand, ContextValue::String(ours.into()));
    }
    usage
}

/// Prints help, the version or a usage error. With `--json`, the error is JSON.
fn print_usage(args: &[OsString], usage: &clap::Error) -> ExitCode {
    let wants_json = args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json");
    if usage.use_stderr() && wants_json {
        let text = usage.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let hint = hint!("{} after a command shows how it is used", Flag::Help);
        terminal::print_json(
            &serde_json::json!({ "error": Error::new(Code::Usage, message, hint) }),
        );
    } else {
        let _ = usage.print();
    }
    ExitCode::from(if usage.use_stderr() { Code::Usage.kind() as u8 } else { 0 })
}
