//! The refs under `refs/stack/` on a remote, which hold shared plans and claims.
//!
//! They have no tracking refs. Each is read when needed, and updated with a lease.

use super::remote::{Refs, list_refs, require_success, transfer};
use super::tree::Entry;
use super::{Repo, TreeId};
use crate::error::{Code, Error, Result};
use crate::model::CommitId;
use crate::progress::Progress;

/// How often to try again when a ref is in the middle of someone else's update.
const ATTEMPTS: usize = 3;

/// One remote's refs.
pub(crate) struct RemoteRefs<'a> {
    pub repo: &'a Repo,
    pub remote: &'a str,
    pub progress: &'a dyn Progress,
}

impl RemoteRefs<'_> {
    /// The refs that match `pattern`, by their full names.
    pub fn list(&self, pattern: &str) -> Result<Refs> {
        let git = self.repo.git("ls-remote").args(["--refs", "--", self.remote, pattern]);
        let mut refs = list_refs(git, self.remote, self.progress)?;
        // git matches a pattern against the end of a name too.
        refs.retain(|name, _| name.starts_with(pattern.trim_end_matches('*')));
        Ok(refs)
    }

    /// Where a ref is now, with its commit fetched.
    pub fn read(&self, name: &str) -> Result<Option<CommitId>> {
        let mut attempt = 0;
        loop {
            let Some(id) = self.list(name)?.remove(name) else { return Ok(None) };
            if self.repo.has_commit(id)? {
                return Ok(Some(id));
            }
            let git = self
                .repo
                .git("fetch")
                .args(["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap="])
                .args(["--no-recurse-submodules", "--no-auto-maintenance"])
                .args(["--", self.remote, name]);
            let done = transfer(git, &format!("Fetching from {}", self.remote), self.progress)?;
            if self.repo.has_commit(id)? {
                return Ok(Some(id));
            }
            // The ref may have been moved or deleted between `ls-remote` and `fetch`.
            attempt += 1;
            if attempt > ATTEMPTS {
                require_success(done, self.remote)?;
                return Err(Error::new(
                    Code::FetchFailed,
                    format!("{name} on {} is not a commit, or keeps changing", self.remote),
                    format!("try again, or delete it: {}", self.how_to_delete(name)),
                ));
            }
        }
    }

    /// Moves a ref from `old` to `new`, where `None` is absent. False if it was not at `old`.
    pub fn swap(&self, name: &str, old: Option<CommitId>, new: Option<CommitId>) -> Result<bool> {
        let mut stderr = String::new();
        for _ in 0..ATTEMPTS {
            let options = ["--no-recurse-submodules"];
            let git = self.repo.push_one_ref(self.remote, &options, name, [old, new]);
            let done = transfer(git, &format!("Pushing to {}", self.remote), self.progress)?;
            if done.succeeded {
                return Ok(true);
            }
            // Servers report a lost race in many ways, and a reply can get lost, so read the ref.
            stderr = done.stderr;
            match self.list(name).map(|mut refs| refs.remove(name)) {
                Ok(now) if now == old => {}
                Ok(now) => return Ok(now == new),
                Err(_) => break,
            }
        }
        Err(Error::new(
            Code::PushFailed,
            format!("cannot write {name} on {}:\n{}", self.remote, stderr.trim()),
            format!(
                "check that you can push to {}, and that it accepts refs under refs/stack/",
                self.remote
            ),
        ))
    }

    pub fn how_to_delete(&self, name: &str) -> String {
        format!("`git push {} :{name}`", shell_words::quote(self.remote))
    }
}

impl Repo {
    /// Writes a commit whose tree is one file.
    pub fn commit_file(
        &self,
        (file, content): (&str, &[u8]),
        parent: Option<CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        let entry = Entry { mode: 0o100644, id: self.raw.blob(content)? };
        let tree = self.edit_tree(None, vec![(file.into(), Some(entry))])?;
        let tree = tree.map_or_else(|| self.empty_tree(), |id| Ok(TreeId(id)))?;
        self.scratch_commit(tree, parent.as_slice(), message)
    }

    /// A file of a commit, unless it has none or one larger than `limit`.
    ///
    /// Read by git, which fetches it if this is a partial clone.
    pub fn read_small_file(
        &self,
        id: CommitId,
        file: &str,
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        let name = format!("{id}:{file}");
        let query = self.git("cat-file").arg("--batch-check=%(objecttype) %(objectsize)");
        let header = query.input(format!("{name}\n").as_bytes())?.line()?;
        let size = header.strip_prefix("blob ").and_then(|size| size.parse::<usize>().ok());
        let fitting = size.filter(|&size| size <= limit);
        fitting.map(|_| self.git("cat-file").args(["blob", &name]).run()).transpose()
    }
}
