//! The shape of the source: imports run one way, no module is too large, and things have one home.

mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use source::{Module, Source};

use crate::harness::Repo;

/// A top-level module may import only from the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["main"],
    &["cli"],
    &["mcp"],
    &["agents"],
    &["commands"],
    &["team"],
    &["plans"],
    &["engine"],
    &["txn", "hooks", "forge"],
    &["store", "git", "formats"],
    &["fault"],
    &["model", "sys", "progress"],
    &["error"],
    &["hint"],
];

static SOURCE: LazyLock<Source> = LazyLock::new(Source::read);

fn row(module: &Module) -> usize {
    let row = LAYERS.iter().position(|row| row.contains(&&*module[0]));
    row.unwrap_or_else(|| panic!("`{}` is in no layer", module[0]))
}

fn upward_imports(source: &Source) -> Vec<String> {
    let uses =
        source.uses().into_iter().filter(|(user, used)| !user.is_empty() && !used.is_empty());
    uses.filter(|(user, used)| user[0] != used[0] && row(used) <= row(user))
        .map(|(user, used)| format!("{} uses {}", user.join("::"), used.join("::")))
        .collect()
}

/// The uses between siblings that are on a cycle. A parent and its own children may use each other.
fn cycles(source: &Source) -> Vec<String> {
    let mut edges = BTreeSet::new();
    for (user, used) in source.uses() {
        if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
            edges.insert((user[..=fork].join("::"), used[..=fork].join("::")));
        }
    }
    // What is left once no edge begins at a source or ends at a sink.
    loop {
        let before = edges.clone();
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = before.iter().cloned().unzip();
        edges.retain(|(from, to)| used.contains(from) && users.contains(to));
        if edges == before {
            return edges.iter().map(|(from, to)| format!("{from} uses {to}")).collect();
        }
    }
}

#[test]
fn a_module_imports_only_from_the_rows_below() {
    assert_eq!(upward_imports(&SOURCE), [""; 0]);
}

#[test]
fn sibling_modules_form_no_cycle_at_any_depth() {
    assert_eq!(cycles(&SOURCE), [""; 0]);
}

/// A method needs no import, so one that is added from elsewhere would hide calls from these tests.
#[test]
fn a_types_methods_are_defined_beside_it() {
    assert_eq!(SOURCE.distant_impls(), [""; 0]);
}

#[test]
fn the_checks_see_through_re_exports_and_methods() {
    let source = Source::of(&[
        ("engine", "mod a; pub use a::Work; use b::{self, inner::helper};"),
        ("engine/a", "pub struct Work; fn f() { super::helper(); \"crate::cli::text\"; }"),
        ("engine/b", "use crate::engine::Work; // crate::cli::comment"),
        ("engine/b/inner", "pub fn helper() { crate::team::push() }"),
        ("git", "pub struct Repo;"),
        ("git/x", "use super::Repo; impl Repo { fn x(&self) { self.y() } }"),
        ("git/y", "use super::Repo; impl Repo { fn y(&self) { self\n.x() } }"),
        ("team", "use crate::git::Repo; impl Repo { fn push() {} }"),
    ]);
    assert_eq!(upward_imports(&source), ["engine::b::inner uses team"]);
    let both_ways = ["engine::a uses engine::b", "engine::b uses engine::a"];
    assert_eq!(cycles(&source), [both_ways, ["git::x uses git::y", "git::y uses git::x"]].concat());
    assert_eq!(source.distant_impls(), ["team has methods of git::Repo"]);
}

#[test]
fn no_module_holds_over_a_fifth_of_the_code() {
    let mut sizes = BTreeMap::new();
    for (module, file) in &SOURCE.files {
        *sizes.entry(module.first().cloned()).or_insert(0) += file.text.lines().count();
    }
    let total: usize = sizes.values().sum();
    assert!(sizes.values().all(|size| size * 5 <= total), "of {total} lines: {sizes:?}");
}

#[test]
fn each_command_has_a_file_of_its_name() {
    let (repo, source) = (Repo::new(), &*SOURCE);
    let elsewhere = &source.files[&vec!["commands".to_owned()]].text;
    let listed = Regex::new(r"(?m)^  ([a-z][a-z-]*) {2,}\S").unwrap();
    for parent in [&[][..], &["plan"]] {
        let help = repo.stack(&[parent, &["--help"]].concat().join(" "));
        let names: Vec<_> = listed.captures_iter(&help).map(|it| it[1].to_owned()).collect();
        assert!(names.len() > 15, "{help}");
        for name in names.iter().filter(|name| *name != "help") {
            let typed = [parent, &[name]].concat();
            let module = ["commands"].iter().chain(&typed).map(|word| word.replace('-', "_"));
            assert!(
                source.files.contains_key(&module.collect::<Module>())
                    || elsewhere.contains(&format!("`stack {}`", typed.join(" "))),
                "`stack {}` has no file, and commands/mod.rs does not say where it is",
                typed.join(" ")
            );
        }
    }
}

#[test]
fn each_outside_system_has_one_home() {
    let homes = [
        ("git2::", "git"),
        ("rusqlite", "store"),
        ("nix::", "sys"),
        ("std::os::", "sys"),
        ("ureq", "forge"),
        ("rmcp::", "mcp"),
        ("indicatif", "cli"),
        ("clap::", "cli"),
        ("dialoguer", "cli"),
        ("println!", "cli"),
    ];
    for (module, file) in &SOURCE.files {
        for (name, home) in homes {
            let is_home = module.first().is_some_and(|top| top == home);
            assert!(is_home || !file.code.contains(name), "{} uses {name}", module.join("::"));
        }
    }
}

/// MCP cannot turn a command line in a string into a tool call.
#[test]
fn below_the_cli_a_hint_names_a_command_as_a_typed_action() {
    // These write text for a forge, a plan file or a prompt.
    let writers =
        ["cli", "formats::write", "team::section", "team::epics::pages", "agents::intake"];
    for (module, file) in &SOURCE.files {
        let name = module.join("::");
        let product = file.text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut code = product.lines().filter(|line| !line.trim_start().starts_with("//"));
        let untyped = code.find(|line| line.contains("`stack "));
        let is_writer = writers.iter().any(|writer| name.starts_with(writer));
        assert!(is_writer || untyped.is_none(), "{name} should use `hint!`: {untyped:?}");
    }
}
