//! Refs in loose files and `packed-refs`, through git2. Nothing here starts a process.

#![expect(clippy::disallowed_methods, reason = "git2's refs are used here alone")]

use super::storage::{LogEntry, Storage};
use super::{Head, RefMove};
use crate::error::Result;
use crate::git::{commit_id, found, oid};
use crate::model::CommitId;

impl Storage for git2::Repository {
    fn read_head(&self) -> Result<Head> {
        let head = self.find_reference("HEAD")?;
        match head.symbolic_target_bytes().and_then(Head::on) {
            Some(branch) => Ok(branch),
            None => Ok(Head::Detached(commit_id(head.peel_to_commit()?.id()))),
        }
    }

    fn write_head(&self, head: &Head, log: &str) -> Result<()> {
        match head {
            Head::Branch(branch) => self.reference_symbolic("HEAD", &branch.full(), true, log)?,
            Head::Detached(id) => self.reference("HEAD", oid(*id)?, true, log)?,
        };
        Ok(())
    }

    fn read(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(found(self.refname_to_id(name))?.map(commit_id))
    }

    fn follow(&self, name: &str) -> Result<Option<String>> {
        let target = found(self.find_reference(name).and_then(|symbolic| symbolic.resolve()))?;
        let target = target.and_then(|target| target.name().ok().map(str::to_owned));
        Ok(target.filter(|target| target != name))
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for reference in self.references_glob(&format!("{folder}*"))? {
            names.extend(reference?.name().ok().map(str::to_owned));
        }
        Ok(names)
    }

    fn swap(&self, step: &RefMove, log: &str) -> Result<bool> {
        use git2::ErrorCode::{Exists, Modified};
        let name = &step.branch.full();
        let moved = match (step.old, step.new) {
            (Some(old), Some(new)) => {
                self.reference_matching(name, oid(new)?, true, oid(old)?, log).map(drop)
            }
            (None, Some(new)) => self.reference(name, oid(new)?, false, log).map(drop),
            (old, None) => {
                let current = found(self.find_reference(name))?;
                if current.as_ref().and_then(git2::Reference::target).map(commit_id) != old {
                    return Ok(false);
                }
                current.map_or(Ok(()), |mut reference| reference.delete())
            }
        };
        match moved {
            Ok(()) => Ok(true),
            Err(cause) if matches!(cause.code(), Modified | Exists) => Ok(false),
            Err(cause) => Err(cause.into()),
        }
    }

    fn overwrite(&self, name: &str, target: Option<CommitId>, log: &str) -> Result<()> {
        match target {
            Some(id) => drop(self.reference(name, oid(id)?, true, log)?),
            None => found(self.find_reference(name))?.map_or(Ok(()), |mut old| old.delete())?,
        }
        Ok(())
    }

    fn log(&self, name: &str) -> Result<Vec<LogEntry>> {
        // libgit2 creates a log that it is asked to read.
        if !self.reference_has_log(name)? {
            return Ok(Vec::new());
        }
        let log = self.reflog(name)?;
        let entries = log.iter().map(|entry| LogEntry {
            to: commit_id(entry.id_new()),
            from: Some(commit_id(entry.id_old())),
            message: entry.message_bytes().unwrap_or_default().to_vec(),
        });
        Ok(entries.collect())
    }
}
