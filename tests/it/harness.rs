//! A repository with a bare remote, cut off from the machine's own git settings.

pub mod sample;
mod templates;
pub mod tools;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use serde_json::Value;

pub const BIN: &str = env!("CARGO_BIN_EXE_stack");

/// Ten lines, so that edits at its two ends merge.
pub const SHARED: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

/// Automatic maintenance is off, because it costs a process after every commit, fetch and push.
const GIT_CONFIG: &str = "\
[user]
name = Test
email = test@example.test
useConfigOnly = true
[init]
defaultBranch = main
[maintenance]
auto = false
[receive]
autoGc = false
";

/// A folder to run commands in. Clones and worktrees of one test share its home.
pub struct Repo {
    home: Rc<tempfile::TempDir>,
    pub root: PathBuf,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// One field of each element of a JSON list, with spaces between.
pub fn each(list: &Value, field: &str) -> String {
    let texts = list.as_array().unwrap().iter().map(|item| match item.get(field) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => panic!("no {field} in {item}"),
    });
    texts.collect::<Vec<_>>().join(" ")
}

/// A folder in memory where there is room for it, which saves a third of the tests' time.
/// `TMPDIR` overrides that.
pub fn temp_folder() -> tempfile::TempDir {
    #[cfg(target_os = "linux")]
    if std::env::var_os("TMPDIR").is_none()
        && nix::sys::statvfs::statvfs("/dev/shm").is_ok_and(|it| {
            !it.flags().contains(nix::sys::statvfs::FsFlags::ST_NOEXEC)
                && it.blocks_available() * it.fragment_size() > 1 << 30
        })
    {
        return tempfile::tempdir_in("/dev/shm").unwrap();
    }
    tempfile::tempdir().unwrap()
}

impl Repo {
    /// An empty folder that is no repository.
    pub fn folder() -> Self {
        let home = Rc::new(temp_folder());
        let root = home.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        fs::write(home.path().join(".gitconfig"), GIT_CONFIG).unwrap();
        Self { home, root }
    }

    fn home(&self) -> PathBuf {
        self.home.path().canonicalize().unwrap()
    }

    /// One commit on `main`, pushed to `origin`.
    pub fn new() -> Self {
        Self::cached((), || {
            let repo = Self::folder();
            repo.write("shared", SHARED);
            repo.sh("git init -q --template= .; git init -q --template= --bare ../origin.git
                     git add .; git commit -qm root; git remote add origin ../origin.git; git push -qu origin main");
            repo
        })
    }

    /// Plan `p` with tickets `t1`, `t2`, …, which have this many phases each, with a task apiece.
    pub fn planned(phases: &[usize]) -> Self {
        Self::cached(phases, || {
            let repo = Self::new();
            repo.import(phases);
            repo
        })
    }

    pub fn import(&self, phases: &[usize]) {
        let mut plan = "# p\n\nThe intent.\n".to_owned();
        for (&count, t) in phases.iter().zip(1..) {
            plan += &format!("## t{t}\n");
            plan.extend((1..=count).map(|p| format!("### phase {t}.{p}\n- [ ] task {t}.{p}\n")));
        }
        self.write("../plan.md", &plan);
        self.stack("plan import ../plan.md");
    }

    /// The same, all committed. Phase `t/p` adds the file `f<t>.<p>`, and the top is checked out.
    pub fn stacked(phases: &[usize]) -> Self {
        Self::cached(phases, || {
            let repo = Self::planned(phases);
            repo.build(phases);
            repo
        })
    }

    pub fn build(&self, phases: &[usize]) {
        for (&count, t) in phases.iter().zip(1..) {
            self.stack("start -q");
            (1..=count).for_each(|p| self.commit(&format!("f{t}.{p}"), &format!("{t}.{p}\n")));
        }
    }

    /// Writes a file and commits the next phase.
    pub fn commit(&self, path: &str, content: &str) {
        self.write(path, content);
        self.stack("commit-phase -q");
    }

    /// Another folder, relative to this one.
    pub fn at(&self, path: &str) -> Self {
        Self { home: self.home.clone(), root: self.root.join(path).canonicalize().unwrap() }
    }

    pub fn origin(&self) -> Self {
        self.at("../origin.git")
    }

    /// A second clone, up to date: a teammate, or the forge.
    pub fn other(&self) -> Self {
        self.sh("test -d ../other || git clone -q --template= ../origin.git ../other; git -C ../other fetch -qp");
        self.at("../other")
    }

    pub fn command(&self, program: &str) -> Command {
        let home = self.home.path();
        let path = [home.join("bin"), Path::new(BIN).parent().unwrap().into()];
        let inherited = std::env::var_os("PATH").unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env(
                "PATH",
                std::env::join_paths(path.into_iter().chain(std::env::split_paths(&inherited)))
                    .unwrap(),
            )
            .env("HOME", home)
            .env("TMPDIR", home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", home);
        let extra = fs::read_to_string(home.join("env")).unwrap_or_default();
        command.envs(extra.lines().filter_map(|line| line.split_once('=')));
        command
    }

    pub fn execute(mut command: Command) -> Ran {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ran = Ran {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        };
        lacks(&ran.err, "panicked");
        ran
    }

    pub fn try_sh(&self, script: &str) -> Ran {
        let mut command = self.command("/bin/sh");
        command.args(["-ec", script]);
        Self::execute(command)
    }

    /// Runs a shell script that must succeed, and returns its output without the last newline.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = self.try_sh(script);
        assert_eq!(ran.code, 0, "{script}\n{}{}", ran.out, ran.err);
        ran.out.trim_end().to_owned()
    }

    /// Waits for a shell condition to hold, for a minute at least.
    #[track_caller]
    pub fn until(&self, condition: &str) {
        self.sh(&format!(
            "n=0; until {condition}; do n=$((n + 1)); test $n -lt 1200; sleep 0.05; done"
        ));
    }

    /// Runs `stack` with words split as a shell would, but with no shell.
    pub fn run(&self, line: &str) -> Ran {
        let mut command = self.command(BIN);
        command.args(shell_words::split(line).unwrap());
        Self::execute(command)
    }

    /// Runs `stack`, expects this exit code, and returns both its streams.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, code, "stack {line}\n{}{}", ran.out, ran.err);
        ran.out + &ran.err
    }

