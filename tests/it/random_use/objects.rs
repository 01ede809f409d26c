//! Reads a repository in this process, which is much quicker than starting git.
//! Each object is read once, and each commit is checked when it is first seen.

#![expect(clippy::disallowed_methods, reason = "these repositories have plain refs and indexes")]

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

use git2::{ObjectType, Oid, Repository};

use super::words::{Words, words_in};

pub struct Commit {
    pub id: Oid,
    pub parents: Vec<Rc<Commit>>,
    pub tree: Oid,
    pub message: String,
    pub words: Rc<Words>,
    /// The names in the root of its tree.
    pub files: Vec<String>,
}

impl Commit {
    /// This commit and those below it, along first parents.
    pub fn line(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |commit| commit.parents.first().map(|it| &**it))
    }

    /// This commit and all below it.
    pub fn history(&self) -> HashMap<Oid, &Self> {
        let (mut seen, mut next) = (HashMap::new(), vec![self]);
        while let Some(commit) = next.pop() {
            if seen.insert(commit.id, commit).is_none() {
                next.extend(commit.parents.iter().map(|it| &**it));
            }
        }
        seen
    }
}

pub type Tips = BTreeMap<String, Rc<Commit>>;

pub struct Objects {
    git: Repository,
    words: HashMap<Oid, Rc<Words>>,
    commits: HashMap<Oid, Rc<Commit>>,
}

#[track_caller]
fn present<T>(found: Result<T, git2::Error>) -> T {
    found.unwrap_or_else(|cause| panic!("the repository is damaged: {cause}"))
}

impl Objects {
    pub fn open(path: &Path) -> Self {
        let git = Repository::open(path).unwrap();
        Self { git, words: HashMap::new(), commits: HashMap::new() }
    }

    /// The words in a blob or a tree.
    fn words(&mut self, id: Oid) -> Rc<Words> {
        if let Some(words) = self.words.get(&id) {
            return words.clone();
        }
        let (mut words, mut entries) = (Words::new(), Vec::new());
        match present(self.git.find_object(id, None)).into_tree() {
            Ok(tree) => {
                let own = tree.iter().filter(|entry| entry.kind() != Some(ObjectType::Commit));
                entries.extend(own.map(|entry| entry.id()));
            }
            Err(blob) => {
                words.extend(words_in(&String::from_utf8_lossy(blob.as_blob().unwrap().content())));
            }
        }
        entries.into_iter().for_each(|entry| words.extend(self.words(entry).iter()));
        self.words.entry(id).or_insert(Rc::new(words)).clone()
    }

    /// Fails if any object that the commit needs is missing.
    pub fn commit(&mut self, id: Oid) -> Rc<Commit> {
        if let Some(commit) = self.commits.get(&id) {
            return commit.clone();
        }
        let (parents, tree, message, files) = {
            let commit = present(self.git.find_commit(id));
            let tree = present(commit.tree());
            let files = tree.iter().map(|entry| entry.name().unwrap().into()).collect();
            let parents: Vec<Oid> = commit.parent_ids().collect();
            (parents, tree.id(), commit.message().unwrap().into(), files)
        };
        let parents = parents.into_iter().map(|parent| self.commit(parent)).collect();
        let words = self.words(tree);
        let commit = Rc::new(Commit { id, parents, tree, message, words, files });
        self.commits.entry(id).or_insert(commit).clone()
    }

    /// The commit with this full or short id, if there is one.
    pub fn find(&mut self, id: &str) -> Option<Rc<Commit>> {
        let id = self.git.find_commit_by_prefix(id).ok()?.id();
        Some(self.commit(id))
    }

    /// The refs below a prefix, which is left out of their names.
    pub fn tips(&mut self, prefix: &str) -> Tips {
        let refs = self.git.references_glob(&format!("{prefix}*")).unwrap().map(Result::unwrap);
        let ids: Vec<(String, Oid)> = refs
            .map(|it| (it.name().unwrap()[prefix.len()..].into(), it.target().unwrap()))
            .collect();
        ids.into_iter().map(|(name, id)| (name, self.commit(id))).collect()
    }

    pub fn id_of(&self, name: &str) -> Oid {
        self.git.refname_to_id(name).unwrap()
    }

    /// The checked-out branch, if any, and its commit.
    pub fn head(&mut self) -> (Option<String>, Rc<Commit>) {
        let (branch, id) = {
            let head = present(self.git.head());
            let branch = head.name().unwrap().strip_prefix("refs/heads/").map(Into::into);
            (branch, head.target().unwrap())
        };
        (branch, self.commit(id))
    }

    /// The words of each file in the index, with the files that are unmerged.
    pub fn index(&mut self) -> (BTreeMap<String, Words>, Vec<String>) {
        let mut index = self.git.index().unwrap();
        index.read(true).unwrap();
        let (mut files, mut unmerged) = (BTreeMap::<String, Words>::new(), Vec::new());
        for entry in index.iter() {
            let path = String::from_utf8(entry.path).unwrap();
            let is_unmerged = entry.flags & 0x3000 != 0;
            if is_unmerged && !unmerged.contains(&path) {
                unmerged.push(path.clone());
            }
            files.entry(path).or_default().extend(self.words(entry.id).iter());
        }
        (files, unmerged)
    }
}
