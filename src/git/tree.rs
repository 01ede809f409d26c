//! Tree objects, read and written as raw entries: libgit2's builder looks up every entry it is given.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use git2::{ObjectFormat, Oid};

use super::{Repo, found, missing_objects};
use crate::error::{Code, Error, Result};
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

/// Each name in any of `N` trees, with what each tree holds under it.
pub(super) type Aligned<const N: usize> = Vec<(Vec<u8>, [Option<Entry>; N])>;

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
        self.write_tree(Vec::new()).map(TreeId)
    }

    /// Matches the entries of several trees by name. `None` is an empty tree.
    pub(super) fn align<const N: usize>(&self, trees: [Option<Oid>; N]) -> Result<Aligned<N>> {
        let odb = self.raw.odb()?;
        let objects = trees
            .iter()
            .map(|id| id.map(|id| self.read_or_fetch(id, |id| odb.read(id))).transpose())
            .collect::<Result<Vec<_>, _>>()?;
        let mut entries = Vec::new();
        for (side, object) in objects.iter().enumerate() {
            let Some(object) = object else { continue };
            let (mut rest, id_len) = (object.data(), object.id().as_bytes().len());
            let damaged = || {
                Error::new(Code::Git, format!("tree {} is damaged", object.id()), "run `git fsck`")
            };
            while !rest.is_empty() {
                let (name, entry) = next_entry(&mut rest, id_len).ok_or_else(damaged)?;
                entries.push((name, side, entry));
            }
        }
        entries.sort_by_key(|(name, ..)| *name);
        let by_name = entries.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let mut sides = [None; N];
            same.iter().for_each(|&(_, side, entry)| sides[side] = Some(entry));
            (same[0].0.to_vec(), sides)
        });
        Ok(by_name.collect())
    }

    pub(super) fn write_tree(&self, mut entries: Vec<(Vec<u8>, Entry)>) -> Result<Oid> {
        entries.sort_by(git_order);
        let mut object = Vec::new();
        for (name, entry) in &entries {
            let digits = if entry.is_folder() { 5 } else { 6 };
            object.extend(
                (0..digits).rev().map(|place| b'0' + (entry.mode >> (3 * place) & 7) as u8),
            );
            object.push(b' ');
            object.extend_from_slice(name);
            object.push(0);
            object.extend_from_slice(entry.id.as_bytes());
        }
        Ok(self.raw.odb()?.write(git2::ObjectType::Tree, &object)?)
    }

    pub(super) fn entry(&self, tree: TreeId, path: &Path) -> Result<Option<Entry>> {
        let mut at = Entry::folder(tree.0);
        for name in path {
            if !at.is_folder() {
                return Ok(None);
            }
            let folder = self.read_or_fetch(at.id, |id| self.raw.find_tree(id))?;
            let Some(entry) = folder.get_name_bytes(name.as_encoded_bytes()) else {
                return Ok(None);
            };
            at = Entry { mode: entry.filemode() as u32, id: entry.id() };
        }
        Ok(Some(at))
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
        for (name, [was @ .., is]) in self.align([old[0], old[1], Some(new)])? {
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
        let mut entries = Vec::new();
        for (name, sides) in self.align(trees)? {
            let path = folder.join(os_str(&name));
            let file = sides[usize::from(paths.contains(&*path))].filter(|it| !it.is_folder());
            let inner = self.replace_files(&path, sides.map(folder_id), paths)?;
            entries.extend(inner.map(Entry::folder).or(file).map(|entry| (name, entry)));
        }
        (!entries.is_empty()).then(|| self.write_tree(entries)).transpose()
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
        let mut entries = Vec::new();
        for (name, [entry]) in self.align([Some(tree.0)])? {
            let Some(mut entry) = entry else { continue };
            if let Some(inside) = by_name.remove(&name[..]) {
                entry.id = match entry.is_folder() {
                    true => self.with_contents(TreeId(entry.id), inside)?.0,
                    false => self.raw.blob(inside[inside.len() - 1].1)?,
                };
            }
            entries.push((name, entry));
        }
        self.write_tree(entries).map(TreeId)
    }
}

fn folder_id(entry: Option<Entry>) -> Option<Oid> {
    entry.filter(|entry| entry.is_folder()).map(|entry| entry.id)
}

/// Takes `<octal mode> <name>\0<id>` off the front of `rest`.
fn next_entry<'a>(rest: &mut &'a [u8], id_len: usize) -> Option<(&'a [u8], Entry)> {
    let space = rest.iter().position(|&byte| byte == b' ')?;
    let end = rest.iter().position(|&byte| byte == 0)?;
    let mode = u32::from_str_radix(str::from_utf8(&rest[..space]).ok()?, 8).ok()?;
    let name = rest.get(space + 1..end)?;
    let (id, after) = rest[end + 1..].split_at_checked(id_len)?;
    *rest = after;
    Some((name, Entry { mode, id: Oid::from_bytes(id).ok()? }))
}

/// git sorts a folder as if its name ended in `/`.
fn git_order(a: &(Vec<u8>, Entry), b: &(Vec<u8>, Entry)) -> Ordering {
    fn key((name, entry): &(Vec<u8>, Entry)) -> impl Iterator<Item = &u8> {
        name.iter().chain(entry.is_folder().then_some(&b'/'))
    }
    key(a).cmp(key(b))
}
