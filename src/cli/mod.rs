//! The command line: arguments in, words or JSON out. The only layer that prints or prompts.

mod args;
mod commands;
mod complete;
mod context;
mod examples;
mod manual;
mod output;
mod prompt;
mod reply;
mod screens;
mod spinner;
mod style;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use args::Cli;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use context::Context;
use output::Output;
use reply::Reply;

use crate::error::{Code, Error, Result};

/// Runs the `stack` command with these arguments, the program's name first.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    crate::sys::survive_file_size_limit();
    let args: Vec<OsString> = args.into_iter().collect();
    if let Some(code) = complete::answer(&args) {
        return code;
    }
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(usage) => {
            // Only now are the examples worth building.
            let fuller = manual::with_examples(&program().1).try_get_matches_from(&args).err();
            return wrong_usage(&args, &with_our_word(&args, fuller.unwrap_or(usage)));
        }
    };
    cli.globals.color.apply();
    let output = Output::new(&args, &cli.globals);
    let mut context = Context::new(&cli.globals);
    let result = execute(&cli, &mut context);
    output.finish(result, context.opened())
}

/// The path that we were started by, and the name that we are installed under.
fn program() -> (PathBuf, String) {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("stack").to_owned();
    (path, name)
}

fn execute(cli: &Cli, context: &mut Context) -> Result<Reply> {
    for folder in &cli.globals.folder {
        std::env::set_current_dir(folder).map_err(|cause| {
            Error::new(
                Code::NotFound,
                format!("cannot go to {}: {cause}", folder.display()),
                "give `-C` a folder that exists",
            )
        })?;
    }
    match cli.command.run(context) {
        Err(error) if error.code == Code::AmbiguousPlan && context.is_interactive() => {
            let slug = prompt::pick_plan(&context.workspace()?.candidate_plans()?)?;
            context.choose_plan(&slug);
            cli.command.run(context)
        }
        result => result,
    }
}

/// Suggests our command for one of git's, which no likeness of spelling would find.
fn with_our_word(args: &[OsString], mut usage: clap::Error) -> clap::Error {
    let Some(typed) = usage.get(ContextKind::InvalidSubcommand).map(ToString::to_string) else {
        return usage;
    };
    let ours = match typed.as_str() {
        "rebase" => "restack",
        "log" => "status",
        "checkout" => "switch",
        _ => return usage,
    };
    let top = Cli::command();
    let mut before = args.iter().skip(1).take_while(|arg| **arg != *typed);
    if before.all(|arg| top.find_subcommand(arg).is_none()) {
        usage.insert(ContextKind::SuggestedSubcommand, ContextValue::String(ours.into()));
    }
    usage
}

/// Help, the version, or a mistake: as JSON too, if that was asked for.
fn wrong_usage(args: &[OsString], usage: &clap::Error) -> ExitCode {
    let wants_json = args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json");
    if usage.use_stderr() && wants_json {
        let text = usage.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let error =
            Error::new(Code::Usage, message, "`--help` after a command shows how it is used");
        output::print_json(&serde_json::json!({ "error": error }));
    } else {
        let _ = usage.print();
    }
    ExitCode::from(if usage.use_stderr() { Code::Usage.kind() as u8 } else { 0 })
}
