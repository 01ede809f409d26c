//! Runs one command again and again from the same state, killing it somewhere else each time.
//!
//! Wherever the kill lands, the next command must leave the plan, the branches and every file as
//! they were before the command or as they are after it. Running it again must then finish the job.

use std::fmt::Write;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use regex::Regex;

use crate::harness::sample::fault_points;
use crate::harness::*;

/// The folders of a test's home that commands change.
const FOLDERS: [&str; 3] = ["work", "tree", "origin.git"];

/// A program that git runs half-way through its work, and that kills the process group.
#[derive(Clone, Copy, Debug)]
pub enum Trap {
    /// Some files are written, and `shared` is deleted.
    Checkout,
    /// Refs are locked.
    Refs,
}

impl Trap {
    pub fn command(self, r: &Repo, line: &str) -> Command {
        let (key, value) = match self {
            Self::Checkout => {
                r.write(".git/info/attributes", "shared filter=trap\n");
                ("filter.trap.smudge", "kill -9 0".into())
            }
            Self::Refs => {
                r.script(
                    "../trap/reference-transaction",
                    "if grep -q refs/remotes; then kill -9 0; fi",
                );
                ("core.hooksPath", r.root.join("../trap").into_os_string())
            }
        };
        let mut command = in_own_group(r, line);
        command
            .env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", key)
            .env("GIT_CONFIG_VALUE_0", value);
        command
    }
}

pub fn in_own_group(r: &Repo, line: &str) -> Command {
    let mut command = r.command(BIN);
    command.args(line.split(' ')).process_group(0);
    command
}

/// Runs `stack` until that fault point. `None` if it ended first.
pub fn kill_at(r: &Repo, point: &str, line: &str) -> Option<String> {
    let mut command = in_own_group(r, line);
    command.env("STACK_KILL_AT", point);
    let ran = Repo::execute(command);
    (ran.code == -1).then(|| ran.err.lines().last().unwrap().to_owned())
}

#[derive(Clone, PartialEq)]
struct State {
    /// The plan, the branches, the worktrees and their files.
    kept: String,
    /// What is staged and what is pushed, which a command that was dropped may have changed.
    rest: String,
}

pub struct Scene {
    r: Repo,
    line: &'static str,
    saved: tempfile::TempDir,
    traps: Vec<Trap>,
    before: State,
    after: State,
    exit: i32,
    took: Duration,
}

impl Scene {
    pub fn new(r: Repo, line: &'static str) -> Self {
        let (saved, before) = (save(&r), state(&r));
        let began = Instant::now();
        let ran = r.run(line);
        assert!(matches!(ran.code, 0 | 3), "{}", ran.err);
        let (took, after) = (began.elapsed(), state(&r));
        assert!(before.kept != after.kept, "`{line}` changes nothing");
        Self { r, line, saved, traps: Vec::new(), before, after, exit: ran.code, took }
    }

    pub fn with(mut self, trap: Trap) -> Self {
        self.traps.push(trap);
        self
    }

    /// Makes the command to kill the one that recovers from a kill at `point`.
    pub fn recovering_from(self, point: &str) -> Self {
        self.restore();
        kill_at(&self.r, point, self.line).unwrap();
        Self { line: "status", saved: save(&self.r), before: self.after.clone(), ..self }
    }

    pub fn kill_at_fault_points(&self, seed: u64) {
        for nth in fault_points(seed) {
            self.restore();
            let Some(point) = kill_at(&self.r, &nth.to_string(), self.line) else {
                return assert!(nth > 4, "`{}` has too few fault points", self.line);
            };
            let when = format!("{point} (point {nth})");
            self.finish(self.recover(&when), &when);
            let findings = self.r.json("doctor --fix")["findings"].take();
            for finding in findings.as_array().unwrap().iter().filter(|it| it["state"] != "note") {
                has(finding["message"].as_str().unwrap(), "belong to no operation");
            }
        }
    }

    pub fn kill_inside_git(&self) {
        for trap in &self.traps {
            self.restore();
            let ran = Repo::execute(trap.command(&self.r, self.line));
            assert_eq!(ran.code, -1, "{trap:?} did not spring: {}", ran.err);
            let when = format!("killed by {trap:?}");
            self.finish(self.recover(&when), &when);
        }
    }

