//! The command tree with its examples, as help, man pages and markdown.
//!
//! None of this is built for a command that runs: only when help is asked for.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::args::Cli;
use super::examples;

/// Calls `change` on every command, with the words that lead to it.
pub(super) fn each_command(
    command: Command,
    change: &impl Fn(&[&str], Command) -> Command,
) -> Command {
    fn visit(
        path: &[&str],
        command: Command,
        change: &impl Fn(&[&str], Command) -> Command,
    ) -> Command {
        change(path, command).mut_subcommands(|inner| {
            let name = inner.get_name().to_owned();
            visit(&[path, &[&*name]].concat(), inner, change)
        })
    }
    visit(&[], command, change)
}

/// The tree, with words for the common arguments that have none of their own.
fn described(program: &str) -> Command {
    let describe = |arg: Arg| {
        let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        let what = match arg.get_id().as_str() {
            _ if !arg.is_positional() || !(help.is_empty() || help.starts_with('[')) => return arg,
            "ticket" => "A slug or a position",
            "phase" => "TICKET/N",
            "position" => "Where it goes, counted from 1",
            "event" => "The event",
            "fact" => "The fact",
            _ => return arg,
        };
        arg.help(format!("{what} {help}").trim_end().to_owned())
    };
    each_command(Cli::command().name(program.to_owned()), &|_, command| command.mut_args(describe))
}

fn example_lines(program: &str, path: &[&str], command: &Command) -> Vec<String> {
    examples::of(path, command).iter().map(|words| format!("{program} {words}")).collect()
}

/// The tree for `--help`.
pub(super) fn with_examples(program: &str) -> Command {
    each_command(described(program), &|path, command| {
        let heading = command.get_styles().get_header();
        let mut text =
            command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
        let lines = example_lines(program, path, &command).join("\n  ");
        let _ = write!(text, "{heading}Examples:{heading:#}\n  {lines}");
        command.after_help(text)
    })
}

/// Every command with its path, each before its own commands.
fn flattened(program: &str, read: &mut impl FnMut(&[&str], &Command)) {
    fn visit(path: &[&str], command: &Command, read: &mut impl FnMut(&[&str], &Command)) {
        read(path, command);
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            visit(&[path, &[inner.get_name()]].concat(), inner, read);
        }
    }
    let mut root = described(program).disable_help_subcommand(true);
    root.build();
    visit(&[], &root, read);
}

fn usage(command: &Command) -> String {
    command.clone().render_usage().to_string().trim_start_matches("Usage: ").to_owned()
}

/// Each page's file name and text.
pub(super) fn man_pages(program: &str) -> Vec<(String, Vec<u8>)> {
    let mut pages = Vec::new();
    flattened(program, &mut |path, command| {
        // They are on the first page.
        let hide_global = |arg: Arg| match arg.is_global_set() && !path.is_empty() {
            true => arg.hide(true),
            false => arg,
        };
        let man = Man::new(command.clone().mut_args(hide_global))
            .source(format!("{program} {}", env!("CARGO_PKG_VERSION")))
            // An empty argument would be left out, and the source taken for the date.
            .date(" ")
            .manual("User Commands");
        let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let above = path.split_last().map(|(_, above)| [&[program], above].concat().join("-"));
        let mut page = Vec::new();
        // Writing to memory cannot fail.
        let _ = man.render_title(&mut page).and(man.render_name_section(&mut page));
        // The crate's own synopsis leaves out options' values, and the `--` before paths.
        page.extend(section("SYNOPSIS", [usage(command)]));
        if command.has_subcommands() {
            let _ = man.render_subcommands_section(&mut page);
        }
        let _ = man.render_options_section(&mut page);
        page.extend(section("NOTES", notes.lines().map(|line| line.trim().to_owned())));
        page.extend(section("EXAMPLES", example_lines(program, path, command)));
        page.extend(section("SEE ALSO", above.map(|page| format!("{page}(1)"))));
        pages.push((man.get_filename(), page));
    });
    pages
}

/// A section of a man page, or nothing if it has no lines.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> Vec<u8> {
    let mut roff = Roff::new();
    for (index, line) in lines.into_iter().enumerate() {
        match index {
            0 => roff.control("SH", [title]),
            _ => roff.control("br", []),
        };
        roff.text([roman(line)]);
    }
    roff.to_roff().into_bytes()
}

/// The command reference.
pub(super) fn markdown(program: &str) -> String {
    let mut text = format!(
        "# Commands\n\nThis page is generated: `cargo run -q -- manual --markdown >docs/commands.md`. \
         `{program} COMMAND --help` says the same.\n"
    );
    flattened(program, &mut |path, command| {
        let level = if path.len() > 1 { "###" } else { "##" };
        let title = [&[program], path].concat().join(" ");
        let mut parts = vec![format!("{level} {title}")];
        parts.extend(
            command
                .get_about()
                .map(|about| format!("{}.", about.to_string().trim_end_matches('.'))),
        );
        if command.has_subcommands() {
            let rows =
                command.get_subcommands().filter(|inner| !inner.is_hide_set()).map(|inner| {
                    let (name, about) = (inner.get_name(), inner.get_about().unwrap_or_default());
                    [format!("[`{name}`](#{}-{name})", title.replace(' ', "-")), about.to_string()]
                });
            parts.extend(table("command", rows));
        } else {
            parts.push(format!("`{}`", usage(command)));
        }
        let is_own =
            |arg: &&Arg| path.is_empty() || !(arg.is_global_set() || arg.get_id() == "help");
        let args = command.get_arguments().filter(|arg| !arg.is_hide_set()).filter(is_own);
        parts.extend(table(
            if path.is_empty() { "global option" } else { "argument" },
            args.map(row),
        ));
        parts.extend(command.get_after_help().map(|notes| match notes.to_string() {
            notes if notes.contains("\n ") => format!("```\n{notes}\n```"),
            notes => notes,
        }));
        if !command.has_subcommands() {
            parts.push(format!("```sh\n{}\n```", example_lines(program, path, command).join("\n")));
        }
        text.extend(parts.iter().map(|part| format!("\n{part}\n")));
    });
    text
}

fn row(arg: &Arg) -> [String; 2] {
    let short = arg.get_short().filter(|_| arg.get_long().is_some());
    let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() && !arg.is_hide_possible_values_set() {
        let values: Vec<_> =
            arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
        help.extend((!values.is_empty()).then(|| format!(" ({})", values.join(", "))));
        help.extend(
            arg.get_default_values().iter().map(|it| format!(" [default: {}]", it.display())),
        );
    }
    [format!("`{}{arg}`", short.map(|letter| format!("-{letter}, ")).unwrap_or_default()), help]
}

fn table(heading: &str, rows: impl Iterator<Item = [String; 2]>) -> Option<String> {
    let rows = rows.map(|cells| cells.map(|cell| cell.trim().replace('|', "\\|")));
    let rows: String = rows.map(|[name, meaning]| format!("\n| {name} | {meaning} |")).collect();
    (!rows.is_empty()).then(|| format!("| {heading} | meaning |\n|---|---|{rows}"))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        flattened("stack", &mut |path, command| {
            let lines = example_lines("stack", path, command);
            assert!(!lines.is_empty(), "src/cli/examples.rs has none for {path:?}");
            for line in lines {
                let parsed = Cli::try_parse_from(shell_words::split(&line).unwrap());
                parsed.map(drop).unwrap_or_else(|error| panic!("{line}\n{error}"));
            }
        });
    }
}
