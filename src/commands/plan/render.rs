//! `stack plan render`: the plan as markdown, written to its `plan.md`.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::{IoContext, Result};
use crate::formats;
use crate::model::Plan;
use crate::plans::drafts::gather_history;

#[derive(Debug, Serialize)]
pub(crate) struct Rendered {
    /// Where it was written, unless it was not.
    pub path: Option<String>,
    pub markdown: String,
}

/// A plan's folder, made if need be.
pub(super) fn plan_folder(ws: &Workspace, plan: &Plan) -> Result<PathBuf> {
    let folder = ws.folder_of(&plan.slug);
    fs::create_dir_all(&folder).at(&folder).map(|()| folder)
}

pub(crate) fn render(ws: &Workspace, write: bool) -> Result<Rendered> {
    let plan = ws.stack()?.plan;
    let markdown = formats::render(&plan, ws.repo.config()?.branch_prefix());
    let path =
        write.then(|| plan_folder(ws, &plan)).transpose()?.map(|folder| folder.join("plan.md"));
    if let Some(path) = &path {
        fs::write(path, &markdown).at(path)?;
        gather_history(ws, &plan)?;
    }
    Ok(Rendered { path: path.map(|path| path.display().to_string()), markdown })
}
