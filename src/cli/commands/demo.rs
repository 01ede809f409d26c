//! `stack demo`: builds `fixtures-repo/` and a bare remote, and runs the real commands on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use console::style;
use include_dir::{Dir, include_dir};
use serde_json::json;
use tempfile::TempDir;

use crate::cli::terminal::print;
use crate::cli::{Context, NextStep, Reply};
use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Command::Doctor, hint};

static FIXTURES: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures-repo");

struct Demo {
    work: PathBuf,
    /// Whether to show the commands and their output.
    shown: bool,
    commands: Vec<String>,
}

pub(in crate::cli) fn run(cx: &Context, dir: Option<&Path>) -> Result<Reply> {
    cx.refuse_dry_run()?;
    let folder = match dir {
        Some(dir) if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => {
            let message = format!("{} is not empty", dir.display());
            return Err(Error::new(Code::InvalidInput, message, "name a new folder, or none"));
        }
        Some(dir) => fs::create_dir_all(dir).and_then(|()| dir.canonicalize()).at(dir)?,
        None => TempDir::with_prefix("stack-demo-").at(std::env::temp_dir())?.keep(),
    };
    let (work, remote) = (folder.join("tally"), folder.join("origin.git"));
    let shown = !cx.globals.json && !cx.globals.quiet;
    let mut demo = Demo { work: work.clone(), shown, commands: Vec::new() };
    demo.set_up()?;
    demo.run_commands()?;
    let lines = vec![
        String::new(),
        style("Where to look").bold().to_string(),
        format!("  the project:  {}", work.display()),
        format!("  its remote:   {}", remote.display()),
        format!("  hook events:  {}", work.join(".git/stack/events.log").display()),
        "There, try `stack plan show`, `stack history` and `stack undo`.".into(),
    ];
    let document = json!({ "repository": work.display().to_string(), "remote": remote.display().to_string(), "commands": demo.commands });
    let next = NextStep::Shell(format!("cd {}", shell_words::quote(&work.to_string_lossy())));
    Ok(Reply::answer(lines, document).then(next))
}

impl Demo {
    fn set_up(&self) -> Result<()> {
        self.copy("project")?;
        let steps: [&[&str]; 8] = [
            &["init", "--quiet", "--initial-branch=main"],
            &["init", "--quiet", "--initial-branch=main", "--bare", "../origin.git"],
            &["config", "user.name", "stack demo"],
            &["config", "user.email", "demo@example.test"],
            &["add", "--all"],
            &["commit", "--quiet", "--message=Keep a ledger of expenses"],
            &["remote", "add", "origin", "../origin.git"],
            &["push", "--quiet", "--set-upstream", "origin", "main"],
        ];
        steps.iter().try_for_each(|args| self.execute(Path::new("git"), args, false))?;
        self.copy("plan")
    }

    fn run_commands(&mut self) -> Result<()> {
        self.comment("A plan with three tickets, and a hook that logs every event");
        self.stack(&["plan", "import", "plan.md"])?;
        self.stack(&["hooks", "install", "log", "--quiet"])?;
        for ticket in 1.. {
            let folders = (1..).map(|phase| format!("edits/{ticket}-{phase}"));
            let phases: Vec<_> = folders.take_while(|name| FIXTURES.contains(name)).collect();
            if phases.is_empty() {
                break;
            }
            self.comment(&format!(
                "Ticket {ticket}: a branch, then a commit for each phase's edits"
            ));
            self.stack(&["start"])?;
            for edits in phases {
                self.copy(&edits)?;
                self.stack(&["commit-phase"])?;
            }
        }
        self.comment("One push for the whole stack, once each ticket's checks have passed");
        self.stack(&["submit", "--all"])?;
        self.comment("A reviewer asks for a change at the bottom. Make it from the top");
        self.copy("edits/review")?;
        self.stack(&["absorb"])?;
        self.stack(&["status"])?;
        self.comment("Push again, and complete the tickets. With `stack hooks install forge`, each push updates their pull requests");
        self.stack(&["submit", "--all", "--complete"])?;
        let log = ["--no-pager", "log", "--oneline", "--decorate", "--decorate-refs=refs/remotes"];
        self.show("git", Path::new("git"), &log)
    }

    fn copy(&self, name: &str) -> Result<()> {
        let mut folders = Vec::from_iter(FIXTURES.get_dir(name));
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            for file in folder.files() {
                let path = self.work.join(file.path().strip_prefix(name).unwrap_or(file.path()));
                path.parent().map_or(Ok(()), fs::create_dir_all).at(&path)?;
                fs::write(&path, file.contents()).at(&path)?;
            }
        }
        Ok(())
    }

    fn comment(&self, comment: &str) {
        if self.shown {
            print(&format!("\n{}\n", style(format!("# {comment}")).dim()));
        }
    }

    fn stack(&mut self, args: &[&str]) -> Result<()> {
        self.show("stack", &std::env::current_exe().at("stack")?, args)
    }

    fn show(&mut self, name: &str, program: &Path, args: &[&str]) -> Result<()> {
        let line = format!("{name} {}", shell_words::join(args));
        if self.shown {
            print(&format!("{}\n", style(format!("$ {line}")).bold()));
        }
        self.commands.push(line);
        self.execute(program, args, self.shown)
    }

    fn execute(&self, program: &Path, args: &[&str], shown: bool) -> Result<()> {
        let mut command = Command::new(program);
        // Ignore the user's git settings, such as signing and hooks.
        for (name, _) in std::env::vars_os().filter(|(name, _)| {
            name.as_encoded_bytes().starts_with(b"GIT_") && name != "GIT_EXEC_PATH"
        }) {
            command.env_remove(name);
        }
        command
            .args(args)
            .current_dir(&self.work)
            .env("GIT_CONFIG_GLOBAL", crate::sys::NULL_DEVICE)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        if shown {
            command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(std::io::stdout());
        }
        let output = command.output().at(program)?;
        if output.status.success() {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = format!("the demo's `{}` failed\n{stderr}", shell_words::join(args));
        let hint = hint!("it needs git 2.39 or newer, and sh; {} checks git", Doctor);
        Err(Error::new(Code::Git, message.trim_end(), hint))
    }
}
