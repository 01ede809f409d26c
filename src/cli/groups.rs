//! The commands grouped by job, for `--help`, the man page and the command reference.

use clap::Command;

/// A test in `args` checks that every command is here once.
pub(super) const GROUPS: [(&str, &[&str]); 8] = [
    ("Everyday", &["create", "commit", "amend", "log", "status", "submit", "sync", "land"]),
    ("Follow a plan", &["plan", "ticket", "phase", "task", "next", "start", "commit-phase"]),
    ("Move between branches", &["switch", "up", "down", "top", "bottom", "adopt", "get"]),
    ("Rebase and reshape", &["restack", "absorb", "reword", "fold", "split", "continue", "abort"]),
    ("Check and review", &["diff", "verify", "feedback", "forge", "reviewed", "complete"]),
    ("Undo and repair", &["undo", "redo", "history", "doctor"]),
    ("Work with agents", &["run", "answer", "logs", "address", "mcp", "skills"]),
    ("Learn and set up", &["demo", "hooks", "completions", "manual"]),
];

/// The subcommands of the command at `path`, under their headings. Only the top level has several.
pub(super) fn of<'a>(path: &[&str], command: &'a Command) -> Vec<(&'static str, Vec<&'a Command>)> {
    let find = |names: &[&str]| names.iter().flat_map(|it| command.find_subcommand(it)).collect();
    match path {
        [] => GROUPS.map(|(heading, names)| (heading, find(names))).into(),
        _ if command.has_subcommands() => vec![("Commands", command.get_subcommands().collect())],
        _ => Vec::new(),
    }
}
