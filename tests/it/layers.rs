//! Imports run one way, and each outside system has one home.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only from the lines below its own.
const LAYERS: &[&[&str]] = &[
    &["lib", "main"],
    &["cli"],
    &["mcp", "intake"],
    &["run", "consensus"],
    &["ops"],
    &["txn", "hooks", "forge"],
    &["store", "git", "formats"],
    &["fault"],
    &["model", "sys", "progress"],
    &["error"],
    &["hint"],
];

/// Each source file, with its top-level module and its text.
fn sources() -> Vec<(PathBuf, String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut waiting, mut found) = (vec![src.clone()], Vec::new());
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let top = path.strip_prefix(&src).unwrap().iter().next().unwrap().to_str().unwrap();
            found.push((
                path.clone(),
                top.trim_end_matches(".rs").to_owned(),
                fs::read_to_string(&path).unwrap(),
            ));
        }
    }
    assert!(found.len() > LAYERS.len());
    found
}

#[test]
fn a_module_imports_only_from_below() {
    let depth = |module: &str| {
        LAYERS
            .iter()
            .position(|line| line.contains(&module))
            .unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for (path, module, text) in sources() {
        for used in import.captures_iter(&text) {
            assert!(
                used[1] == module || depth(&used[1]) > depth(&module),
                "{} imports {}",
                path.display(),
                &used[1]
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
    for (path, module, text) in
        sources().into_iter().filter(|(path, ..)| !path.ends_with("tests.rs"))
    {
        for (name, home) in homes {
            assert!(module == home || !text.contains(name), "{} uses {name}", path.display());
        }
    }
}
