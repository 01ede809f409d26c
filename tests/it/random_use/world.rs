//! The user's clone, the teammate's and the remote, with the hooks, filters, checks and worker.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::action::{Edit, Line, Point, Reply};
use super::words::words_in;
use crate::harness::{BIN, Ran, Repo};

/// What each ticket is given. Files named `x…` are outside the scope.
pub const GATES: &str =
    "--scope shared --scope 'f*' --scope 'w-*' --accept 'model prepare' --accept 'model check'";

/// Where a run's worktrees are, by default and with `stack.runDir` inside the repository.
pub const RUN_FOLDERS: [&str; 2] = ["../work.worktrees", "runs"];

/// What git ignores in the user's work tree.
pub const IGNORED: [&str; 3] = ["runs", "built", ".stack"];

/// Every hook, filter, check and worker. A hook is a link to it, named after its point.
///
/// It refuses at the point named in `refusing`. It waits at the one in `armed`, until it can read
/// a line from the pipe `resume`.
const SCRIPT: &str = r#"
reach() {
    read -r point passes <"$HOME/armed"
    if [ "$point" = "$1" ] && [ "$passes" -gt 0 ]; then
        echo "$point $((passes - 1))" >"$HOME/armed"
    elif [ "$point" = "$1" ]; then
        : >"$HOME/armed"
        : >"$HOME/waiting"
        read -r _ <"$HOME/resume"
    fi
    read -r point <"$HOME/refusing"
    [ "$point" != "$1" ] || exit 1
}
[ "${0##*/}" = model ] || set -- "${0##*/}"
reach "$1"
case $1 in
smudge | clean) exec cat ;;
prepare)
    : >built
    [ "$point" != edits ] || echo edited >>shared ;;
check)
    [ -e built ] || exit 1
    ! grep -q edited shared || exit 0
    git rev-parse 'HEAD^{tree}' >>"$HOME/passed" ;;
worker)
    read -r n <"$HOME/count"
    echo $((n + 1)) >"$HOME/count"
    echo "work$n" >>"w-$TICKET_SLUG" ;;
esac"#;

pub struct World {
    pub repo: Repo,
    binary: PathBuf,
}

fn binary() -> PathBuf {
    let named = std::env::var_os("STACK_MODEL_BIN");
    named.map_or(BIN.into(), |path| Path::new(&path).canonicalize().unwrap())
}

