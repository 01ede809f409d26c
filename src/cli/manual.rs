//! The command tree with its examples, as help, man pages and markdown.
//!
//! None of this is built unless help is asked for.

use clap::builder::{Resettable, StyledStr};
use clap::{Arg, Command};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::style::with_program_name;
use super::{examples, groups};

type Change<'a> = dyn Fn(&[&str], Command) -> Command + 'a;

/// Calls `change` on every command but clap's own `help`, with its path.
pub(super) fn each_command(mut root: Command, change: &Change) -> Command {
    fn visit(path: &[&str], command: Command, change: &Change) -> Command {
        change(path, command).mut_subcommands(|inner| match &*inner.get_name().to_owned() {
            "help" => inner,
            name => visit(&[path, &[name]].concat(), inner, change),
        })
    }
    // A command's arguments are only defined once it is typed, or here.
    root.build();
    visit(&[], root, change)
}

/// The tree under the installed name, with help for the common arguments that have none.
fn described(root: Command, program: &str) -> Command {
    let renamed = |text: &StyledStr| with_program_name(&text.to_string(), program);
    let describe = |arg: Arg| {
        let help = arg.get_help().map(renamed).unwrap_or_default();
        let what = match arg.get_id().as_str() {
            _ if !arg.is_positional() || !(help.is_empty() || help.starts_with('[')) => "",
            "ticket" => "A slug or a position",
            "phase" => "TICKET/N",
            "position" => "The new position, counted from 1",
            "event" => "The event",
            "fact" => "The fact",
            _ => "",
        };
        arg.help(format!("{what} {help}").trim().to_owned())
    };
    each_command(root.name(program.to_owned()), &|_, command| {
        let about = command.get_about().map(renamed).unwrap_or_default();
        let notes = command.get_after_help().map(|notes| StyledStr::from(renamed(notes)));
        command.about(about).after_help(Resettable::from(notes)).mut_args(describe)
    })
}

fn about(command: &Command) -> String {
    command.get_about().unwrap_or_default().to_string()
}

fn example_lines(program: &str, path: &[&str], command: &Command) -> Vec<String> {
    examples::of(path, command).iter().map(|words| format!("{program} {words}")).collect()
}

/// The tree for `--help`.
pub(super) fn with_help(root: Command, program: &str) -> Command {
    let bold = *root.get_styles().get_header();
    let root = each_command(described(root, program), &|path, command| {
        let notes = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
        let lines = example_lines(program, path, &command).join("\n  ");
        command.after_help(format!("{notes}{bold}Examples:{bold:#}\n  {lines}"))
    });
    // clap has only one heading for subcommands, so the list is written into the template.
    let literal = *root.get_styles().get_literal();
    let width = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (heading, commands) in groups::of(&[], &root) {
        template += &format!("\n{bold}{heading}:{bold:#}\n");
        for it in commands {
            template += &format!("  {literal}{:width$}{literal:#}  {}\n", it.get_name(), about(it));
        }
    }
    root.help_template(format!("{template}\n{bold}Options:{bold:#}\n{{options}}{{after-help}}"))
}

/// Calls `read` on every command with its path, in the order of the help.
pub(super) fn visit_all(root: Command, program: &str, read: &mut impl FnMut(&[&str], &Command)) {
    fn visit(path: &[&str], command: &Command, read: &mut impl FnMut(&[&str], &Command)) {
        read(path, command);
        for inner in groups::of(path, command).into_iter().flat_map(|(_, commands)| commands) {
            visit(&[path, &[inner.get_name()]].concat(), inner, read);
        }
    }
    visit(&[], &described(root.disable_help_subcommand(true), program), read);
}

fn usage(command: &Command) -> String {
    command.clone().render_usage().to_string().trim_start_matches("Usage: ").to_owned()
}

/// Each page's file name and text.
pub(super) fn man_pages(root: Command, program: &str) -> Vec<(String, Vec<u8>)> {
    let mut pages = Vec::new();
    visit_all(root, program, &mut |path, command| {
        // Global options are only on the first page.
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
        let mut roff = Roff::new();
        for (heading, commands) in groups::of(path, command) {
            roff.control("SH", [&*heading.to_uppercase()]);
            for inner in commands {
                let name = [&[program], path, &[inner.get_name()]].concat().join("-");
                roff.control("TP", []).text([roman(name + "(1)")]).text([roman(about(inner))]);
            }
        }
        page.extend(roff.to_roff().into_bytes());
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
pub(super) fn markdown(root: Command, program: &str) -> String {
    let mut text = format!(
        "# Commands\n\nThis page is generated: `cargo run -q -- manual --markdown >docs/commands.md`. \
         `{program} COMMAND --help` says the same.\n"
    );
    visit_all(root, program, &mut |path, command| {
        let level = if path.len() > 1 { "###" } else { "##" };
        let title = [&[program], path].concat().join(" ");
        let mut parts = vec![format!("{level} {title}"), format!("{}.", about(command))];
        for (heading, commands) in groups::of(path, command) {
            let link = |name: &str| format!("[`{name}`](#{}-{name})", title.replace(' ', "-"));
            parts
                .extend(table(heading, commands.iter().map(|it| [link(it.get_name()), about(it)])));
        }
        parts.extend((!command.has_subcommands()).then(|| format!("`{}`", usage(command))));
        let is_own =
            |arg: &&Arg| path.is_empty() || !(arg.is_global_set() || arg.get_id() == "help");
        let heading = if path.is_empty() { "Global options" } else { "Arguments" };
        parts.extend(table(heading, command.get_arguments().filter(is_own).map(row)));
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
    (!rows.is_empty()).then(|| format!("| {heading} | |\n|---|---|{rows}"))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        visit_all(Cli::command(), "stack", &mut |path, command| {
            let lines = example_lines("stack", path, command);
            assert!(!lines.is_empty(), "src/cli/examples.rs has none for {path:?}");
            for line in lines {
                let parsed = Cli::try_parse_from(shell_words::split(&line).unwrap());
                parsed.map(drop).unwrap_or_else(|error| panic!("{line}\n{error}"));
            }
        });
    }
}
