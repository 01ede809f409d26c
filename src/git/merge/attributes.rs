//! Asks git whether a file has a merge driver, or is marked as binary.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use crate::error::{IoContext, Result};
use crate::git::{Repo, TreeId};

/// One `git check-attr`, kept running so that a restack starts it once.
pub(in crate::git) struct AttributeReader {
    tree: TreeId,
    /// The `-c` setting that makes it read that tree.
    setting: Option<String>,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Drop for AttributeReader {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}

impl Repo {
    /// Whether git would merge `path` into `ours` with its own merge of lines, and nothing else.
    pub(super) fn merges_as_text(&self, ours: TreeId, path: &Path) -> Result<bool> {
        if !self.has_default_merge()? {
            return Ok(false);
        }
        let (setting, mut slot) = (self.attributes_of(ours)?, self.attribute_reader.borrow_mut());
        let mut reader = slot.take().filter(|it| it.setting.is_some() == setting.is_some());
        for file in path.ancestors().skip(1).map(|folder| folder.join(".gitattributes")) {
            if let Some(known) = &reader
                && self.entry(known.tree, &file)? != self.entry(ours, &file)?
            {
                reader = None;
            }
        }
        let reader = slot.insert(reader.map_or_else(|| self.read_attributes(ours, setting), Ok)?);
        let asked =
            reader.child.stdin.as_mut().map(|input| {
                input.write_all(&[path.as_os_str().as_encoded_bytes(), b"\0"].concat())
            });
        // The answer is the path, the attribute and its value. With none, git does the merge.
        let value =
            asked.and_then(Result::ok).and_then(|()| reader.output.by_ref().split(0).nth(2)?.ok());
        Ok(matches!(value.as_deref(), Some(b"unspecified" | b"set" | b"text")))
    }

    /// Whether a clean merge of `path` keeps every line that a side added, as git's own merges do.
    pub fn merges_by_lines(&self, tree: TreeId, path: &Path) -> Result<bool> {
        match self.config()?.has_merge_driver() {
            true => self.merges_as_text(tree, path),
            false => self.has_default_merge(),
        }
    }

    /// Whether no setting changes how files with no `merge` attribute are merged.
    fn has_default_merge(&self) -> Result<bool> {
        let config = self.config()?;
        let is_set =
            ["merge.default", "merge.text.driver"].iter().any(|key| config.get(key).is_some());
        Ok(!is_set && !config.flag("merge.renormalize", false)?)
    }

    fn read_attributes(&self, tree: TreeId, setting: Option<String>) -> Result<AttributeReader> {
        let options = Vec::from_iter(setting.iter().flat_map(|setting| ["-c", setting]));
        let git = self
            .git_with(self.command_dir(), &options, "check-attr")
            .args(["--stdin", "-z", "merge"]);
        // `git merge-tree` reads no index either.
        let mut git = git
            .env("GIT_FLUSH", "1")
            .env("GIT_INDEX_FILE", self.common_dir().join("stack/no-index"));
        git.command.stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let output = child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe.into()).at("git")?;
        Ok(AttributeReader { tree, setting, child, output: BufReader::new(output) })
    }
}
