//! Shell completion. The shell's script calls us back at each Tab, so plans and tickets are live.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory};
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::Shells;

use super::args::Cli;
use super::commands::completions::VARIABLE;
use super::manual::each_command;
use super::style::clipped;
use super::terminal::print;
use crate::commands;
use crate::engine::Workspace;
use crate::engine::skills::Library;
use crate::error::Result;
use crate::model::Plan;

/// What an argument names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Plan,
    Ticket,
    Phase,
    Task,
    Skill,
}

/// Answers the shell, if it asks for completions. `args` are the program, `--` and the typed words.
pub(super) fn answer(args: &[OsString]) -> Option<ExitCode> {
    let shells = Shells::builtins();
    let shell = shells.completer(&std::env::var(VARIABLE).ok()?)?;
    let words = args.get(2..).filter(|words| args[1] == "--" && !words.is_empty())?;
    let cursor = std::env::var("_CLAP_COMPLETE_INDEX").ok().and_then(|index| index.parse().ok());
    let before = &words[..cursor.unwrap_or(words.len() - 1).min(words.len())];
    let wants_flag =
        words.get(before.len()).is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));

    for folder in values_of("-C", before) {
        let in_home =
            folder.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let _ = std::env::set_current_dir(in_home.unwrap_or(folder.into()));
    }
    let plan = values_of("--plan", words).pop();
    let mut command = each_command(Cli::command(), &|path, command: Command| {
        command.mut_args(|arg| match subject(path, &arg) {
            Some(subject) => {
                let plan = plan.clone();
                // Errors are ignored here: the command reports them when it runs.
                arg.add(ArgValueCandidates::new(move || {
                    candidates(subject, plan.as_deref()).unwrap_or_default()
                }))
            }
            None => arg,
        })
    });
    if !wants_flag {
        // Hidden flags are offered only if nothing else is, so a single ticket completes at once.
        command = each_command(command, &|_, command| {
            command.mut_args(|arg| {
                let is_flag = !arg.is_positional();
                arg.hide(is_flag)
            })
        });
    }
    let mut text = Vec::new();
    let here = std::env::current_dir().ok();
    let written = shell.write_complete(&mut command, words.to_vec(), here.as_deref(), &mut text);
    let printed = written.is_ok() && print(&String::from_utf8_lossy(&text));
    Some(ExitCode::from(u8::from(!printed)))
}

/// What was given to an option, in a line too unfinished to parse.
fn values_of(option: &str, words: &[OsString]) -> Vec<String> {
    // bash makes three words of `--plan=SLUG`.
    let words = words.iter().filter_map(|word| word.to_str()).filter(|word| *word != "=");
    let next = words.clone().skip(1).chain([""]);
    let values = words.zip(next).filter_map(|(word, next)| match word.strip_prefix(option)? {
        "" => Some(next),
        joined => joined.strip_prefix('='),
    });
    values.map(str::to_owned).collect()
}

fn subject(path: &[&str], arg: &Arg) -> Option<Subject> {
    match (path, arg.get_id().as_str()) {
        (_, "plan") | (["plan", "use" | "push" | "pull"], "slug") => Some(Subject::Plan),
        (_, "ticket" | "after" | "on") => Some(Subject::Ticket),
        (_, "phase") => Some(Subject::Phase),
        (["task", ..], "task") => Some(Subject::Task),
        (_, "skill" | "skills") => Some(Subject::Skill),
        _ => None,
    }
}

fn candidates(subject: Subject, slug: Option<&str>) -> Result<Vec<CompletionCandidate>> {
    let workspace = Workspace::open(".").map(|workspace| match slug {
        Some(slug) => workspace.with_plan(slug),
        None => workspace,
    });
    let named: Vec<(String, String)> = match subject {
        Subject::Skill => {
            let skills = Library::of(workspace.ok().as_ref())?.all().into_iter();
            // bash puts a candidate on the line unquoted, and a folder can be called anything.
            let plain = skills
                .filter(|it| it.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)));
            plain.map(|skill| (skill.name, skill.description)).collect()
        }
        Subject::Plan => {
            let plans = commands::plan::list(&workspace?, true)?.into_iter();
            plans.map(|listed| (listed.plan.slug.to_string(), listed.plan.intent)).collect()
        }
        _ => selectors(&workspace?.plan()?, subject),
    };
    let candidate = |(value, help): (String, String)| {
        CompletionCandidate::new(value).help(Some(clipped(&help, 60).into()))
    };
    Ok(named.into_iter().map(candidate).collect())
}

/// The plan's tickets, phases or tasks, each with its name.
fn selectors(plan: &Plan, subject: Subject) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for ticket in &plan.tickets {
        found.push((Subject::Ticket, ticket.slug.to_string(), &ticket.name));
        for (phase, n) in ticket.phases.iter().zip(1..) {
            found.push((Subject::Phase, format!("{}/{n}", ticket.slug), &phase.name));
            for (task, m) in phase.tasks.iter().zip(1..) {
                found.push((Subject::Task, format!("{}/{n}/{m}", ticket.slug), &task.text));
            }
        }
    }
    let wanted = found.into_iter().filter(|(kind, ..)| *kind == subject);
    wanted.map(|(_, selector, name)| (selector, name.clone())).collect()
}
