//! Trees and blobs that a partial clone has left on its remote. libgit2 takes them for lost.

use git2::Oid;

use super::{Repo, found};
use crate::error::Result;

impl Repo {
    /// Reads the object `id` with `read`, having git fetch it if it is not here.
    pub(super) fn fetching<T>(
        &self,
        id: Oid,
        read: impl Fn(Oid) -> Result<T, git2::Error>,
    ) -> Result<T> {
        if let Some(object) = found(read(id))? {
            return Ok(object);
        }
        self.git("cat-file").args(["-t", &id.to_string()]).run().map_err(|error| {
            error.with_hint(
                "a partial clone needs its remote for this, so see whether `git fetch` works; in any other, run `git fsck`",
            )
        })?;
        Ok(read(id)?)
    }

    /// The blob, if it is text.
    pub(super) fn text_blob(&self, id: Oid) -> Result<Option<git2::Blob<'_>>> {
        let blob = self.fetching(id, |id| self.raw.find_blob(id))?;
        Ok(Some(blob).filter(|blob| !blob.is_binary()))
    }
}
