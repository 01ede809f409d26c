//! Every released command, alias, flag and value still parses.
//!
//! The record is a list of command lines. `--help` at the end of one succeeds only if all that
//! comes before it is valid, and keeps the command from running.

use regex::Regex;

use super::record::{self, Facts};
use super::scenario::binary;
use crate::harness::Repo;

/// The released help gives these values only in a sentence.
const UNLISTED_VALUES: [(&str, &str); 2] =
    [("--color", "auto, always, never"), ("--type", "bug, feature, refactor, infra")];

/// The help that the line prints, or `None` if the line is refused.
fn help(folder: &Repo, line: &str) -> Option<String> {
    let mut command = folder.command(binary().to_str().unwrap());
    command.args(line.split_whitespace()).arg("--help");
    let ran = Repo::execute(command);
    (ran.code == 0).then_some(ran.out)
}

#[test]
fn every_command_line_still_parses() {
    let folder = Repo::folder();
    if record::released_binary().is_some() {
        record::write("commands.txt", &lines_of(&folder, "stack"));
    }
    for wrong in ["nope", "plan nope", "sync --nope", "sync --push=1", "land --method=1", "top 1"] {
        assert!(help(&folder, wrong).is_none(), "--help hides the mistake in `{wrong}`");
    }

    let pair = Regex::new(r"(?m)^ +(-\w), (--[\w-]+)").unwrap();
    let (mut refused, mut short_flags) = (Vec::new(), Facts::default());
    for line in record::read("commands.txt").lines() {
        let Some(help) = help(&folder, line.strip_prefix("stack").unwrap()) else {
            refused.push(line.to_owned());
            continue;
        };
        let command = line.split(" -").next().unwrap();
        for found in pair.captures_iter(&help) {
            short_flags.add(command, format!("{}={}", &found[1], &found[2]));
        }
    }
    assert!(refused.is_empty(), "these are now refused: {refused:#?}");
    short_flags.assert_keeps("short-flags.tsv");
    let mut version = folder.command(binary().to_str().unwrap());
    version.arg("--version");
    assert_eq!(Repo::execute(version).code, 0);
}

/// Lines that use all that a command and its subcommands take. Reads the released help only.
fn lines_of(folder: &Repo, command: &str) -> String {
    let accepts = |args: &str| help(folder, &format!("{} {args}", &command["stack".len()..]));
    let text = accepts("").unwrap();
    let entry = Regex::new(r"(?m)^ {2,6}\S.*(\n+ {7,}\S.*)*").unwrap();
    let flag = Regex::new(r"^(-\w)?(?:, )?(--[\w-]+)?( <)?").unwrap();
    let list = |name: &str, entry: &str| -> Vec<String> {
        let found = Regex::new(&format!(r"\[{name}: ([^\]]+)\]")).unwrap().captures(entry);
        found.iter().flat_map(|found| found[1].split(", ")).map(str::to_owned).collect()
    };
    let (mut flags, mut positionals) = (Vec::new(), Vec::new());
    let (mut variants, mut subcommands) = (Vec::new(), String::new());
    let sections = Regex::new(r"(?m)^(Commands|Arguments|Options|Global options):\n(( .*)?\n)*");
    for section in sections.unwrap().captures_iter(&text) {
        for entry in entry.find_iter(&section[0]) {
            let entry = entry.as_str().split_whitespace().collect::<Vec<_>>().join(" ");
            let name = entry.split(' ').next().unwrap();
            let mut values = list("possible values", &entry);
            if let Some((_, described)) = entry.split_once("Possible values:") {
                let described = described.split(" - ").skip(1);
                values.extend(described.map(|value| value.split(':').next().unwrap().into()));
            }
            match &section[1] {
                "Commands" if name == "help" => {}
                "Commands" => {
                    for name in [name.to_owned()].into_iter().chain(list("alias(?:es)?", &entry)) {
                        subcommands += &lines_of(folder, &format!("{command} {name}"));
                    }
                }
                // It comes after `--`, where `--help` would be a path. The JSON scenarios pass it.
                "Arguments" if name == "[PATH]..." => {}
                "Arguments" => {
                    let value = values.first().map_or("1", String::as_str).to_owned();
                    positionals.extend(vec![value; 1 + usize::from(name.ends_with("..."))]);
                    variants.extend(values.iter().skip(1).map(|value| format!("--quiet {value}")));
                }
                // Indented notes below the options.
                _ if !name.starts_with('-') => {}
                _ => {
                    let found = flag.captures(&entry).unwrap();
                    let name = found.get(2).or(found.get(1)).unwrap().as_str();
                    let unlisted = UNLISTED_VALUES.iter().filter(|(flag, _)| *flag == name);
                    values.extend(unlisted.flat_map(|(_, list)| list.split(", ")).map(Into::into));
                    let used = match found.get(3) {
                        _ if ["--help", "--version"].contains(&name) => continue,
                        Some(_) => format!("{name}={}", values.first().map_or("1", String::as_str)),
                        None => name.to_owned(),
                    };
                    let is_own = &section[1] == "Options" || command == "stack";
                    let repeats = is_own && accepts(&format!("{used} {used}")).is_some();
                    flags.extend(vec![used; 1 + usize::from(repeats)]);
                    if is_own {
                        let others = values.iter().skip(1);
                        variants.extend(others.map(|value| format!("{name}={value}")));
                    }
                }
            }
        }
    }
    let all = [flags, positionals].concat().join(" ");
    let lines = [all].into_iter().chain(variants).map(|args| format!("{command} {args}\n"));
    lines.collect::<String>() + &subcommands
}
