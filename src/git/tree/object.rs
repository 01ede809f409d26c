//! Tree objects as raw entries. libgit2's builder would look up every entry that it is given.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use git2::Oid;

use super::{Entry, FOLDER};
use crate::error::{Code, Error, Result};

/// The trees that were read or written lately. A replay reads each one that it has just written.
#[derive(Default)]
pub(in crate::git) struct TreeCache {
    folders: HashMap<Oid, Arc<Folder>>,
    size: usize,
}

impl TreeCache {
    const LIMIT: usize = 8 << 20;

    pub(super) fn get(&self, id: Oid) -> Option<Arc<Folder>> {
        self.folders.get(&id).cloned()
    }

    pub(super) fn insert(&mut self, id: Oid, object: Vec<u8>) -> Result<Arc<Folder>> {
        if self.size > Self::LIMIT {
            *self = Self::default();
        }
        let damaged = || Error::new(Code::Git, format!("tree {id} is damaged"), "run `git fsck`");
        let folder = Arc::new(Folder::parse(object, id.as_bytes().len()).ok_or_else(damaged)?);
        // Each also has an entry in the map, and three allocations.
        self.size += folder.object.len() + size_of_val(&*folder.places) + 200;
        self.folders.insert(id, folder.clone());
        Ok(folder)
    }
}

/// One entry of a tree object, as it is written there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RawEntry<'a> {
    pub mode: u32,
    pub name: &'a [u8],
    pub id: &'a [u8],
}

impl RawEntry<'_> {
    pub fn entry(self) -> Result<Entry> {
        Ok(Entry { mode: self.mode, id: Oid::from_bytes(self.id)? })
    }

    /// git sorts a folder as if its name ended in `/`.
    pub fn git_order(&self, other: &Self) -> Ordering {
        let shared = self.name.len().min(other.name.len());
        let next = |it: &Self| it.name.get(shared).copied().or((it.mode == FOLDER).then_some(b'/'));
        self.name[..shared].cmp(&other.name[..shared]).then_with(|| next(self).cmp(&next(other)))
    }
}

/// A tree object. Each entry is `<octal mode> <name>\0<id>`.
#[derive(Default)]
pub(super) struct Folder {
    object: Vec<u8>,
    id_len: usize,
    /// Each entry's mode, and where its name is.
    places: Vec<(u32, Range<u32>)>,
}

impl Folder {
    fn parse(object: Vec<u8>, id_len: usize) -> Option<Self> {
        let (mut at, mut places) = (0, Vec::with_capacity(object.len() / (id_len + 16)));
        while at != object.len() {
            let mut mode = 0;
            while let digit @ b'0'..=b'7' = *object.get(at)? {
                (mode, at) = (mode << 3 | u32::from(digit - b'0'), at + 1);
            }
            let len = object[at..].strip_prefix(b" ")?.iter().position(|&byte| byte == 0)?;
            places.push((mode, u32::try_from(at + 1).ok()?..u32::try_from(at + 1 + len).ok()?));
            at += len + 2 + id_len;
        }
        Some(Self { object, id_len, places })
    }

    fn at(&self, (mode, name): &(u32, Range<u32>)) -> RawEntry<'_> {
        let (name, rest) = self.object[name.start as usize..].split_at(name.len());
        RawEntry { mode: *mode, name, id: &rest[1..=self.id_len] }
    }

    pub fn get(&self, nth: usize) -> Option<RawEntry<'_>> {
        self.places.get(nth).map(|place| self.at(place))
    }

    pub fn entries(&self) -> impl Iterator<Item = RawEntry<'_>> {
        self.places.iter().map(|place| self.at(place))
    }

    pub fn named(&self, name: &[u8]) -> Option<RawEntry<'_>> {
        [0, FOLDER].into_iter().find_map(|mode| {
            let wanted = RawEntry { mode, name, id: &[] };
            self.get(self.places.binary_search_by(|it| self.at(it).git_order(&wanted)).ok()?)
        })
    }
}
