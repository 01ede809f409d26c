//! Shell scripts that run on today's binary, or on the released one when recording.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::record::{self, Facts};
use crate::forges::{Host, Which};
use crate::harness::{BIN, Repo};

const FUNCTIONS: &str = include_str!("functions.sh");

pub fn binary() -> PathBuf {
    record::released_binary().unwrap_or(BIN.into())
}

/// What a command printed with `--json`.
pub struct Reply {
    /// The arguments.
    pub line: String,
    pub json: Value,
    pub exit: i32,
}

pub struct Scenario {
    pub repo: Repo,
    pub facts: Facts,
}

impl Scenario {
    pub fn new() -> Self {
        Self { repo: Repo::folder(), facts: Facts::default() }
    }

    /// A clone of the one repository of a fake GitHub.
    pub fn with_forge() -> (Self, Host) {
        let (host, repo) = Host::start(Which::Github);
        (Self { repo, facts: Facts::default() }, host)
    }

    /// The folder that holds the repository and its remote.
    pub fn home(&self) -> &Path {
        self.repo.root.parent().unwrap()
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.repo.command("sh");
        let script = format!("PATH=${{1%/*}}:$PATH\n{FUNCTIONS}{script}");
        command.args(["-ec", &script, "sh"]).arg(binary());
        command
    }

    /// Runs a script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = Repo::execute(self.shell(script));
        assert_eq!(ran.code, 0, "{script}\n{}{}", ran.out, ran.err);
        ran.out
    }

    /// Runs a script, and returns what its `ok` and `reply` commands printed.
    #[track_caller]
    pub fn replies(&self, script: &str) -> Vec<Reply> {
        let ran = Repo::execute(self.shell(&format!(": >~/replies\n{script}")));
        let text = fs::read_to_string(self.home().join("replies")).unwrap();
        let mut replies = Vec::new();
        for entry in text.split_terminator('\x1e') {
            let [code, line, json, exit] = entry.split('\x1f').collect::<Vec<_>>()[..] else {
                panic!("not a reply: {entry}");
            };
            let json: Value = serde_json::from_str(json).expect(entry);
            assert_eq!(json["error"]["code"].as_str().unwrap_or("ok"), code, "{line}: {json:#}");
            assert_eq!(exit == "0", code == "ok", "{line} exited {exit}");
            replies.push(Reply { line: line.into(), json, exit: exit.parse().unwrap() });
        }
        assert_eq!(ran.code, 0, "{script}\n{}{}", ran.out, ran.err);
        replies
    }
}
