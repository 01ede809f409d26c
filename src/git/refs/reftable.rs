//! Refs in reftables, through the git executable, because libgit2 cannot read them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::storage::{LogEntry, Storage};
use super::{Head, RefMove};
use crate::error::{Code, Error, Result};
use crate::git::command::{Git, no_hooks, text};
use crate::git::found;
use crate::model::CommitId;

/// One worktree's own tables, and those that all worktrees share.
pub(in crate::git) struct Reftable {
    git_dir: PathBuf,
    common_dir: PathBuf,
    cache: RefCell<Cache>,
}

/// git's output, by command line. Any ref update changes a list of tables, which clears this.
#[derive(Default)]
struct Cache {
    table_lists: [String; 2],
    outputs: HashMap<String, Vec<u8>>,
}

/// A line of `git for-each-ref`.
struct RefLine<'a> {
    id: &'a str,
    name: &'a str,
    /// Empty unless the ref is symbolic.
    target: &'a str,
}

impl Reftable {
    /// `None` where the refs are files.
    pub fn of(raw: &git2::Repository) -> Result<Option<Self>> {
        #[expect(clippy::disallowed_methods, reason = "an extension counts only in this one file")]
        let settings = found(raw.config()?.open_level(git2::ConfigLevel::Local))?;
        let format = settings.map(|settings| found(settings.get_string("extensions.refStorage")));
        match format.transpose()?.flatten().as_deref() {
            None | Some("files") => Ok(None),
            Some("reftable") => Ok(Some(Self {
                git_dir: raw.path().into(),
                common_dir: raw.commondir().into(),
                cache: RefCell::default(),
            })),
            Some(other) => Err(Error::new(
                Code::UnsupportedRepository,
                format!("this repository keeps its refs as `{other}`, which is not supported"),
                "convert it with `git refs migrate --ref-format=files`, or work in a clone",
            )),
        }
    }

    /// Whether a worktree has a ref such as `CHERRY_PICK_HEAD`, which is no file here.
    pub fn has_root_ref(git_dir: &Path, name: &str) -> bool {
        let output = Git::in_git_dir(git_dir, &[], "show-ref").args(["--exists", name]).output();
        output.is_ok_and(|output| output.status.success())
    }

    fn git(&self, name: &'static str) -> Git {
        // One lock covers every ref, so a fetch in the background is enough to hold it.
        // And a hook must not run while we hold our own lock, as it may call `stack`.
        let options = ["-c", "reftable.lockTimeout=2000", "-c", &no_hooks()];
        Git::in_git_dir(&self.git_dir, &options, name)
    }

    /// A table never changes, and its name has a random part. So these stand for every ref and reflog.
    pub(super) fn table_lists(&self) -> [String; 2] {
        [&self.git_dir, &self.common_dir]
            .map(|dir| fs::read_to_string(dir.join("reftable/tables.list")).unwrap_or_default())
    }

    /// Runs a read-only command, or uses its cached output. Exit status 1 means "not found".
    fn query<T>(&self, name: &'static str, args: &[&str], read: impl Fn(&[u8]) -> T) -> Result<T> {
        let table_lists = self.table_lists();
        let mut cache = self.cache.borrow_mut();
        if cache.table_lists != table_lists {
            *cache = Cache { table_lists, outputs: HashMap::new() };
        }
        let key = format!("{name} {}", args.join(" "));
        if let Some(output) = cache.outputs.get(&key) {
            return Ok(read(output));
        }
        let output = self.git(name).args(args).run_accepting(|code| matches!(code, Some(0 | 1)))?;
        Ok(read(cache.outputs.entry(key).or_insert(output)))
    }

    fn list<T>(&self, pattern: &str, pick: impl Fn(RefLine) -> Option<T>) -> Result<Vec<T>> {
        let format = "--format=%(objectname) %(refname) %(symref)";
        self.query("for-each-ref", &[format, "--", pattern], |listing| {
            let picked = listing.split(|&byte| byte == b'\n').filter_map(|line| {
                let mut fields = str::from_utf8(line).ok()?.split(' ');
                pick(RefLine { id: fields.next()?, name: fields.next()?, target: fields.next()? })
            });
            picked.collect()
        })
    }

    /// Lists the ref's whole folder, since the refs beside it are usually asked for next.
    fn find<T>(&self, name: &str, pick: impl Fn(RefLine) -> Option<T>) -> Result<Option<T>> {
        let folder = name.rsplit_once('/').map_or(name, |(folder, _)| folder);
        let named = |listed: RefLine| if listed.name == name { pick(listed) } else { None };
        Ok(self.list(&format!("{folder}/*"), named)?.pop())
    }

