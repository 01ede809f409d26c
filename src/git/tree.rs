//! Reading, comparing and editing trees.

mod object;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use git2::{ObjectFormat, Oid};
pub(super) use object::TreeCache;
use object::{Folder, RawEntry};

use super::{Repo, found, missing_objects};
use crate::error::{Error, Result};
use crate::model::string_form;
use crate::sys::os_str;

/// The id of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TreeId(pub(super) Oid);

impl fmt::Display for TreeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for TreeId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let format = if text.len() == 64 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 };
        Ok(Self(Oid::from_str_ext(text, format)?))
    }
}

string_form!(TreeId);

/// What a tree holds under one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub mode: u32,
    pub id: Oid,
}

const FOLDER: u32 = 0o040000;
pub(super) const SUBMODULE: u32 = 0o160000;

impl Entry {
    pub fn folder(id: Oid) -> Self {
        Self { mode: FOLDER, id }
    }

    pub fn is_folder(self) -> bool {
        self.mode == FOLDER
    }

    /// Neither a folder, a symbolic link nor a submodule.
    pub fn is_file(self) -> bool {
        self.mode & 0o170000 == 0o100000
    }
}

/// Names, each with what `N` trees hold under it.
pub(super) type Aligned<const N: usize> = Vec<(Vec<u8>, [Option<Entry>; N])>;

/// Names, each with its new entry, or none to remove it.
pub(super) type Edits = Vec<(Vec<u8>, Option<Entry>)>;

impl Repo {
    /// Reads the object `id`. libgit2 cannot fetch what a partial clone lacks, so git does that.
    fn read_or_fetch<T>(&self, id: Oid, read: impl Fn(Oid) -> Result<T, git2::Error>) -> Result<T> {
        if let Some(object) = found(read(id))? {
            return Ok(object);
        }
        self.git("cat-file").args(["-t", &id.to_string()]).run().map_err(|error| {
            error.with_hint(
                "a partial clone needs its remote for this, so check that `git fetch` works; otherwise run `git fsck`",
            )
        })?;
        Ok(read(id)?)
    }

