//! Opens the same plan on another thread.

use std::path::PathBuf;

use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::model::PlanId;

impl WorkspaceHandle {
    pub fn of(ws: &Workspace) -> Result<Self> {
        Ok(WorkspaceHandle { folder: ws.folder.clone(), plan: ws.plan_id()? })
    }

    pub fn open_desk(&self) -> Result<Workspace> {
        let ws = self.open()?;
        if ws.repo.root() == Some(&self.folder) {
            return Ok(ws);
        }
        Err(Error::new(
            Code::InvalidConfig,
            "GIT_DIR is set, so git would not work in the ticket's worktree",
            "unset it",
        ))
    }

    pub fn open(&self) -> Result<Workspace> {
        let ws = Workspace::open(&self.folder)?;
        ws.current_plan.set(Some(self.plan));
        Ok(ws)
    }
}

/// Opens the same plan on another thread, which a [`Workspace`] cannot cross to.
pub(super) struct WorkspaceHandle {
    pub folder: PathBuf,
    pub plan: PlanId,
}
