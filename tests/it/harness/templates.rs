//! Fixtures that are built once in a run, and then copied for each test.
//!
//! A template is kept in memory, so it is never older than the binary and leaves nothing to delete.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::Repo;

enum Entry {
    Folder,
    Link(PathBuf),
    File(Vec<u8>, fs::Permissions),
}

/// Everything in a test's home. Paths are relative to the home, and a folder precedes its content.
struct Template {
    home: PathBuf,
    entries: Vec<(PathBuf, Entry)>,
}

impl Repo {
    /// Returns a copy of what `build` makes. It runs once for each calling line and `variant`.
    ///
    /// Scripts and linked worktrees cannot be part of a template: add them to the copy.
    #[track_caller]
    pub fn cached(variant: impl std::fmt::Debug, build: impl FnOnce() -> Self) -> Self {
        static TEMPLATES: Mutex<BTreeMap<String, Arc<OnceLock<Template>>>> =
            Mutex::new(BTreeMap::new());
        let key = format!("{} {variant:?}", Location::caller());
        let slot = TEMPLATES.lock().unwrap().entry(key).or_default().clone();
        slot.get_or_init(|| Template::of(&build())).copy()
    }
}

impl Template {
    fn of(repo: &Repo) -> Self {
        assert_eq!(repo.root, repo.home().join("work"));
        let mut template = Self { home: repo.home(), entries: Vec::new() };
        template.add(Path::new(""));
        template
    }

    fn add(&mut self, folder: &Path) {
        for found in fs::read_dir(self.home.join(folder)).unwrap().map(Result::unwrap) {
            let (path, metadata) = (folder.join(found.file_name()), found.metadata().unwrap());
            if metadata.is_dir() {
                self.entries.push((path.clone(), Entry::Folder));
                self.add(&path);
            } else if metadata.is_symlink() {
                self.entries.push((path, Entry::Link(fs::read_link(found.path()).unwrap())));
            } else {
                // See `Repo::script` for why this process must not write one.
                assert_eq!(metadata.permissions().mode() & 0o111, 0, "{path:?} is executable");
                let content = fs::read(found.path()).unwrap();
                let home = self.home.to_str().unwrap();
                assert!(
                    is_database(&path) || !String::from_utf8_lossy(&content).contains(home),
                    "{path:?} names its own home, so a copy of it would not work"
                );
                self.entries.push((path, Entry::File(content, metadata.permissions())));
            }
        }
    }

    fn copy(&self) -> Repo {
        let repo = Repo::folder();
        let home = repo.home();
        for (path, entry) in &self.entries {
            let path = home.join(path);
            match entry {
                Entry::Folder => fs::create_dir_all(path).unwrap(),
                Entry::Link(target) => symlink(target, path).unwrap(),
                Entry::File(content, permissions) => {
                    fs::write(&path, content).unwrap();
                    fs::set_permissions(&path, permissions.clone()).unwrap();
                    if is_database(&path) {
                        self.move_history(&path, &home);
                    }
                }
            }
        }
        // The index records each file's inode and times, which a copy does not keep.
        let mut refresh = repo.command("git");
        refresh.args(["update-index", "-q", "--unmerged", "--refresh"]);
        assert_eq!(Repo::execute(refresh).code, 0);
        repo
    }

    /// Each operation records the absolute path of the worktree that `undo` must change.
    fn move_history(&self, database: &Path, home: &Path) {
        let db = rusqlite::Connection::open(database).unwrap();
        db.execute_batch("PRAGMA synchronous = OFF").unwrap();
        let homes = [&self.home, home].map(|home| home.to_str().unwrap());
        db.execute("UPDATE operations SET change = replace(change, ?1, ?2)", homes).unwrap();
        db.execute("UPDATE journal SET entry = replace(entry, ?1, ?2)", homes).unwrap();
    }
}

fn is_database(path: &Path) -> bool {
    path.ends_with("stack/state.db")
}
