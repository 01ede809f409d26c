//! A large repository with a stack on it, made with the real commands.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A copy of the program. The file that the linker wrote starts more slowly than an installed one.
pub const STACK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/stack");
pub const FILES: usize = 50_000;
pub const PHASES: usize = 3;
const TRUNK_EDITS: usize = 50;

pub struct Fixture {
    pub root: PathBuf,
    pub tickets: usize,
}

/// 50 folders of 20 folders of 50 files.
pub fn path(file: usize) -> String {
    format!("d{:02}/s{:02}/f{:02}.txt", file / 1000, file / 50 % 20, file % 50)
}

/// Trunk edits a file's first line and a phase its last, so the two always merge.
pub fn content(file: usize, first: usize, last: usize) -> String {
    let middle: String = (0..18).map(|line| format!("line {line} of file {file}\n")).collect();
    format!("first {first}\n{middle}last {last}\n")
}

/// The file that the `n`th phase edits: odd-numbered, and spread over the whole tree.
pub fn file_of_phase(n: usize) -> usize {
    (n * 7919 * 2 + 1) % FILES
}

impl Fixture {
    pub fn empty(root: PathBuf, tickets: usize) -> Self {
        fs::create_dir_all(&root).unwrap();
        let fixture = Self { root, tickets };
        fixture.sh("git init -q -b main; git config user.name Bench; git config user.email bench@example.test
                    git config gc.auto 0; git config maintenance.auto false");
        fixture
    }

    pub fn create(root: PathBuf, tickets: usize) -> Self {
        let fixture = Self::empty(root, tickets);
        fixture.commit_to_trunk(false, (0..FILES).map(|file| (file, 0)));
        fixture.sh("git reset -q --hard");
        fixture.build_stack(PHASES, |n| (path(file_of_phase(n)), content(file_of_phase(n), 0, 1)));
        fixture
    }

    /// Plans and commits the tickets. `file` gives the path and the content that the `n`th phase writes.
    pub fn build_stack(&self, phases: usize, file: impl Fn(usize) -> (String, String)) {
        let mut plan = "# bench\n".to_owned();
        for ticket in 0..self.tickets {
            writeln!(plan, "## t{ticket}").unwrap();
            (0..phases).for_each(|phase| {
                writeln!(plan, "### Edit {ticket}-{phase}\n- [ ] do it").unwrap()
            });
        }
        fs::write(self.root.join(".git/plan.md"), plan).unwrap();
        self.run(STACK, &["plan", "import", ".git/plan.md"]);
        for n in 0..self.tickets * phases {
            if n % phases == 0 {
                self.run(STACK, &["start"]);
            }
            let (path, text) = file(n);
            fs::create_dir_all(self.root.join(&path).parent().unwrap()).unwrap();
            fs::write(self.root.join(&path), text).unwrap();
            self.run("git", &["add", &path]);
            self.run(STACK, &["commit-phase"]);
        }
    }

    /// A copy for another tool, with a bare remote of its own that has trunk.
    pub fn copy(&self, name: &str) -> Self {
        let root = self.root.with_file_name(name);
        self.run("cp", &["-a", ".", root.to_str().unwrap()]);
        let copy = Self { root, tickets: self.tickets };
        // git reads again each file that is as new as its index, which matters only with many.
        let pause = u8::from(copy.root.join(path(0)).exists());
        if !name.starts_with("stack") {
            // The refs that keep commits for undo would slow the others down.
            copy.sh(
                "git for-each-ref --format='delete %(refname)' refs/stack | git update-ref --stdin",
            );
        }
        copy.sh(&format!(
            "git init -q --bare ../{name}.git; git -C ../{name}.git config receive.autoGc false
             git remote add origin ../{name}.git; git push -q origin main; sleep {pause}; git update-index -q --refresh"
        ));
        copy
    }

    /// Such a copy for jj, if that is installed.
    pub fn copy_for_jj(&self, name: &str) -> Option<Self> {
        self.command("jj", &["--version"]).output().ok()?;
        let copy = self.copy(name);
        copy.sh("jj git init --colocate; jj bookmark track main@origin");
        Some(copy)
    }

    pub fn edit(&self, file: usize, version: usize) {
        fs::write(self.root.join(path(file)), content(file, 0, version)).unwrap();
    }

    /// One commit of 50 files, with new content in each round so that no object is there already.
    /// With `overlap`, every third phase's file is among them.
    pub fn move_trunk(&self, round: usize, overlap: bool) {
        let shared =
            (0..self.tickets).map(|ticket| file_of_phase(ticket * PHASES)).filter(|_| overlap);
        let own = (0..).map(|n| n * 998 % FILES);
        self.commit_to_trunk(true, shared.chain(own).take(TRUNK_EDITS).map(|file| (file, round)));
    }

    fn commit_to_trunk(&self, has_parent: bool, files: impl Iterator<Item = (usize, usize)>) {
        self.import(
            has_parent,
            [files.map(|(file, version)| (path(file), content(file, version, 0))).collect()],
        );
    }

    /// Adds commits to trunk, each a list of paths with their content.
    pub fn import(
        &self,
        has_parent: bool,
        commits: impl IntoIterator<Item = Vec<(String, String)>>,
    ) {
        let mut stream = String::new();
        for (n, files) in commits.into_iter().enumerate() {
            stream +=
                "commit refs/heads/main\ncommitter Bench <bench@example.test> now\ndata 5\ntrunk\n";
            stream += if has_parent && n == 0 { "from refs/heads/main^0\n" } else { "" };
            for (path, text) in files {
                write!(stream, "M 100644 inline {path}\ndata {}\n{text}\n", text.len()).unwrap();
            }
        }
        let mut import = self
            .command("git", &["fast-import", "--quiet", "--date-format=now"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        assert!(import.wait().unwrap().success());
    }

    pub fn branches(&self) -> Vec<String> {
        (0..self.tickets).map(|ticket| format!("stack/bench-t{ticket}")).collect()
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        command(&self.root, program, args)
    }

    pub fn run(&self, program: &str, args: &[&str]) -> String {
        let output = self.command(program, args).output().unwrap();
        assert!(
            output.status.success(),
            "{program} {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script])
    }
}

/// A command that sees none of the machine's git or jj settings.
pub fn command(folder: &Path, program: &str, args: &[&str]) -> Command {
    // Searching the PATH would add to the time of every tool but `stack`.
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).map(|it| it.join(program)).find(|it| it.is_file());
    let mut command = Command::new(found.unwrap_or(program.into()));
    command.args(args).current_dir(folder).stdin(Stdio::null()).env_clear();
    command.env("PATH", path).env("HOME", folder.parent().unwrap());
    command
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("JJ_USER", "Bench")
        .env("JJ_EMAIL", "bench@example.test");
    command
}