    /// Only kills that land count. The seed fixes how far into the command each is aimed.
    pub fn kill_at_random(&self, seed: u64, kills: usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut span, mut landed) = (self.took, 0);
        while landed < kills {
            self.restore();
            let delay = span.mul_f64(random.f64());
            let mut command = in_own_group(&self.r, self.line);
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            let mut child = command.spawn().unwrap();
            std::thread::sleep(delay);
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            if child.wait().unwrap().signal() == Some(Signal::SIGKILL as i32) {
                let when = format!("killed after {delay:?} of {span:?}");
                let found = self.recover(&when);
                // Running it again from the start is covered at the fault points.
                if found.kept != self.before.kept {
                    self.finish(found, &when);
                }
                // The machine's load changes, so the span keeps feeling for the command's end.
                (span, landed) = (span.mul_f64(1.03), landed + 1);
            } else {
                span = delay.max(span / 2);
            }
        }
    }

    fn restore(&self) {
        let home = self.r.root.parent().unwrap();
        for name in FOLDERS {
            // A git that was just killed may not have ended yet.
            while home.join(name).exists() && fs::remove_dir_all(home.join(name)).is_err() {}
            copy(&self.saved.path().join(name), &home.join(name));
        }
    }

    /// Runs the next command, and returns what it leaves.
    fn recover(&self, when: &str) -> State {
        let (r, line) = (&self.r, self.line);
        // The remote's git died with us, which no real server does.
        for lock in locks(&r.root.join("../origin.git")) {
            fs::remove_file(lock).unwrap();
        }
        let mut found = state(r);
        if found.kept.contains("deleted or emptied") {
            r.stack("doctor --fix");
            found = state(r);
        }
        assert_eq!(locks(&r.root.join(".git")), [] as [PathBuf; 0], "`{line}` {when}");
        assert_eq!(r.sh("git fsck --no-dangling --no-progress 2>&1"), "", "`{line}` {when}");
        found
    }

    fn finish(&self, mut found: State, when: &str) {
        let (r, line) = (&self.r, self.line);
        if found.kept != self.after.kept {
            // On its way to a conflict, a command is paused with the conflict still to be shown.
            let is_paused = self.exit == 3 && r.json("status")["conflict"].is_object();
            if !is_paused {
                assert_same(&found.kept, &self.before.kept, &format!("`{line}` {when}"));
            }
            let ran = r.run(if is_paused { "continue" } else { line });
            assert_eq!(ran.code, self.exit, "`{line}` {when}, then again: {}", ran.err);
            found = state(r);
            assert_same(&found.kept, &self.after.kept, &format!("`{line}` {when}, then again"));
        }
        assert_same(&found.rest, &self.after.rest, &format!("`{line}` {when}"));
        if self.exit == 3 {
            r.stack("abort");
            has(&r.read("notes"), "notes\nedit\n");
        }
    }
}

#[track_caller]
fn assert_same(found: &str, wanted: &str, context: &str) {
    let diff = similar::TextDiff::from_lines(wanted, found);
    assert!(found == wanted, "{context}:\n{}", diff.unified_diff());
}

/// `stack` goes first, as the command that recovers.
fn state(r: &Repo) -> State {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[0-9]{4}-[^"]*Z"|"id": "[0-9a-f]*""#).unwrap());
    let mut plan: serde_json::Value = serde_json::from_str(&r.run("plan show --json").out).unwrap();
    plan.as_object_mut().unwrap().shift_remove("warnings");
    let mut kept = VARYING.replace_all(&format!("{plan:#}\n"), "…").into_owned();
    let git = r.sh("git for-each-ref refs/heads; git worktree list --porcelain; echo ---
                    git status --porcelain; test ! -e ../tree/.git || git -C ../tree status --porcelain
                    git -C ../origin.git for-each-ref");
    let (refs, rest) = git.split_once("---").unwrap();
    kept += refs;
    for path in [r.root.clone(), r.root.join("../tree")].iter().flat_map(|root| files(root)) {
        let content =
            fs::read_link(&path).map(|to| format!("-> {to:?}")).or(fs::read_to_string(&path));
        writeln!(kept, "{path:?}: {:?}", content.unwrap()).unwrap();
    }
    State { kept, rest: rest.into() }
}

/// Every file beneath `folder`, in order, but for what is called `.git`.
fn files(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type().unwrap().is_dir() {
            _ if entry.file_name() == ".git" => {}
            true => found.extend(files(&entry.path())),
            false => found.push(entry.path()),
        }
    }
    found.sort();
    found
}

/// The lock files that would stop git.
pub fn locks(git_dir: &Path) -> Vec<PathBuf> {
    let harmless = ["stack", "objects"].map(|folder| git_dir.join(folder));
    let mut found = files(git_dir);
    found.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        (name.ends_with(".lock") || name == "packed-refs.new")
            && !name.starts_with("stack-index-")
            && !harmless.iter().any(|folder| path.starts_with(folder))
    });
    found
}

fn save(r: &Repo) -> tempfile::TempDir {
    let saved = crate::harness::temp_folder();
    for name in FOLDERS {
        copy(&r.root.join("..").join(name), &saved.path().join(name));
    }
    saved
}

fn copy(from: &Path, to: &Path) {
    let Ok(entries) = fs::read_dir(from) else { return };
    fs::create_dir(to).unwrap();
    for entry in entries.flatten() {
        let (kind, from, to) =
            (entry.file_type().unwrap(), entry.path(), to.join(entry.file_name()));
        if kind.is_dir() {
            copy(&from, &to);
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(from).unwrap(), to).unwrap();
        } else if to
            .components()
            .any(|part| part.as_os_str() == "objects" || part.as_os_str() == "hooks")
        {
            // Nothing writes into these, and a script that was just written may not be run.
            fs::hard_link(from, to).unwrap();
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}