/// Plan `p`, with its first ticket started, and a second clone.
fn fixture() -> Repo {
    Repo::cached((), || {
        let repo = Repo::new();
        let mut plan = "# p\n\nThe intent.\n".to_owned();
        for (t, phases) in [(1, 2), (2, 1), (3, 2), (4, 1)] {
            plan += &format!("## t{t}\n");
            plan.extend((1..=phases).map(|p| format!("### phase {t}.{p}\n- [ ] task {t}.{p}\n")));
        }
        repo.write("../plan.md", &plan);
        repo.write(".git/info/exclude", &IGNORED.map(|name| format!("/{name}\n")).concat());
        repo.other().sh("git config user.email mate@example.test
                         git remote set-url origin ../origin.git; rm -r .git/logs .git/FETCH_HEAD");
        let stack = shell_words::quote(binary().to_str().unwrap()).into_owned();
        repo.sh(&format!(
            "{stack} plan import ../plan.md; for t in 1 2 3 4; do {stack} ticket edit $t {GATES}; done
             {stack} plan accept; {stack} start"
        ));
        repo
    })
}

impl World {
    pub fn new() -> Self {
        let world = Self { repo: fixture(), binary: binary() };
        world.repo.script("../bin/model", SCRIPT);
        world.repo.sh("mkfifo ../resume; mkdir -p .git/hooks .git/stack/hooks");
        symlink(&world.binary, world.home("bin/stack")).unwrap();
        for (name, content) in [("armed", ""), ("refusing", ""), ("passed", ""), ("count", "1\n")] {
            world.set(name, content);
        }
        // The remote's relative path would not be found from a run's worktree.
        let settings = format!(
            "[url \"{}\"]\ninsteadOf = ../origin.git\n\
             [filter \"model\"]\nsmudge = model smudge\nclean = model clean\n\
             [stack]\nworker = model worker\njobs = 1\n",
            world.home("origin.git").display()
        );
        let mut config = fs::File::options().append(true).open(world.home(".gitconfig")).unwrap();
        config.write_all(settings.as_bytes()).unwrap();
        world
    }

    pub fn home(&self, name: &str) -> PathBuf {
        self.repo.root.with_file_name(name)
    }

    /// Writes one of the files that the script reads.
    pub fn set(&self, name: &str, content: &str) {
        fs::write(self.home(name), content).unwrap();
    }

    pub fn command(&self, line: &Line) -> Command {
        let (program, arguments) = match line {
            Line::Stack(line) => (
                self.binary.to_str().unwrap(),
                shell_words::split(&format!("--json --yes {line}")).unwrap(),
            ),
            Line::Git(script) => ("/bin/sh", vec!["-ec".into(), script.clone()]),
        };
        let mut command = self.repo.command(program);
        command.args(arguments);
        command
    }

    pub fn stack(&self, line: &str) -> Reply {
        reply(line, &Repo::execute(self.command(&Line::Stack(line.into()))))
    }

    pub fn edit(&self, Edit { path, word, is_inline }: &Edit) {
        let old = fs::read_to_string(self.repo.root.join(path)).unwrap_or_default();
        let mut lines: Vec<String> = old.lines().map(Into::into).collect();
        match lines.iter_mut().find(|line| *is_inline && words_in(line).next().is_some()) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_string()),
        }
        self.repo.write(path, &(lines.join("\n") + "\n"));
    }

    /// Makes `stack` reach a point. Hooks and filters cost processes, so they are off otherwise.
    pub fn install(&self, point: Point) -> Installed {
        let in_git = |path: String| self.repo.root.join(".git").join(path);
        let hook = match point {
            Point::Check | Point::Worker => return Installed(None),
            Point::Smudge | Point::Clean => {
                let attributes = in_git("info/attributes".into());
                fs::write(&attributes, "* filter=model\n").unwrap();
                return Installed(Some(attributes));
            }
            Point::PreStart | Point::PreCommitPhase | Point::PreSubmit => {
                in_git(format!("stack/hooks/{point}"))
            }
            _ => in_git(format!("hooks/{point}")),
        };
        symlink(self.home("bin/model"), &hook).unwrap();
        Installed(Some(hook))
    }

    /// Whether the acceptance checks have passed on exactly this tree.
    pub fn has_passed(&self, tree: &str) -> bool {
        self.repo.read("../passed").contains(tree)
    }

    /// The commit that `stack` believes it last pushed to a ticket's branch.
    pub fn recorded_push(&self, ticket: &str) -> Option<String> {
        let db = rusqlite::Connection::open(self.repo.root.join(".git/stack/state.db")).unwrap();
        let query = "SELECT pushed_tip_sha FROM tickets WHERE id = ?1";
        db.query_row(query, [ticket], |row| row.get(0)).unwrap()
    }

    pub fn fsck(&self) {
        let ran = self.repo.try_sh("git fsck --connectivity-only --no-dangling");
        assert!(ran.code == 0, "git fsck failed: {}{}", ran.out, ran.err);
    }
}

/// A hook or a filter, which is removed when this is dropped.
pub struct Installed(Option<PathBuf>);

impl Drop for Installed {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let _ = fs::remove_file(path);
        }
    }
}

pub fn reply(line: &str, ran: &Ran) -> Reply {
    let json = serde_json::from_str(&ran.out);
    let json = json.unwrap_or_else(|_| panic!("no JSON from `{line}`: {}{}", ran.out, ran.err));
    Reply { line: line.into(), json }
}
