//! What git, the files and the plan hold at one moment.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use serde_json::Value;

use super::objects::{Commit, Objects, Tips};
use super::words::{Words, union, words_in};
use super::world::{IGNORED, RUN_FOLDERS, World};

#[derive(Clone)]
pub struct State {
    pub branches: Tips,
    pub origin: Tips,
    /// The checked-out branch.
    pub branch: Option<String>,
    pub head: Rc<Commit>,
    pub index: BTreeMap<String, Words>,
    pub unmerged: Vec<String>,
    pub files: BTreeMap<String, String>,
    /// The words in the worktrees that runs have left.
    pub in_run_folders: Words,
    pub has_conflict: bool,
    /// What `plan show` prints.
    plan: Rc<Value>,
    /// `origin/main`, as last fetched.
    remote_trunk: git2::Oid,
    /// The size and time of each database file, to tell whether the plan must be read again.
    database: [Option<(u64, SystemTime)>; 2],
}

pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

pub fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().map_or(&[], Vec::as_slice)
}

pub fn has_open_phase(ticket: &Value) -> bool {
    let is_open = |phase: &Value| phase["commit"].is_null() && phase["status"] == "active";
    list(ticket, "phases").iter().any(is_open)
}

pub fn words_on(tips: &Tips) -> Words {
    union(tips.values().map(|tip| &*tip.words))
}

fn ids(tips: &Tips) -> Vec<(&String, git2::Oid)> {
    tips.iter().map(|(name, tip)| (name, tip.id)).collect()
}

/// Every file below a folder, but for git's own and those that it ignores.
fn read_files(root: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(root).into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name == ".git" || IGNORED.contains(&&*name) {
            continue;
        }
        match entry.file_type().unwrap().is_dir() {
            true => read_files(&entry.path(), &format!("{prefix}{name}/"), files),
            false => {
                _ = files
                    .insert(prefix.to_owned() + &name, fs::read_to_string(entry.path()).unwrap())
            }
        }
    }
}

fn database_files(world: &World) -> [Option<(u64, SystemTime)>; 2] {
    ["state.db", "backup/plans.jsonl"].map(|name| {
        let file = world.repo.root.join(".git/stack").join(name).metadata().ok()?;
        Some((file.len(), file.modified().unwrap()))
    })
}

impl State {
    /// `last` saves a `plan show` if neither a branch nor the database has changed since.
    pub fn read(world: &World, [ours, origin]: &mut [Objects; 2], last: Option<&Self>) -> Self {
        let (branches, pins) = (ours.tips("refs/heads/"), ours.tips("refs/stack/keep/"));
        let ((branch, head), (index, unmerged)) = (ours.head(), ours.index());
        let [mut files, mut run_files] = [BTreeMap::new(), BTreeMap::new()];
        read_files(&world.repo.root, "", &mut files);
        for folder in RUN_FOLDERS {
            read_files(&world.repo.root.join(folder), folder, &mut run_files);
        }
        let (origin, database) = (origin.tips("refs/heads/"), database_files(world));
        let remote_trunk = ours.id_of("refs/remotes/origin/main");
        let is_current = |last: &&Self| {
            last.database == database
                && ids(&last.branches) == ids(&branches)
                && last.remote_trunk == remote_trunk
        };
        let plan = last.filter(is_current).map(|last| last.plan.clone()).unwrap_or_else(|| {
            let shown = world.stack("plan show --plan p");
            let is_read = shown.code().is_none_or(|code| code == "not_found");
            assert!(is_read, "the plan cannot be read: {}", shown.json);
            Rc::new(shown.json)
        });
        Self {
            branches,
            origin,
            remote_trunk,
            branch,
            head,
            index,
            unmerged,
            files,
            in_run_folders: run_files.values().flat_map(|text| words_in(text)).collect(),
            has_conflict: pins.contains_key("paused"),
            plan,
            database,
        }
    }

    pub fn tickets(&self) -> &[Value] {
        list(&self.plan, "tickets")
    }

    pub fn ticket(&self, id: &Value) -> Option<&Value> {
        self.tickets().iter().find(|ticket| ticket["id"] == *id)
    }

    /// The tickets that are in the stack, whether or not their branch still exists.
    pub fn started(&self) -> impl Iterator<Item = &Value> {
        self.tickets().iter().filter(|ticket| {
            ticket["branch"].is_string()
                && ticket["merged"] == false
                && ticket["status"] != "abandoned"
        })
    }

    /// The same with the tip of each one's branch, and without those that have none.
    pub fn live(&self) -> impl Iterator<Item = (&Value, &Commit)> {
        self.started().filter_map(|ticket| Some((ticket, self.tip_of(ticket)?)))
    }

    pub fn tip_of(&self, ticket: &Value) -> Option<&Commit> {
        self.branches.get(text(ticket, "branch")).map(|tip| &**tip)
    }

    /// The checked-out ticket.
    pub fn here(&self) -> Option<&Value> {
        self.started().find(|ticket| ticket["branch"].as_str() == self.branch.as_deref())
    }

    pub fn is_accepted(&self) -> bool {
        self.plan["plan"]["status"] == "accepted"
    }

    /// Whether a `git mv` is staged.
    pub fn has_moved_files(&self) -> bool {
        self.head.files.iter().any(|name| !self.index.contains_key(name))
    }

    pub fn in_index(&self) -> Words {
        union(self.index.values())
    }

    pub fn in_files(&self) -> Words {
        self.files.values().flat_map(|text| words_in(text)).collect()
    }

    pub fn in_trunk(&self) -> Words {
        union([&*self.branches["main"].words, &*self.origin["main"].words])
    }

    /// The first difference in the branches, HEAD, the files or the plan, and optionally the index.
    pub fn difference(&self, other: &Self, with_index: bool) -> Option<String> {
        fn of<T: PartialEq + std::fmt::Debug>(what: &str, was: T, is: T) -> Option<String> {
            (was != is).then(|| format!("{what}\n  was {was:?}\n  is  {is:?}"))
        }
        let plans = || {
            let [was, is] = [self, other].map(|state| format!("{:#}", state.plan));
            was.lines().zip(is.lines()).find_map(|(was, is)| of("the plan", was, is))
        };
        of("the branches", ids(&self.branches), ids(&other.branches))
            .or_else(|| of("HEAD", (&self.branch, self.head.id), (&other.branch, other.head.id)))
            .or_else(|| of("the files", &self.files, &other.files))
            .or_else(|| of("the index", &self.index, &other.index).filter(|_| with_index))
            .or_else(|| (self.plan != other.plan).then(plans).flatten())
    }
}