    /// The blob, if it is text.
    pub(super) fn text_blob(&self, id: Oid) -> Result<Option<git2::Blob<'_>>> {
        let blob = self.read_or_fetch(id, |id| self.raw.find_blob(id))?;
        Ok(Some(blob).filter(|blob| !blob.is_binary()))
    }

    pub fn empty_tree(&self) -> Result<TreeId> {
        self.write_tree(&[]).map(TreeId)
    }

    fn folder(&self, id: Option<Oid>) -> Result<Arc<Folder>> {
        let Some(id) = id else { return Ok(Arc::default()) };
        if let Some(folder) = self.trees.borrow().get(id) {
            return Ok(folder);
        }
        let odb = self.raw.odb()?;
        let object = self.read_or_fetch(id, |id| odb.read(id))?;
        self.trees.borrow_mut().insert(id, object.data().to_vec())
    }

    /// The names under which several trees do not all hold the same, in order. `None` is an empty tree.
    pub(super) fn differing<const N: usize>(&self, trees: [Option<Oid>; N]) -> Result<Aligned<N>> {
        let folders = trees.iter().map(|&id| self.folder(id)).collect::<Result<Vec<_>>>()?;
        let (mut at, mut entries) = ([0; N], Vec::new());
        loop {
            let heads: [_; N] = std::array::from_fn(|side| folders[side].get(at[side]));
            if heads[0].is_some() && heads[1..].iter().all(|head| *head == heads[0]) {
                at = at.map(|at| at + 1);
                continue;
            }
            let heads = heads.into_iter().zip(0..).filter_map(|(head, side)| Some((head?, side)));
            let Some((first, side)) = heads.min_by(|a, b| a.0.git_order(&b.0)) else { break };
            entries.push((first.name, side, first.entry()?));
            at[side] += 1;
        }
        // A file and a folder of one name are not neighbours in git's order.
        entries.sort_by_key(|(name, ..)| *name);
        let by_name = entries.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let mut sides = [None; N];
            same.iter().for_each(|&(_, side, entry)| sides[side] = Some(entry));
            (same[0].0.to_vec(), sides)
        });
        Ok(by_name.collect())
    }

    /// Writes `tree` with `edits`. `None` is an empty tree, which is not written.
    pub(super) fn edit_tree(&self, tree: Option<Oid>, mut edits: Edits) -> Result<Option<Oid>> {
        let folder = self.folder(tree)?;
        let mut entries = Vec::from_iter(folder.entries());
        if edits.is_empty() {
            return Ok(tree.filter(|_| !entries.is_empty()));
        }
        edits.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries.retain(|old| edits.binary_search_by(|(name, _)| name[..].cmp(old.name)).is_err());
        entries.extend(edits.iter().filter_map(|(name, entry)| {
            entry.as_ref().map(|it| RawEntry { mode: it.mode, name, id: it.id.as_bytes() })
        }));
        entries.sort_by(RawEntry::git_order);
        (!entries.is_empty()).then(|| self.write_tree(&entries)).transpose()
    }

    fn write_tree(&self, entries: &[RawEntry]) -> Result<Oid> {
        let mut object = Vec::with_capacity(entries.len() * 48);
        for RawEntry { mode, name, id } in entries {
            let digits = if *mode == FOLDER { 5 } else { 6 };
            object.extend((0..digits).rev().map(|place| b'0' + (mode >> (3 * place) & 7) as u8));
            [b" ", *name, b"\0", *id].iter().for_each(|part| object.extend_from_slice(part));
        }
        let id = self.raw.odb()?.write(git2::ObjectType::Tree, &object)?;
        self.trees.borrow_mut().insert(id, object)?;
        Ok(id)
    }

    pub(super) fn entry(&self, tree: TreeId, path: &Path) -> Result<Option<Entry>> {
        let mut at = Some(Entry::folder(tree.0));
        for name in path {
            let folder = self.folder(folder_id(at))?;
            at = folder.named(name.as_encoded_bytes()).map(RawEntry::entry).transpose()?;
        }
        Ok(at)
    }

    pub fn tree_has(&self, tree: TreeId, path: &Path) -> Result<bool> {
        Ok(self.entry(tree, path)?.is_some())
    }

    /// The content of the ordinary file at `path`, if there is one and it is text.
    pub fn text_file(&self, tree: TreeId, path: &Path) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.entry(tree, path)?.filter(|entry| entry.is_file()) else {
            return Ok(None);
        };
        Ok(self.text_blob(entry.id)?.map(|blob| blob.content().to_vec()))
    }

    /// Fails if an object is missing that `new` has and neither of `old` does.
    pub(super) fn require_new_objects(&self, old: [Option<TreeId>; 2], new: TreeId) -> Result<()> {
        match self.config()?.is_partial_clone() {
            true => Ok(()),
            false => self.require_new_objects_in(old.map(|tree| Some(tree?.0)), new.0),
        }
    }

    fn require_new_objects_in(&self, old: [Option<Oid>; 2], new: Oid) -> Result<()> {
        for (name, [was @ .., is]) in self.differing([old[0], old[1].or(old[0]), Some(new)])? {
            let Some(is) = is.filter(|&is| !was.contains(&Some(is)) && is.mode != SUBMODULE) else {
                continue;
            };
            if !self.raw.odb()?.exists(is.id) {
                return Err(missing_objects(String::from_utf8_lossy(&name)));
            }
            if is.is_folder() {
                self.require_new_objects_in(was.map(folder_id), is.id)?;
            }
        }
        Ok(())
    }

    /// `tree`, with each file in `paths` as `source` has it, or deleted if `source` does not.
    pub fn with_files_of(&self, tree: TreeId, source: TreeId, paths: &[PathBuf]) -> Result<TreeId> {
        if paths.is_empty() {
            return Ok(tree);
        }
        let paths = paths.iter().map(PathBuf::as_path).collect();
        let root = self.replace_files(Path::new(""), [Some(tree.0), Some(source.0)], &paths)?;
        root.map_or_else(|| self.empty_tree(), |id| Ok(TreeId(id)))
    }

    /// `None` is an empty folder.
    fn replace_files(
        &self,
        folder: &Path,
        trees: [Option<Oid>; 2],
        paths: &HashSet<&Path>,
    ) -> Result<Option<Oid>> {
        if trees[0] == trees[1] {
            return Ok(trees[0]);
        }
        let mut edits = Edits::new();
        for (name, sides) in self.differing(trees)? {
            let path = folder.join(os_str(&name));
            let file = sides[usize::from(paths.contains(&*path))].filter(|it| !it.is_folder());
            let inner = self.replace_files(&path, sides.map(folder_id), paths)?;
            let entry = inner.map(Entry::folder).or(file);
            edits.extend((entry != sides[0]).then_some((name, entry)));
        }
        self.edit_tree(trees[0], edits)
    }

    /// `tree` with new content for a file that it has.
    pub fn with_content(&self, tree: TreeId, path: &Path, content: &[u8]) -> Result<TreeId> {
        self.with_contents(tree, vec![(path, content)])
    }

    /// The same for many files, writing each folder once.
    pub fn with_contents(&self, tree: TreeId, files: Vec<(&Path, &[u8])>) -> Result<TreeId> {
        if files.is_empty() {
            return Ok(tree);
        }
        let mut by_name: HashMap<&[u8], Vec<_>> = HashMap::new();
        for (path, content) in files {
            let mut parts = path.iter();
            let first = parts.next().unwrap_or_default().as_encoded_bytes();
            by_name.entry(first).or_default().push((parts.as_path(), content));
        }
        let (folder, mut edits) = (self.folder(Some(tree.0))?, Edits::new());
        for (name, inside) in by_name {
            let Some(old) = folder.named(name) else { continue };
            let mut entry = old.entry()?;
            entry.id = match entry.is_folder() {
                true => self.with_contents(TreeId(entry.id), inside)?.0,
                false => self.raw.blob(inside[inside.len() - 1].1)?,
            };
            edits.push((old.name.to_vec(), Some(entry)));
        }
        Ok(self.edit_tree(Some(tree.0), edits)?.map_or(tree, TreeId))
    }
}

fn folder_id(entry: Option<Entry>) -> Option<Oid> {
    entry.filter(|entry| entry.is_folder()).map(|entry| entry.id)
}