    #[track_caller]
    pub fn stack(&self, line: &str) -> String {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn json_exits(&self, code: i32, line: &str) -> Value {
        let ran = self.run(&format!("--json {line}"));
        assert_eq!(ran.code, code, "stack {line}\n{}{}", ran.out, ran.err);
        serde_json::from_str(&ran.out).unwrap_or_else(|cause| panic!("{cause}:\n{}", ran.out))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.json_exits(0, line)
    }

    /// Expects an error with this code and a hint, and nothing changed. Returns message and hint.
    #[track_caller]
    pub fn refuses(&self, line: &str, code: &str) -> String {
        let before = self.snapshot();
        let exit = match code {
            "usage" => 2,
            "conflict" | "approval_required" | "review_gate" | "not_accepted" | "waiting"
            | "draft_stopped" | "plan_clash" => 3,
            _ => 1,
        };
        let error = self.json_exits(exit, line)["error"].take();
        assert_eq!(error["code"], code, "stack {line}: {error}");
        assert!(error["hint"].as_str().is_some_and(|hint| !hint.is_empty()));
        assert_eq!(self.snapshot(), before, "stack {line} changed something");
        format!("{}\n{}", error["message"].as_str().unwrap(), error["hint"].as_str().unwrap())
    }

    /// Branches, HEAD, index, files and plan: all that a refusal or an undo must leave as it was.
    pub fn snapshot(&self) -> String {
        let script = "set +e; git for-each-ref refs/heads; git symbolic-ref -q HEAD || git rev-parse HEAD
                      git status --porcelain -uall; git diff; git diff --cached; stack plan show --json; true";
        self.try_sh(script).out
    }

    pub fn show(&self) -> Value {
        self.json("plan show")
    }

    /// One field of every ticket, with spaces between.
    pub fn tickets(&self, field: &str) -> String {
        each(&self.show()["tickets"], field)
    }

    pub fn write(&self, path: &str, content: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Reads a file that must exist.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        match fs::read_to_string(self.root.join(path)) {
            Ok(text) => text,
            Err(cause) => panic!("cannot read {path}: {cause}"),
        }
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: &str, body: &str) {
        // By a child: a file that another test's fork holds open for writing cannot be run.
        let mut command = self.command("/bin/sh");
        command.args([
            "-ec",
            "mkdir -p \"${1%/*}\"; printf '#!/bin/sh\\n%s\\n' \"$2\" >\"$1\"",
            "-",
            &format!("./{path}"),
            body,
        ]);
        assert_eq!(Self::execute(command).code, 0);
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn hook(&self, event: &str, body: &str) {
        self.script(&format!(".git/stack/hooks/{event}"), body);
    }

    /// Installs the logging hook. [`Self::events`] reads what it wrote.
    pub fn log_events(&self) {
        self.stack("hooks install log");
        self.write(".git/stack/events.log", "");
    }

    /// The events since the last call, each as `event:ticket`.
    pub fn events(&self) -> String {
        let log = self.read(".git/stack/events.log");
        self.write(".git/stack/events.log", "");
        let fields = log.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        fields
            .map(|line| format!("{}:{}", line[1].trim_start_matches("ticket."), line[3]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn rev(&self, revision: &str) -> String {
        self.sh(&format!("git rev-parse '{revision}'"))
    }

    pub fn branch(&self) -> String {
        self.sh("git branch --show-current")
    }

    pub fn branches(&self) -> String {
        self.sh("git for-each-ref --format='%(refname:short)' refs/heads").replace('\n', " ")
    }

    pub fn changes(&self) -> String {
        self.sh("git status --porcelain -uall")
    }

    /// The subjects in a range, oldest first.
    pub fn log(&self, range: &str) -> String {
        self.sh(&format!("git log --reverse --format=%s {range}")).replace('\n', ", ")
    }

    /// Commits on local `main`, and goes back to what was checked out.
    pub fn on_trunk(&self, script: &str) {
        self.sh(&format!(
            "git switch -q main; {script}; git add -A; git commit -qm trunk; git switch -q -"
        ));
    }

    /// Every live ticket is on its parent, and every committed phase's commit is on its branch.
    #[track_caller]
    pub fn assert_stacked(&self) {
        let show = self.show();
        let is_live = |ticket: &&Value| {
            ticket["branch"].is_string()
                && ticket["merged"] == false
                && ticket["status"] != "abandoned"
        };
        for ticket in show["tickets"].as_array().unwrap().iter().filter(is_live) {
            let text = |field: &str| ticket[field].as_str().unwrap();
            assert_eq!(ticket["needs_restack"], false, "{ticket:#}");
            if ticket["parent"].is_string() {
                assert_eq!(self.rev(text("base_branch")), text("base_sha"));
            }
            let own = self.sh(&format!(
                "git merge-base --is-ancestor {0} {1}; git rev-list {0}..{1}",
                text("base_sha"),
                text("branch")
            ));
            for phase in
                ticket["phases"].as_array().unwrap().iter().filter(|phase| phase["folded"] == false)
            {
                assert!(phase["missing_commit"].is_null(), "{ticket:#}");
                phase["commit"].as_str().inspect(|commit| has(&own, commit));
            }
        }
    }
}
