//! Finds the plans in a repository, for `stack plan import` with no file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::Result;
use crate::formats::{Format, Place, places};
use crate::model::TaskStatus;
use crate::plans::source::{PlanSource, as_typed};

#[derive(Debug, Serialize)]
pub(crate) struct FoundPlan {
    #[serde(with = "crate::sys::any_path")]
    pub path: PathBuf,
    pub format: Format,
    pub tickets: usize,
    pub tasks: usize,
    pub done: usize,
}

/// Looks where each planner keeps its plans. Those with open work come first.
pub(crate) fn find_plans(ws: &Workspace) -> Result<Vec<FoundPlan>> {
    let (root, mut paths) = (ws.repo.worktree()?.root, BTreeSet::new());
    for place in places() {
        let (Place::File(glob) | Place::Folder(glob)) = place;
        for path in ws.repo.files_matching(&root, glob)? {
            let is_folder = matches!(place, Place::Folder(_));
            paths.insert(as_typed(root.join(path.parent().filter(|_| is_folder).unwrap_or(&path))));
        }
    }
    let mut found = Vec::from_iter(paths.into_iter().filter_map(|path| {
        let document = PlanSource::read(std::slice::from_ref(&path), None)
            .ok()?
            .parse(None, Vec::new())
            .ok()?;
        let (format, tickets) = (document.format, document.plan.tickets);
        let tasks = || tickets.iter().flat_map(|it| &it.phases).flat_map(|it| &it.tasks);
        let (tasks, done) =
            (tasks().count(), tasks().filter(|it| it.status == TaskStatus::Done).count());
        (!tickets.is_empty()).then_some(FoundPlan {
            path,
            format,
            tickets: tickets.len(),
            tasks,
            done,
        })
    }));
    found.sort_by_key(|it| it.done > 0 && it.done == it.tasks);
    Ok(found)
}
