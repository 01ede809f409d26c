//! Three-way merges of trees, in memory, with the same result as git.
//!
//! Most commits in a restack touch files that the new base left alone, and those merge by taking
//! entries. A file that both sides edited is merged here if the result is certain. Anything else may
//! hide a rename or need a merge driver, so git decides.

mod attributes;
mod text;

use std::path::{Path, PathBuf};

use git2::Oid;

pub(super) use attributes::AttributeReader;

use super::command::{self, fields};
use super::tree::Entry;
use super::{Repo, TreeId};
use crate::error::Result;
use crate::sys::{os_str, path_from_bytes};

/// The result of a merge.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TreeMerge {
    Clean(TreeId),
    /// `tree` has conflict markers in its files.
    Conflict {
        tree: TreeId,
        paths: Vec<PathBuf>,
    },
}

impl TreeMerge {
    pub fn clean(&self) -> Option<TreeId> {
        match self {
            Self::Clean(tree) => Some(*tree),
            Self::Conflict { .. } => None,
        }
    }

    pub fn tree(&self) -> TreeId {
        let (Self::Clean(tree) | Self::Conflict { tree, .. }) = self;
        *tree
    }
}

impl Repo {
    /// Applies to `ours` what `theirs` changed since `base`.
    pub fn merge(&self, base: TreeId, ours: TreeId, theirs: TreeId) -> Result<TreeMerge> {
        if base == ours {
            return Ok(TreeMerge::Clean(theirs));
        }
        if base == theirs || ours == theirs {
            return Ok(TreeMerge::Clean(ours));
        }
        match self.merge_entries(ours, Path::new(""), [base.0, ours.0, theirs.0])? {
            Some(tree) => Ok(TreeMerge::Clean(TreeId(tree))),
            None => self.merge_with_git(base, ours, theirs),
        }
    }

    /// As [`Self::merge`], but a file that conflicts stays as in `ours`. Returns those files too.
    pub fn merge_around_conflicts(
        &self,
        base: TreeId,
        ours: TreeId,
        theirs: TreeId,
    ) -> Result<(TreeId, Vec<PathBuf>)> {
        let paths = match self.merge(base, ours, theirs)? {
            TreeMerge::Clean(tree) => return Ok((tree, Vec::new())),
            TreeMerge::Conflict { paths, .. } => paths,
        };
        // After a rename, a conflict's path may not be the one that `theirs` changed.
        match self.merge(base, ours, self.with_files_of(theirs, base, &paths)?)?.clean() {
            Some(tree) => Ok((tree, paths)),
            None => Ok((ours, self.changed_paths(base, theirs)?)),
        }
    }

    /// Merges three versions of a folder that both sides changed. `None` if git must decide.
    ///
    /// `root` is our whole tree, which has the attributes.
    fn merge_entries(&self, root: TreeId, folder: &Path, trees: [Oid; 3]) -> Result<Option<Oid>> {
        let mut edits = Vec::new();
        for (name, sides) in self.differing(trees.map(Some))? {
            let entry = match sides {
                [base, ours, theirs] if base == ours => theirs,
                [base, ours, theirs] if base == theirs => ours,
                [Some(base), Some(ours), Some(theirs)]
                    if ours != theirs
                        && [base, ours, theirs].iter().all(|side| side.is_folder()) =>
                {
                    match self.merge_entries(
                        root,
                        &folder.join(os_str(&name)),
                        [base.id, ours.id, theirs.id],
                    )? {
                        Some(id) => Some(Entry::folder(id)),
                        None => return Ok(None),
                    }
                }
                [Some(base), Some(ours), Some(theirs)]
                    if [base, ours, theirs].iter().all(|side| side.is_file()) =>
                {
                    match self.merge_file(
                        root,
                        &folder.join(os_str(&name)),
                        [base, ours, theirs],
                    )? {
                        None => return Ok(None),
                        entry => entry,
                    }
                }
                _ => return Ok(None),
            };
            edits.extend((entry != sides[1]).then_some((name, entry)));
        }
        self.edit_tree(Some(trees[1]), edits)
    }

    /// Merges a file that all three have at one path, so that no rename involves it.
    fn merge_file(&self, root: TreeId, path: &Path, sides: [Entry; 3]) -> Result<Option<Entry>> {
        let [base, ours, theirs] = sides;
        if ours == theirs {
            return Ok(Some(ours));
        }
        let is_plain =
            |side: &Entry| side.mode == base.mode && matches!(side.mode, 0o100644 | 0o100755);
        if !sides.iter().all(is_plain) || !self.merges_as_text(root, path)? {
            return Ok(None);
        }
        let [base, ours, theirs] = sides.map(|side| self.text_blob(side.id));
        let (Some(base), Some(ours), Some(theirs)) = (base?, ours?, theirs?) else {
            return Ok(None);
        };
        let texts = [&base, &ours, &theirs].map(|blob| blob.content());
        // libgit2 and git differ in what they call binary, but a NUL covers git's rule.
        let merged =
            texts.iter().all(|text| !text.contains(&0)).then(|| text::merge(texts)).flatten();
        merged.map(|text| Ok(Entry { id: self.raw.blob(&text)?, ..sides[0] })).transpose()
    }

    /// The setting that makes git 2.43 and newer read merge drivers from `ours`, as a rebase would,
    /// not from the checked-out files. An uncommitted `.gitattributes` still counts.
    fn attributes_of(&self, ours: TreeId) -> Result<Option<String>> {
        let file = Path::new(".gitattributes");
        let only_on_disk = self.command_dir().join(file).exists()
            && !self.tree_has(ours, file)?
            && !self.tree_has(self.head_tree(&self.head()?)?, file)?;
        Ok((!only_on_disk).then(|| format!("attr.tree={ours}")))
    }

    fn merge_with_git(&self, base: TreeId, ours: TreeId, theirs: TreeId) -> Result<TreeMerge> {
        let attributes = self.attributes_of(ours)?;
        let options = Vec::from_iter(attributes.iter().flat_map(|setting| ["-c", setting]));
        // git 2.39 has no `--merge-base`, so the base is given as the sides' common parent.
        let base = self.scratch_commit(base, &[], "base")?;
        let ours = self.scratch_commit(ours, &[base], "ours")?;
        let theirs = self.scratch_commit(theirs, &[base], "theirs")?;
        let mut git = self
            .git_with(self.command_dir(), &options, "merge-tree")
            .args(["--write-tree", "-z", "--name-only", "--no-messages"])
            .args([ours.to_string(), theirs.to_string()]);
        let output = git.output()?;
        let mut fields = fields(&output.stdout);
        match (output.status.code(), fields.next().map(command::text)) {
            (Some(0), Some(tree)) => Ok(TreeMerge::Clean(tree.parse()?)),
            (Some(1), Some(tree)) => Ok(TreeMerge::Conflict {
                tree: tree.parse()?,
                paths: fields.map(path_from_bytes).collect(),
            }),
            _ => Err(git.failure(&output)),
        }
    }
}

#[cfg(test)]
pub(super) mod tests;