    /// Runs a command that writes. git does not say which lock blocked it, so this adds that.
    fn write(&self, git: Git) -> Result<()> {
        git.run().map(drop).map_err(|error| {
            let locks =
                [&self.git_dir, &self.common_dir].map(|dir| dir.join("reftable/tables.list.lock"));
            match locks.iter().find(|lock| lock.exists()) {
                Some(lock) => error.with_hint(format!(
                    "wait for the other git process; if there is none, delete {}",
                    lock.display()
                )),
                None => error,
            }
        })
    }

    /// Creates or moves every branch, or none.
    pub(super) fn swap_all(&self, steps: &[&RefMove], log: &str) -> bool {
        let line = |RefMove { branch, old, new }: &RefMove| match (old, new) {
            (Some(old), Some(new)) => Some(format!("update {}\0{new}\0{old}\0", branch.full())),
            (None, Some(new)) => Some(format!("create {}\0{new}\0", branch.full())),
            (_, None) => None,
        };
        let git = self.git("update-ref").args(["--no-deref", "-m", log, "-z", "--stdin"]);
        let lines = steps.iter().map(|step| line(step)).collect::<Option<String>>();
        lines.is_some_and(|lines| git.input(lines.as_bytes()).and_then(Git::run).is_ok())
    }

    fn update(&self, name: &str, target: Option<CommitId>, log: &str) -> Git {
        let git = self.git("update-ref").args(["--no-deref", "-m", log]);
        match target {
            Some(id) => git.args([name, &id.to_string()]),
            None => git.args(["-d", name]),
        }
    }
}

impl Storage for Reftable {
    fn read_head(&self) -> Result<Head> {
        let on = |name: &[u8]| Head::on(name.trim_ascii_end());
        match self.query("symbolic-ref", &["--quiet", "--no-recurse", "HEAD"], on)? {
            Some(branch) => Ok(branch),
            None => {
                self.query("rev-parse", &["--verify", "HEAD"], text)?.parse().map(Head::Detached)
            }
        }
    }

    fn write_head(&self, head: &Head, log: &str) -> Result<()> {
        self.write(match head {
            Head::Branch(branch) => {
                self.git("symbolic-ref").args(["-m", log, "HEAD", &branch.full()])
            }
            Head::Detached(id) => self.update("HEAD", Some(*id), log),
        })
    }

    fn read(&self, name: &str) -> Result<Option<CommitId>> {
        self.find(name, |listed| listed.id.parse().ok())
    }

    fn follow(&self, name: &str) -> Result<Option<String>> {
        self.find(name, |listed| (!listed.target.is_empty()).then(|| listed.target.to_owned()))
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        self.list(folder, |listed| Some(listed.name.to_owned()))
    }

    fn swap(&self, step: &RefMove, log: &str) -> Result<bool> {
        let (name, old, new) = (&step.branch.full(), step.old, step.new);
        if old.is_none() && new.is_none() {
            // To `update-ref -d`, no old value means any.
            return Ok(self.read(name)?.is_none());
        }
        let expected = old.map(|id| id.to_string()).unwrap_or_default();
        match self.write(self.update(name, new, log).arg(expected)) {
            Ok(()) => Ok(true),
            Err(_) if self.read(name)? != old => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn overwrite(&self, name: &str, target: Option<CommitId>, log: &str) -> Result<()> {
        self.write(self.update(name, target, log))
    }

    fn log(&self, name: &str) -> Result<Vec<LogEntry>> {
        let options = ["--walk-reflogs", "--no-show-signature", "--format=%H %gs"];
        let args = [options, ["--ignore-missing", name, "--"]].concat();
        let mut entries: Vec<LogEntry> = self.query("log", &args, |listing| {
            let entries = listing.split(|&byte| byte == b'\n').filter_map(|line| {
                let mut fields = line.splitn(2, |&byte| byte == b' ');
                let to = text(fields.next()?).parse().ok()?;
                Some(LogEntry { to, from: None, message: fields.next()?.to_vec() })
            });
            entries.collect()
        })?;
        // git prints only the new value of each entry, which is the old value of the next.
        for earlier in 1..entries.len() {
            entries[earlier - 1].from = Some(entries[earlier].to);
        }
        Ok(entries)
    }
}
