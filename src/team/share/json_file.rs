//! A JSON file in a commit, with a format number: how plans and claims are stored.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::formats::MAX_BYTES;
use crate::git::Repo;
use crate::model::CommitId;

pub(super) trait JsonFile: Serialize + DeserializeOwned {
    const FILE: &str;
    /// Raised with any change of shape, since an older stack would drop what it does not know.
    const FORMAT: u64;

    /// `place` names the commit in errors.
    fn read(repo: &Repo, id: CommitId, place: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let bytes = repo.read_small_file(id, Self::FILE, MAX_BYTES)?.ok_or_else(|| {
            unusable(place, format!("it has no {} within the limit of 10 MB", Self::FILE))
        })?;
        let Header { format } =
            serde_json::from_slice(&bytes).map_err(|cause| unusable(place, cause))?;
        if format > Self::FORMAT {
            let message = format!("{place} was written by a newer stack (format {format})");
            let hint = "upgrade stack; nothing was changed";
            return Err(Error::new(Code::NewerFormat, message, hint));
        }
        serde_json::from_slice(&bytes).map_err(|cause| unusable(place, cause))
    }

    fn write(&self, repo: &Repo, parent: Option<CommitId>, message: &str) -> Result<CommitId> {
        let mut bytes =
            serde_json::to_vec_pretty(self).map_err(|cause| unusable(Self::FILE, cause))?;
        bytes.push(b'\n');
        if bytes.len() > MAX_BYTES {
            let message = format!("{} would be larger than the limit of 10 MB", Self::FILE);
            let hint = "split the plan into smaller ones";
            return Err(Error::new(Code::InvalidInput, message, hint));
        }
        repo.commit_file((Self::FILE, &bytes), parent, message)
    }
}

pub(super) fn unusable(place: &str, why: impl std::fmt::Display) -> Error {
    Error::new(
        Code::InvalidPlanFile,
        format!("{place} cannot be used: {why}"),
        "nothing was changed; put that ref back to a valid commit, or delete it, with `git push`",
    )
}
