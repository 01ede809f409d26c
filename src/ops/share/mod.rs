//! Git as a team's shared store: plans that travel by a ref, and claims on work.

mod branches;
mod claims;
mod convert;
mod document;
mod merge;
mod news;
mod pull;
mod push;
mod tickets;
mod versioned;
mod vet;

pub(crate) use claims::{Held, Hold, Terms};
use document::PlanDoc;
pub(crate) use merge::{Clash, Side};
pub(crate) use pull::{Exchanged, Pulled};
use versioned::{Versioned, unusable};

use super::Workspace;
use crate::error::Result;
use crate::git::share::Exchange;
use crate::model::{CommitId, Slug};

const PLANS: &str = "refs/stack/plans/";

/// One commit of a plan's ref, read and checked.
struct Version {
    name: Slug,
    id: CommitId,
    doc: PlanDoc,
}

impl Workspace {
    /// Plans and claims go where the tickets' branches go.
    fn exchange(&self) -> Result<Exchange<'_>> {
        let remote = self.repo.config()?.push_remote()?;
        Ok(Exchange { repo: &self.repo, remote, progress: &*self.progress })
    }

    fn place_of(&self, name: &Slug) -> Result<String> {
        Ok(format!("{PLANS}{name} on {}", self.exchange()?.remote))
    }

    /// What the remote has under `name` now.
    fn fetch_version(&self, name: &Slug) -> Result<Option<Version>> {
        let found = self.exchange()?.read(&format!("{PLANS}{name}"))?;
        found.map(|id| self.read_version(name, id)).transpose()
    }

    fn read_version(&self, name: &Slug, id: CommitId) -> Result<Version> {
        let place = self.place_of(name)?;
        let mut doc = PlanDoc::read(&self.repo, id, &place)?;
        doc.vet(name).map_err(|cause| unusable(&place, cause))?;
        Ok(Version { name: name.clone(), id, doc })
    }

    /// Keeps a version, and so those before it, from `git gc`.
    fn keep_version(&self, name: &Slug, id: CommitId) -> Result<()> {
        match self.dry_run {
            true => Ok(()),
            false => self.repo.set_private_ref(&format!("{PLANS}{name}"), Some(id)),
        }
    }
}
